"""Estimate each stratum from its own table, and add the strata up."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np

from linkcount.pipeline.entities.invisible import INVISIBLE
from linkcount.pipeline.population.draws import Joint, draws_for
from linkcount.pipeline.population.estimators.average import TOGETHER
from linkcount.pipeline.population.estimators.candidates import share_a_design
from linkcount.pipeline.population.estimators.choice import estimate_tables
from linkcount.pipeline.population.estimators.result import Estimate, NotEstimable, Options, Outcome
from linkcount.pipeline.population.estimators.table import Table
from linkcount.pipeline.population.saved import Saved
from linkcount.pipeline.population.strata import Strata, add_by
from linkcount.pipeline.population.total import combine, weakness, width_doubts

if TYPE_CHECKING:
    from linkcount.pipeline.core.work import Mapper

TASKS = 32  # for each version of the tables
MANY_STRATA = 20
LACKING = 0.01  # of the people seen: with more than this in strata that have no estimate, the total is weak


@dataclass(frozen=True)
class Separate:
    """A stratum has several tables where different lists reach different parts of it."""

    strata: Strata
    options: Options
    tables: list[list[Table]]  # by table, then by scenario
    outcomes: list[list[Outcome]]

    @staticmethod
    def of(strata: Strata, options: Options, mapper: "Mapper", saved: Saved, say: Callable[[str], None]) -> "Separate":
        """Raises NotEstimable if no stratum has an estimate."""
        strata = strata.merged(strata.by) if strata.covariates else strata
        tables = strata.tables()
        outcomes = _compute(tables, options, mapper, saved, say)
        for versions, results in zip(tables, outcomes, strict=True):
            if strata.linked and not versions[1].shared:  # an overlap that only the correction supplies is no basis
                results[:] = [results[1]] * len(results)
        if not any(isinstance(versions[0], Estimate) for versions in outcomes):
            reason = Counter(str(versions[0]) for versions in outcomes).most_common(1)[0][0]
            raise NotEstimable(f"No stratum can be estimated. The commonest reason: {reason}" if strata.by else reason)
        return Separate(strata, options, tables, outcomes)

    def total(self) -> dict[str, Any]:
        return _figures(self.tables, self.outcomes, self.options, self.strata.linkage_draws)

    def each(self) -> list[dict[str, Any]]:
        labels, group = self.strata.groups(self.strata.by)
        members: list[list[int]] = [[] for _ in labels]
        for table, stratum in enumerate(group.tolist()):
            members[stratum].append(table)
        return [self._stratum(some) for some in members]

    def _stratum(self, members: list[int]) -> dict[str, Any]:
        tables = [self.tables[at] for at in members]
        outcomes = [self.outcomes[at] for at in members]
        if all(isinstance(versions[0], str) for versions in outcomes):
            seen = sum(versions[0].seen for versions in tables)
            return {"estimate": None, "lower": None, "upper": None, "seen": seen, "reason": outcomes[0][0]}
        figures = _figures(tables, outcomes, self.options, self.strata.linkage_draws)
        return {key: value for key, value in figures.items() if key not in ("level", "assumption", "lists")}

    def joint(self, total: dict[str, Any]) -> Joint | None:
        """Draws that have the strata's intervals and the total's, or None where the table sets no upper limit.

        As in the total's interval, sampling errors are independent, while a wrong model errs one way in all strata.
        """
        if total["upper"] is None:
            return None
        strata = self.strata
        draws = draws_for(len(self.tables))
        random = np.random.default_rng([self.options.seed, 11])
        normal = np.array([NormalDist().inv_cdf((rank + 0.5) / draws) for rank in range(draws)]) / self.options.z
        mix = random.standard_normal((draws, len(strata.deviations))) / np.sqrt(max(len(strata.deviations) - 1, 1))
        seen_estimate = np.array([versions[0].seen for versions in self.tables])
        seen = np.maximum(seen_estimate + mix @ strata.sums(strata.deviations), 0)
        estimate = seen_estimate.copy()
        population = seen.copy()
        for at, (part, *_) in enumerate(self.outcomes):
            if isinstance(part, Estimate):
                error = np.sqrt(part.model_share) * normal + np.sqrt(1 - part.model_share) * random.permutation(normal)
                estimate[at] = part.estimate
                population[:, at] = _two_piece(error, part.lower, part.estimate, part.upper) + mix @ part.shifts
        missed = np.maximum(population - seen, 1e-9)
        rank = np.argsort(np.argsort((seen + missed).sum(axis=1)))
        wanted = _two_piece(normal[rank], total["lower"], total["estimate"], total["upper"]) - seen.sum(axis=1)
        missed *= (np.maximum(wanted, 0) / missed.sum(axis=1))[:, None]
        labels, group = strata.groups(strata.by)
        arrays = estimate, seen + missed, seen_estimate, seen, strata.listed()
        order = random.permutation(draws)
        estimate, population, seen_estimate, seen, listed = (add_by(group, array, len(labels)) for array in arrays)
        return Joint(strata.lists, strata.by, labels, estimate, population[order], seen_estimate, seen[order], listed)


def _two_piece(error: np.ndarray, lower: float, estimate: float, upper: float) -> np.ndarray:
    """`error` is -1 at the interval's lower end and 1 at its upper end."""
    return estimate + error * np.where(error < 0, estimate - lower, upper - estimate)


