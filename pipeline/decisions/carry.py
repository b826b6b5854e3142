"""Choose the file of decisions that a run uses, and carry the previous run's decisions and audit on."""

import hashlib
from dataclasses import replace

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.progress import say
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import Study
from linkcount.pipeline.decisions.ledger import AUDIT_ANSWERS, AUDIT_SAMPLES, Ledger
from linkcount.pipeline.decisions.pairs import UNSURE, Decision, name_rows, read_decisions
from linkcount.pipeline.folders.run_folder import STAGES_FOLDER


def with_decisions(study: Study, out: Folder, previous: Folder | None) -> Study:
    """The study with the decisions that were made on earlier runs, unless it names a file itself."""
    _carry_audit(out, previous or out)
    own = Ledger.beside(out)
    inherited = Ledger.beside(previous or out)
    if named := study.linkage.decisions:
        held = {decision.pair for decision in read_decisions(named)}  # a bad file must not wait for the comparisons
        for ledger in {own, inherited}:
            if unused := {decision.pair for decision in ledger.read() if decision.verdict != UNSURE} - held:
                say(
                    f"warning: {len(unused):,} decision(s) in {ledger.url} are not used, as the study names another "
                    "file. Add them to it with `linkcount review RUN --import FILE`."
                )
        return study
    if inherited != own and inherited.exists():
        _carry(inherited, own, out)
    if not own.exists():
        return study
    say(f"Using {len(own.read()):,} decision(s) from {own.url}")
    return study.model_copy(update={"linkage": study.linkage.model_copy(update={"decisions": own.url})})


def _carry_audit(out: Folder, previous: Folder) -> None:
    own = Ledger.beside(out, AUDIT_ANSWERS)
    inherited = Ledger.beside(previous, AUDIT_ANSWERS)
    if inherited != own and inherited.exists() and inherited.folder.exists(AUDIT_SAMPLES):
        _carry(inherited, own, out)
        held = own.folder.read_json(AUDIT_SAMPLES) if own.folder.exists(AUDIT_SAMPLES) else []
        new = [sample for sample in inherited.folder.read_json(AUDIT_SAMPLES) if sample not in held]
        own.folder.write_json(AUDIT_SAMPLES, new + held)


def audit_version(out: Folder) -> list[str]:
    """What changes when the audit in a run's folder does."""
    folder = Ledger.beside(out).folder
    digests = []
    for name in filter(folder.exists, (AUDIT_ANSWERS, AUDIT_SAMPLES)):
        with folder.open(name) as file:
            digests.append(hashlib.sha256(file.read()).hexdigest())
    return digests


def _key(decision: Decision) -> tuple:
    return decision.pair, decision.verdict, decision.reviewer


def _carry(inherited: Ledger, own: Ledger, out: Folder) -> None:
    """Copy the rows, so that deleting the earlier run loses nothing. The next time, apply only what has changed in
    the earlier file since, so that the user's edits to either file hold."""
    memory = out / STAGES_FOLDER / "inherited" / own.name
    copied = Ledger(memory, f"{hashlib.sha256(inherited.url.encode()).hexdigest()[:12]}.csv")
    before = {_key(one): one for one in copied.read()}
    offered = {_key(one): one for one in inherited.read()}
    held = own.read()
    withdrawn = [one for one in held if _key(one) in before and _key(one) not in offered]
    kept = {_key(one): one for one in held if one not in withdrawn}
    # A row that was ever copied here, from any run, and is missing now was deleted on purpose.
    seen = {_key(one) for name in memory.names() if name.endswith(".csv") for one in Ledger(memory, name).read()}
    new = [one for key, one in offered.items() if key not in seen and key not in kept]
    said = {(one.pair, one.reviewer): one for one in kept.values() if one.verdict != UNSURE}
    for one in new:
        if one.verdict != UNSURE and (other := said.get((one.pair, one.reviewer))):
            raise InputError(
                f"The previous run's decisions and this folder's disagree on a pair: {name_rows([one, other])}. "
                "Correct or remove one of them."
            )
    for one in withdrawn:
        if not own.take_back(one):
            raise InputError(
                f"A decision has been corrected or removed in {inherited.url}, but its copy has been edited too: "
                f"{name_rows([replace(one, origin=own.url)])}. Remove the copy."
            )
    own.add(lambda _: new)
    memory.remove(copied.name)
    copied.add(lambda _: list(offered.values()))
