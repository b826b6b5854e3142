"""Measure a run's entities by the audit that a folder holds, which may have been drawn from an earlier run."""

from linkcount.pipeline.decisions.follow import Earlier, follow_decisions
from linkcount.pipeline.decisions.ledger import Ledger
from linkcount.pipeline.decisions.lists import Lists
from linkcount.pipeline.decisions.pairs import UNSURE
from linkcount.pipeline.results.audit.measure import Measured, best_answered
from linkcount.pipeline.results.audit.sample import read_samples
from linkcount.pipeline.results.finished import Finished


def measure_run(run: Finished, ledger: Ledger, linked: float, lists: Lists, earlier: list[Earlier]) -> Measured | None:
    """None if no sample has been drawn. A pair whose records cannot be found for sure counts as gone."""
    if not (samples := read_samples(ledger.folder)):
        return None
    path = run.study.linkage.decisions
    groups = [
        ledger.read(),
        [one for one in Ledger.at(path).read() if one.verdict != UNSURE] if path else [],
        *([drawn.unanswered() for drawn in sample.pairs] for sample in samples),
    ]
    restated = iter(follow_decisions([one for group in groups for one in group], lists, earlier).decisions)
    answers, decided, *pairs = ([next(restated) for _ in group] for group in groups)
    entities = run.entities(record for own in pairs for pair in own for record in pair.pair)
    bound = frozenset(one.pair for one in decided)
    return best_answered(
        [Measured.of(sample, own, answers, entities, linked, bound) for sample, own in zip(samples, pairs, strict=True)]
    )