def _compute(
    tables: list[list[Table]], options: Options, mapper: "Mapper", saved: Saved, say: Callable[[str], None]
) -> list[list[Outcome]]:
    aside = replace(options, point_only=True)
    settings = [options if version < 2 else aside for version in range(len(tables[0]))]
    keys = [[saved.key(*job) for job in zip(versions, settings, strict=True)] for versions in tables]
    if len(tables) > 1:
        fresh = sum(any(key not in saved.outcomes for key in row) for row in keys)
        say(f"estimate: {len(tables) - fresh:,} of {len(tables):,} strata reused, {fresh:,} to compute")
    least = TOGETHER if options.model == "average" and share_a_design(len(tables[0][0].lists)) else 1
    batches: list[tuple[dict[str, Table], Options]] = []
    for version, setting in enumerate(settings):
        wanted = {row[version]: versions[version] for row, versions in zip(keys, tables, strict=True)}
        missing = [(key, table) for key, table in wanted.items() if key not in saved.outcomes]
        size = max(least, -(-len(missing) // TASKS))
        batches += [(dict(missing[first : first + size]), setting) for first in range(0, len(missing), size)]
    for found in mapper(_estimate_batch, batches, "estimate") if len(batches) > 1 else map(_estimate_batch, batches):
        saved.outcomes.update(found)
    return [[saved.outcomes[key] for key in row] for row in keys]


def _estimate_batch(batch: tuple[dict[str, Table], Options]) -> dict[str, Outcome]:
    tables, options = batch
    return dict(zip(tables, estimate_tables(list(tables.values()), options), strict=True))


def _sum(tables: list[Table], outcomes: list[Outcome], options: Options, linkage_draws: int) -> dict[str, Any] | None:
    parts = [outcome for outcome in outcomes if isinstance(outcome, Estimate)]
    unestimated = sum(table.seen for table, outcome in zip(tables, outcomes, strict=True) if isinstance(outcome, str))
    return combine(parts, sum(table.seen for table in tables), unestimated, options, linkage_draws) if parts else None


def _figures(
    tables: list[list[Table]], outcomes: list[list[Outcome]], options: Options, linkage_draws: int
) -> dict[str, Any]:
    """The figures of one stratum, or of the sum of several. Both lists are indexed by stratum, then by version."""
    total, *others = (
        _sum([row[version] for row in tables], [row[version] for row in outcomes], options, linkage_draws)
        for version in range(len(tables[0]))
    )
    assert total is not None
    parts = [row[0] for row in outcomes if isinstance(row[0], Estimate)]
    doubts = width_doubts(total)
    notes = []
    if len(tables) == 1:
        doubts = parts[0].doubts + doubts
        notes = list(parts[0].notes)
    else:
        _judge_strata(tables, outcomes, total, doubts, notes)
    models = {part.model for part in parts}
    figures = {
        **{key: total[key] for key in ("estimate", "lower", "upper")},
        "level": options.level,
        "model": models.pop() if len(models) == 1 else options.model,
        "lists": list(tables[0][0].lists),
        "seen": total["seen"],
        "assumption": Counter(part.assumption for part in parts).most_common(1)[0][0],
        "width_shares": total["width_shares"],
        **weakness(doubts, notes),
    }
    if others:
        uncorrected, *scenarios = others
        estimates = [scenario and scenario["estimate"] for scenario in scenarios]
        figures["uncorrected"] = uncorrected and {
            key: uncorrected[key] for key in ("estimate", "lower", "upper", "seen")
        }
        figures["if_matches_invisible"] = {
            f"{share:.0%}": size for share, size in zip(INVISIBLE, estimates, strict=False)
        }
        figures["tilted"] = estimates[len(INVISIBLE) :]
    return figures | (parts[0].details if len(tables) == 1 else {})


def _judge_strata(
    tables: list[list[Table]], outcomes: list[list[Outcome]], total: dict[str, Any], doubts: list[str], notes: list[str]
) -> None:
    parts = [row[0] for row in outcomes if isinstance(row[0], Estimate)]
    if lacking := [versions[0].seen for versions, row in zip(tables, outcomes, strict=True) if isinstance(row[0], str)]:
        notes.append(
            f"The total lacks {len(lacking):,} of the {len(tables):,} strata, which cannot be estimated: it counts the "
            f"{sum(lacking):,.0f} people seen there, and none of those missed."
        )
        if sum(lacking) > LACKING * total["seen"]:
            doubts.append("it is too low by those missed in the strata that it lacks")
    if len(parts) >= MANY_STRATA and total["width_shares"]["model_choice"] > 0.8:
        notes.append("Most of the total's width is doubt about each stratum's model. Partial pooling would narrow it.")
    doubtful = [part for part in parts if part.doubts]
    if sum(part.estimate for part in doubtful) > 0.1 * total["estimate"]:
        doubts.append(f"over a tenth of it comes from weak strata ({len(doubtful):,} of {len(tables):,})")
    notes += [note for note, times in Counter(n for part in parts for n in part.notes).items() if times == len(parts)]
