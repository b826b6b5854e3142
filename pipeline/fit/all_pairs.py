"""The default fit: exact counts where the rules offered every pair, and the pilot's sample for the rest."""

from functools import partial, reduce
from operator import add

from pipeline.block.rules import Rule, offered
from pipeline.compare.counts import Counts
from pipeline.compare.scheme import Scheme
from pipeline.compare.stage import Compared, read_counts
from pipeline.fit import em
from pipeline.fit.labels import Labels
from pipeline.fit.model import Model
from pipeline.fit.sight import Visible, seen_mass
from pipeline.fit.stand_in import stand_in
from pipeline.fit.sums import Sums
from pipeline.pilot.sample import SAMPLE
from pipeline.pilot.stage import Pilot
from pipeline.storage import Folder
from pipeline.work import Work

_COUNTED_ROWS, _SAMPLED_ROWS = 20_000, 8_000  # the rounds run on this many rows, whatever the input's size
_SHOWN_BY_SAMPLE = 5 * SAMPLE
_ROUNDS, _RESTRUCTURE_AT = 60, (0, 6)


def fit_all_pairs(work: Work, rules: list[Rule], labels: Labels | None = None) -> em.Fit:
    """The rounds run on a bounded stand-in for the counts, which one pass over all of them corrects."""
    folder, pilot = work.stages["compare"], Pilot.read(work.stages["pilot"])
    scheme, partitions = pilot.model.structure.scheme, Compared.read(folder).partitions
    thin = partial(_thin, folder, pilot.model, rules, _COUNTED_ROWS // partitions + 1, work.seed)
    sampled = pilot.counts.where(~offered(pilot.counts.patterns, rules, scheme))
    counts = Counts.join(
        [
            *work.map(thin, range(partitions), "thin counts"),
            stand_in(sampled, pilot.model, _SAMPLED_ROWS, work.seed),
        ]
    )
    # A sample that holds much of the input also shows the matches that the rules lose.
    counted = [*rules, *pilot.well_sampled]
    visible = Visible(matches=counted if sum(scheme.records) <= _SHOWN_BY_SAMPLE else rules, relatives=counted)

    def expect_all(model: Model) -> Sums:
        sums = work.map(partial(_expect_partition, folder, model, rules, visible), range(partitions), "weigh all")
        return reduce(add, sums, _expect(model, sampled, visible))

    return em.fit(pilot.model, counts, visible, work.seed, _ROUNDS, _RESTRUCTURE_AT, labels, expect_all)


def _counted(folder: Folder, scheme: Scheme, rules: list[Rule], partition: int) -> Counts:
    counts = read_counts(folder, partition)
    return counts.where(offered(counts.patterns, rules, scheme))


def _thin(folder: Folder, model: Model, rules: list[Rule], rows: int, seed: int, partition: int) -> Counts:
    return stand_in(_counted(folder, model.structure.scheme, rules, partition), model, rows, seed)


def _expect(model: Model, counts: Counts, visible: Visible) -> Sums:
    mass = seen_mass(model, counts, visible.mark(counts.patterns, model.structure.scheme))
    return Sums.of(model, counts.patterns, mass, counts.pairs / counts.seen)


def _expect_partition(folder: Folder, model: Model, rules: list[Rule], visible: Visible, partition: int) -> Sums:
    return _expect(model, _counted(folder, model.structure.scheme, rules, partition), visible)
