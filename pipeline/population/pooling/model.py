"""Fit the partially pooled model to a table, and draw each stratum's population from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from linkcount.pipeline.population.estimators.result import NotEstimable
from linkcount.pipeline.population.estimators.table import membership
from linkcount.pipeline.population.pooling.regression import Data, Regression
from linkcount.pipeline.population.pooling.structure import Structures, average_structures, interaction_columns
from linkcount.pipeline.population.strata import Strata, add_by, numbered

# Guesses at how far, in log odds, the levels of one column differ: in one list's rate, in all rates, in heterogeneity.
LEVEL_SD = (0.25, 0.2, 0.04)
STRATUM_SD = (0.12, 0.1, 0.03)  # the same for what a stratum adds to its levels
MOST_EFFECTS = 800  # columns with more labels than fit in this vary only through the strata's own effects
_WIDEST_LOG_ODDS = 20  # beyond any population, and still finite
_NUMBERS_AT_ONCE = 2**22


@dataclass(frozen=True)
class Drawn:
    """[draws, groups of strata], but for `inside`."""

    trusted: np.ndarray  # the people seen who surely belong to the population
    missed: np.ndarray
    inside: np.ndarray  # [suspect lists, draws, groups]: those of the population whom only suspect lists hold
    by_model: np.ndarray  # how far the choice of model alone moves the population
    by_linkage: np.ndarray  # and linkage error alone


@dataclass(frozen=True)
class Pooled:
    strata: Strata
    counts: np.ndarray  # [cells]
    deviations: np.ndarray  # [draws, cells]

    @cached_property
    def z(self) -> np.ndarray:
        on = membership(np.arange(2 ** len(self.strata.lists)), len(self.strata.lists)).astype(float)
        lists = on.sum(axis=1)
        return np.column_stack([on, lists, lists * (lists - 1) / 2][: 2 + (on.shape[1] > 2)])

    @cached_property
    def doubted(self) -> dict[int, np.ndarray]:
        """For each suspect list, the histories [strata, histories] whose people may be outsiders on it.

        With one list that is free of outsiders, the table can only be read if no outsider is on two lists.
        """
        strata = self.strata
        history = np.arange(len(self.z))
        is_doubted = history & ~strata.suspect == 0
        if len(strata.lists) - strata.suspect.bit_count() < 2:
            is_doubted &= np.bitwise_count(history) == 1
        has_basis = (self._possible & ~is_doubted).any(axis=1, keepdims=True)
        return {
            bit: self._possible & has_basis & is_doubted & (history & -history == 1 << bit)
            for bit in range(len(strata.lists))
            if strata.suspect >> bit & 1
        }

    @cached_property
    def _possible(self) -> np.ndarray:
        history = np.arange(len(self.z))
        return (history > 0) & (history & ~self.strata.reach[:, None] == 0)

    @cached_property
    def counted(self) -> np.ndarray:
        return self._possible & ~np.any([np.zeros_like(self._possible), *self.doubted.values()], axis=0)

    def statistics(self, rows: np.ndarray) -> Data:
        """Of [..., cells]."""
        strata = self.strata
        rows = rows * self.counted[strata.stratum, strata.history]
        varying = np.stack([strata.sums(rows * way) for way in self.z[strata.history].T], axis=-1)
        return Data(strata.sums(rows), varying, add_by(strata.history, rows, len(self.z)))

    @cached_property
    def structures(self) -> Structures:
        lists = len(self.strata.lists)
        if self.strata.suspect and (lists < 3 or self.strata.suspect.bit_count() == lists):
            raise NotEstimable("Outsiders can be told from the population only with three lists, one free of them.")
        ways = self.z.shape[1]
        level, variable = _levels(self.strata, ways)
        guesses = [LEVEL_SD] * level.shape[1] + [STRATUM_SD]
        variance = np.array([[*[each] * lists, common, shape][:ways] for each, common, shape in guesses]) ** 2
        x = interaction_columns(lists)
        start = Regression(
            data=self.statistics(self.counts),
            x=x,
            z=self.z,
            counted=self.counted,
            level=level,
            variable=variable,
            shared=np.zeros(x.shape[1]),
            effects=np.zeros((len(variable) + 1, ways)),
            own=np.zeros((len(level), ways)),
            variance=variance,
        )
        return average_structures(start, lists, self.strata.copies, self.statistics(self.deviations))

    @cached_property
    def _targets(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For those on no list, then for each of `doubted`: the log of their number for each person trusted
        [targets, strata], and its gradients in the shared terms and in the stratum's effects."""
        regression = self.structures.regression
        nobody = np.broadcast_to(np.arange(len(self.z)) == 0, self.counted.shape)
        totals, shares = zip(*map(regression.among, [nobody, *self.doubted.values()]), strict=True)
        contrast = np.array(shares) - regression.chance
        in_effects = contrast @ self.z
        # A ratio of people is too high on average by the variance of its log, where that is not averaged out.
        variance = np.einsum("asw,swv,asv->as", in_effects, regression.own_covariance, in_effects)
        return totals - regression.among(self.counted)[0] - variance / 2, contrast @ regression.x, in_effects

    def odds(self, shared: np.ndarray, effects: np.ndarray) -> np.ndarray:
        """[targets, strata, draws], after changes to the shared terms [terms, draws] and the strata's effects."""
        log_odds, in_shared, in_effects = self._targets
        moved = in_shared @ shared + np.einsum("asw,swd->asd", in_effects, effects)
        return np.exp(np.clip(log_odds[..., None] + moved, -_WIDEST_LOG_ODDS, _WIDEST_LOG_ODDS))

    def populations(self, shared: np.ndarray, effects: np.ndarray, more_seen: np.ndarray | float = 0.0) -> np.ndarray:
        """[strata, draws]"""
        seen = self.structures.regression.data.seen[:, None] + more_seen
        return seen * (1 + self.odds(shared, effects).sum(axis=0))

    def under_models(self, shared: np.ndarray) -> np.ndarray:
        """[strata, draws]: the populations after changes to the shared terms, which the effects follow."""
        return self.populations(shared, -self.structures.regression.offset @ shared)

    def moves(self, deviations: np.ndarray) -> np.ndarray:
        """[draws, strata]: how far each stratum's population moves with the table."""
        structures = self.structures
        data = self.statistics(deviations)
        shared, effects = structures.respond(data)
        centre = (structures.weight @ structures.change)[:, None]
        effects = effects - structures.regression.offset @ centre
        return (self.populations(centre + shared, effects, data.seen.T) - self.under_models(centre)).T

    def draw(self, group: np.ndarray, draws: int, random: np.random.Generator) -> Drawn:
        structures = self.structures
        regression = structures.regression
        model = np.searchsorted(np.cumsum(structures.weight), (random.permutation(draws) + 0.5) / draws)
        spread, directions = np.linalg.eigh(structures.covariance)
        root = directions * np.sqrt(spread.clip(0))[:, None, :] @ directions.mT
        data = self.statistics(self.deviations)
        table_shared, table_effects = structures.respond(data)
        effects_root = np.linalg.cholesky(regression.effects_covariance)
        own_root = np.linalg.cholesky(regression.own_covariance)
        mix = random.standard_normal((len(data.seen), draws)) / np.sqrt(max(len(data.seen) - 1, 1))

        parts = []
        for some in np.array_split(np.arange(draws), 1 + draws * regression.own.size // _NUMBERS_AT_ONCE):
            noise = random.standard_normal((len(some), len(regression.shared), 1))
            shared = (structures.change[model[some]] + (root[model[some]] @ noise)[..., 0]).T
            levels = regression.by_stratum(effects_root @ random.standard_normal((len(effects_root), len(some))))
            own = own_root @ random.standard_normal(levels.shape) - regression.own_covariance @ regression.zz @ levels
            effects = levels + own - regression.offset @ shared + table_effects @ mix[:, some]
            odds = self.odds(shared + table_shared @ mix[:, some], effects)
            seen = regression.data.seen[:, None] + data.seen.T @ mix[:, some]
            # Given the odds and the people seen, the number unseen is negative binomial; this has its two moments.
            shape = np.maximum(seen, 0) * odds / (1 + odds)
            unseen = seen * odds + (random.standard_gamma(shape) - shape) * (1 + odds)
            parts.append(add_by(group, np.concatenate([seen[None], unseen]).mT, group.max() + 1))
        trusted, missed, *inside = np.concatenate(parts, axis=1)

        linkage = self.strata.linkage_draws
        by_model = add_by(group, self.under_models(structures.change.T).T, group.max() + 1)[model]
        by_linkage = mix[:linkage].T @ add_by(group, self.moves(self.deviations[:linkage]), group.max() + 1)
        return Drawn(trusted, missed, np.reshape(inside, (-1, *missed.shape)), by_model, by_linkage)


def _levels(strata: Strata, ways: int) -> tuple[np.ndarray, np.ndarray]:
    """Each stratum's level in each column that gets effects, and each level's column.

    A label that too few people share counts as none, so that an archive can withhold it and still repeat the fit.
    """
    columns = [numbered([None, *labels]) for labels in zip(*strata.nameable(), strict=True)]
    kept: list[np.ndarray] = []
    variable: list[int] = []
    for names, level in sorted(columns, key=lambda column: len(column[0])):
        levels = len(names) - 1
        if 1 < levels < np.count_nonzero(level) and (len(variable) + levels) * ways <= MOST_EFFECTS:
            kept.append(np.where(level[1:] > 0, len(variable) + level[1:] - 1, -1))
            variable += [len(kept) - 1] * levels
    return np.array(kept, np.int64).reshape(len(kept), len(strata.labels)).T, np.array(variable, np.int64)
