"""From stratified tables to the population's figures, as `summary.json` and `linkcount estimate` give them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from linkcount.pipeline.entities.invisible import INVISIBLE
from linkcount.pipeline.population.estimators.average import TOGETHER
from linkcount.pipeline.population.estimators.candidates import share_a_design
from linkcount.pipeline.population.estimators.choice import checked, estimate_tables
from linkcount.pipeline.population.estimators.result import Estimate, NotEstimable, Options, Outcome
from linkcount.pipeline.population.estimators.table import Table
from linkcount.pipeline.population.saved import Saved
from linkcount.pipeline.population.strata import Strata
from linkcount.pipeline.population.total import combine, width_doubts

if TYPE_CHECKING:
    from linkcount.pipeline.core.work import Mapper

TASKS = 32  # for each version of the tables
MANY_STRATA = 20
LACKING = 0.01  # of the people seen: with more than this in strata that have no estimate, the total is weak


def estimate_population(
    strata: Strata, options: Options, mapper: "Mapper", saved: Saved, say: Callable[[str], None]
) -> dict[str, Any]:
    """Raises NotEstimable if no stratum has an estimate."""
    options = checked(options, strata.lists)
    warnings = []
    if any(None in label for label in strata.labels):
        strata, blank = strata.blanks_shared_out()
        if blank:
            warnings.append(
                f"The {blank:,.0f} people with a blank {' or '.join(strata.by)} were shared among the strata, in "
                "proportion to the others on the same lists."
            )
    tables = strata.tables()
    outcomes = _compute(tables, options, mapper, saved, say)
    for versions, results in zip(tables, outcomes, strict=True):
        if strata.linked and not versions[1].shared:  # an overlap that only the correction supplies is no basis
            results[:] = [results[1]] * len(results)
    if not any(isinstance(versions[0], Estimate) for versions in outcomes):
        reason = Counter(str(versions[0]) for versions in outcomes).most_common(1)[0][0]
        raise NotEstimable(f"No stratum can be estimated. The commonest reason: {reason}" if strata.by else reason)
    population = _figures(tables, outcomes, options)
    population["warnings"] += warnings
    if strata.by:
        population["by"] = list(strata.by)
        population["strata"] = [
            {"stratum": dict(zip(strata.by, label, strict=True))} | _stratum(versions, results, options)
            for label, versions, results in zip(strata.labels, tables, outcomes, strict=True)
        ]
        population["strata_lacking"] = [row["stratum"] for row in population["strata"] if row["estimate"] is None]
    return population


def _compute(
    tables: list[list[Table]], options: Options, mapper: "Mapper", saved: Saved, say: Callable[[str], None]
) -> list[list[Outcome]]:
    aside = replace(options, point_only=True)
    settings = [options, options, *(aside for _ in INVISIBLE)][: len(tables[0])]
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


def _stratum(tables: list[Table], outcomes: list[Outcome], options: Options) -> dict[str, Any]:
    if isinstance(outcomes[0], str):
        return {"estimate": None, "lower": None, "upper": None, "seen": tables[0].seen, "reason": outcomes[0]}
    figures = _figures([tables], [outcomes], options)
    return {key: value for key, value in figures.items() if key not in ("level", "assumption", "lists")}


def _sum(tables: list[Table], outcomes: list[Outcome], options: Options) -> dict[str, Any] | None:
    parts = [outcome for outcome in outcomes if isinstance(outcome, Estimate)]
    unestimated = sum(table.seen for table, outcome in zip(tables, outcomes, strict=True) if isinstance(outcome, str))
    return combine(parts, sum(table.seen for table in tables), unestimated, options) if parts else None


def _figures(tables: list[list[Table]], outcomes: list[list[Outcome]], options: Options) -> dict[str, Any]:
    """The figures of one stratum, or of the sum of several. Both lists are indexed by stratum, then by version."""
    total, *others = (
        _sum([row[version] for row in tables], [row[version] for row in outcomes], options)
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
        "weak": bool(doubts),
        "assumption": Counter(part.assumption for part in parts).most_common(1)[0][0],
        "width_shares": total["width_shares"],
        "warnings": [f"The population estimate is weak: {'; '.join(doubts)}."] * bool(doubts) + notes,
    }
    if others:
        uncorrected, *invisible = others
        figures["uncorrected"] = uncorrected and {
            key: uncorrected[key] for key in ("estimate", "lower", "upper", "seen")
        }
        figures["if_matches_invisible"] = {
            f"{share:.0%}": version and version["estimate"] for share, version in zip(INVISIBLE, invisible, strict=True)
        }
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
        notes.append("Most of the total's width is doubt about each stratum's model. Fewer, larger strata narrow it.")
    doubtful = [part for part in parts if part.doubts]
    if sum(part.estimate for part in doubtful) > 0.1 * total["estimate"]:
        doubts.append(f"over a tenth of it comes from weak strata ({len(doubtful):,} of {len(tables):,})")
    notes += [note for note, times in Counter(n for part in parts for n in part.notes).items() if times == len(parts)]
