"""The default fit: exact counts where the rules offered every pair, and the pilot's sample for the rest."""

from functools import partial, reduce
from operator import add

from linkcount.pipeline.comparison.compared import Compared
from linkcount.pipeline.comparison.counts import Counts
from linkcount.pipeline.comparison.rules import Rule, offered
from linkcount.pipeline.comparison.scheme import Scheme
from linkcount.pipeline.core.work import Mapper
from linkcount.pipeline.model import em
from linkcount.pipeline.model.e_step import Truncation, observed_mass
from linkcount.pipeline.model.labels import Labels
from linkcount.pipeline.model.mixture import Model
from linkcount.pipeline.model.pilot import Pilot
from linkcount.pipeline.model.statistics import Statistics
from linkcount.pipeline.model.subsample import subsample
from linkcount.pipeline.records.sample import SAMPLE

_COUNTED_ROWS = 20_000
_SAMPLED_ROWS = 8_000  # the rounds run on this many rows, whatever the input's size
_SHOWN_BY_SAMPLE = 5 * SAMPLE
_ROUNDS = 60
_RESTRUCTURE_AT = (0, 6)


def fit_all_pairs(
    pilot: Pilot, compared: Compared, rules: list[Rule], labels: Labels | None, map_: Mapper, seed: int
) -> em.Fit:
    """The rounds run on a bounded subsample for the counts, which one pass over all of them corrects."""
    scheme = pilot.model.structure.scheme
    partitions = compared.partitions
    thin = partial(_thin, compared, pilot.model, rules, _COUNTED_ROWS // partitions + 1, seed)
    sampled = pilot.counts.where(~offered(pilot.counts.patterns, rules, scheme))
    counts = Counts.join(
        [
            *map_(thin, range(partitions), "thin counts"),
            subsample(sampled, pilot.model, _SAMPLED_ROWS, seed),
        ]
    )
    # A sample that holds much of the input also shows the matches that the rules lose.
    counted = [*rules, *pilot.well_sampled]
    truncation = Truncation(matches=counted if sum(scheme.records) <= _SHOWN_BY_SAMPLE else rules, relatives=counted)

    def expect_all(model: Model) -> Statistics:
        sums = map_(partial(_expect_partition, compared, model, rules, truncation), range(partitions), "weigh all")
        return reduce(add, sums, _expect(model, sampled, truncation))

    return em.fit(pilot.model, counts, truncation, seed, _ROUNDS, _RESTRUCTURE_AT, labels, expect_all)


def _counted(compared: Compared, scheme: Scheme, rules: list[Rule], partition: int) -> Counts:
    counts = compared.counts(partition)
    return counts.where(offered(counts.patterns, rules, scheme))


def _thin(compared: Compared, model: Model, rules: list[Rule], rows: int, seed: int, partition: int) -> Counts:
    return subsample(_counted(compared, model.structure.scheme, rules, partition), model, rows, seed)


def _expect(model: Model, counts: Counts, truncation: Truncation) -> Statistics:
    mass, _ = observed_mass(model, counts, truncation.mark(counts.patterns, model.structure.scheme))
    return Statistics.of(model, counts.patterns, mass, counts.pairs / counts.seen)


def _expect_partition(
    compared: Compared, model: Model, rules: list[Rule], truncation: Truncation, partition: int
) -> Statistics:
    return _expect(model, _counted(compared, model.structure.scheme, rules, partition), truncation)
