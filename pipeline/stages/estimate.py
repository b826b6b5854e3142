"""The estimate stage: the population, from the tables that `tabulate` wrote."""

from dataclasses import asdict, fields
from typing import TYPE_CHECKING, Any

from linkcount.pipeline.checks.check import withheld
from linkcount.pipeline.checks.correction import check_correction
from linkcount.pipeline.core.progress import say
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.folders.run_folder import STAGES_FOLDER
from linkcount.pipeline.population.breakdown import margins
from linkcount.pipeline.population.estimators.choice import checked
from linkcount.pipeline.population.estimators.result import NotEstimable, Options
from linkcount.pipeline.population.figures import Estimated, estimate_population
from linkcount.pipeline.population.saved import Saved
from linkcount.pipeline.population.strata import read_strata

if TYPE_CHECKING:
    from linkcount.pipeline.core.study import Study


def inputs(study: "Study") -> Any:
    return study.population.model_dump()


def options_of(study: "Study", seed: int = 0) -> Options:
    """Raises InputError for a model that the study's lists cannot take, so a run can call it before it links."""
    given = study.population.model_dump(include={field.name for field in fields(Options)}, exclude_none=True)
    return checked(Options(seed=seed, **given), list(study.lists))


def run(work: Work) -> None:
    summary: dict[str, Any] = {"checks": work.summary["checks"], "population": None}
    estimated = None
    if not withheld(summary):
        estimated = _estimate(work)
        check = check_correction(estimated.figures if estimated else None, work.summary["linkage"])
        summary["checks"] = [*summary["checks"], asdict(check)]
        work.warnings += [] if check.passed else [check.message]
    if reason := withheld(summary):
        work.warnings.append(f"No population is given. {reason}")
    elif estimated:
        summary["population"] = estimated.figures
        work.warnings += estimated.figures["warnings"]
        if joint := estimated.joint():
            joint.write(work.folder / "publish")
            summary["breakdowns"] = margins(joint, estimated.figures["level"])
    work.folder.write_json("summary.json", summary)


def _estimate(work: Work) -> Estimated | None:
    places = [Folder(work.folder.url.rsplit("/", 1)[0]), *([work.previous / STAGES_FOLDER] if work.previous else [])]
    saved = Saved(place / name for place in places for name in place.names() if name.startswith("estimate-"))
    strata = read_strata(work.stages["tabulate"])
    estimated = None
    try:
        estimated = estimate_population(strata, options_of(work.study, work.seed), work.map, saved, say)
    except NotEstimable as reason:
        work.warnings.append(f"The population cannot be estimated. {reason}")
    saved.write(work.folder, only_wanted=True)
    return estimated
