"""The population's figures under the partially pooled model. Every one of them is read from the joint draws."""

from dataclasses import replace
from typing import Any

import numpy as np

from linkcount.pipeline.entities.invisible import INVISIBLE
from linkcount.pipeline.population.draws import Joint, draws_for
from linkcount.pipeline.population.estimators.average import ASSUMPTION, MOST_LISTS, plausible, smallest_pooled
from linkcount.pipeline.population.estimators.choice import FEW_SHARED, obstacle
from linkcount.pipeline.population.estimators.family import INDEPENDENT
from linkcount.pipeline.population.estimators.result import NotEstimable, Options
from linkcount.pipeline.population.estimators.table import Table
from linkcount.pipeline.population.estimators.two_lists import UNTESTED
from linkcount.pipeline.population.pooling.model import Drawn, Pooled
from linkcount.pipeline.population.strata import Strata, add_by
from linkcount.pipeline.population.total import weakness, width_doubts

MOST_CELLS = 2**22  # strata times histories; past it, small lists are pooled
SHARED = "Lists depend on each other in the same way in every stratum, and their rates vary by stratum."
CARRIED_OVER = (
    "Where only one list reaches, it is taken to find people as readily as its rates elsewhere suggest. "
    "That holds {share:.0%} of the estimate."
)


def estimate_pooled(strata: Strata, options: Options) -> tuple[dict[str, Any], list[dict[str, Any]], Joint]:
    """The total's figures, each stratum's, and the draws. Raises NotEstimable where the fit breaks down."""
    try:
        with np.errstate(over="raise", invalid="raise", divide="raise"):
            return _estimate(strata, options)
    except (FloatingPointError, np.linalg.LinAlgError):
        raise NotEstimable("The model has no finite fit to the corrected table.") from None


def _estimate(strata: Strata, options: Options) -> tuple[dict[str, Any], list[dict[str, Any]], Joint]:
    whole = Table.of(strata.lists, strata.history, strata.as_linked).without_empty_lists()
    if reason := obstacle(whole):
        raise NotEstimable(reason)
    group = strata.groups(strata.by)[1]
    modelled = _with_usable_lists(strata)
    pooled = Pooled(modelled, modelled.versions[0], modelled.deviations)
    drawn = pooled.draw(group, draws_for(len(strata.labels)), np.random.default_rng([options.seed, 11]))
    joint = _joint(strata, pooled, drawn)

    rows = _figures(joint, options)
    for row, shares in zip(rows, _width_shares(joint, drawn), strict=True):
        row |= {"model": "average", "width_shares": shares}
    if strata.linked:
        _add_scenarios(rows, pooled, joint, group, options)
    total, *each = rows
    doubts = width_doubts(total)
    if whole.shared < FEW_SHARED:
        doubts.append(f"only {whole.shared:.0f} of the people seen are on two lists or more")
    for row in each:
        row |= weakness(width_doubts(row), [])
    total |= weakness(doubts, _notes(pooled, strata))
    assumption = ASSUMPTION if len(modelled.lists) > 2 else INDEPENDENT
    total |= {"level": options.level, "lists": list(strata.lists), "pooling": "partial"}
    total["assumption"] = f"{assumption} {SHARED}" if len(strata.labels) > 1 else assumption
    total["models"] = _models(pooled, options)
    if strata.suspect:
        total["outsiders"] = _outsiders(pooled, drawn, options)
    return total, each, joint


def _with_usable_lists(strata: Strata) -> Strata:
    sizes = strata.listed().sum(axis=1)
    used = np.flatnonzero(sizes > 0)
    most = int(np.clip(np.log2(MOST_CELLS / len(strata.labels)), 3, MOST_LISTS))
    groups = [used[group].tolist() for group in smallest_pooled(sizes[used], most)]
    return strata if len(groups) == len(sizes) else strata.with_lists(groups)


def _with_total(values: np.ndarray) -> np.ndarray:
    return np.concatenate([values.sum(axis=-1, keepdims=True), values], axis=-1)


def _joint(strata: Strata, pooled: Pooled, drawn: Drawn) -> Joint:
    """The total is the median of its draws. Medians do not add up, so the strata share its missed as their means do."""
    labels, group = strata.groups(strata.by)
    inside = drawn.inside.sum(axis=0)
    seen_draws = np.maximum(drawn.trusted + inside, 0)
    missed_draws = np.maximum(drawn.missed, 0)
    trusted = np.bincount(group, pooled.structures.regression.data.seen)
    seen = np.maximum(trusted + np.median(inside, axis=0), 0)
    population = seen_draws + missed_draws
    missed = missed_draws.mean(axis=0)
    missed *= max(np.median(population.sum(axis=1)) - seen.sum(), 0) / max(missed.sum(), 1e-300)
    listed = add_by(group, strata.listed(), len(labels))
    return Joint(strata.lists, strata.by, labels, seen + missed, population, seen, seen_draws, listed)


def _figures(joint: Joint, options: Options) -> list[dict[str, Any]]:
    """The total's, then each stratum's."""
    tail = (1 - options.level) / 2
    lower, upper = np.quantile(_with_total(joint.population), [tail, 1 - tail], axis=0)
    estimate = _with_total(joint.estimate)
    seen = _with_total(joint.seen_estimate)
    figures = np.column_stack([estimate, np.clip(lower, seen, estimate), np.maximum(upper, estimate), seen])
    return [dict(zip(("estimate", "lower", "upper", "seen"), row, strict=True)) for row in figures.tolist()]


def _width_shares(joint: Joint, drawn: Drawn) -> list[dict[str, float]]:
    whole, model, linkage = (
        _with_total(draws).var(axis=0) for draws in (joint.population, drawn.by_model, drawn.by_linkage)
    )
    sources = np.column_stack([np.maximum(whole - model - linkage, 1e-9), model, linkage])
    shares = sources / sources.sum(axis=1, keepdims=True)
    return [dict(zip(("sampling", "model_choice", "linkage"), row, strict=True)) for row in shares.tolist()]


def _add_scenarios(
    rows: list[dict[str, Any]], pooled: Pooled, joint: Joint, group: np.ndarray, options: Options
) -> None:
    strata = pooled.strata
    as_linked = Pooled(replace(strata, versions=strata.versions[:2]), strata.as_linked, pooled.deviations[:0])
    drawn = as_linked.draw(group, len(joint.population) // 2, np.random.default_rng([options.seed, 12]))
    uncorrected = _figures(_joint(strata, as_linked, drawn), options)
    moves = add_by(group, pooled.moves(strata.scenarios[2:] - pooled.counts), len(joint.labels))
    for row, plain, estimates in zip(rows, uncorrected, _with_total(joint.estimate + moves).T.tolist(), strict=True):
        row["uncorrected"] = plain
        row["if_matches_invisible"] = {f"{share:.0%}": size for share, size in zip(INVISIBLE, estimates, strict=False)}
        row["tilted"] = estimates[len(INVISIBLE) :]


def _notes(pooled: Pooled, strata: Strata) -> list[str]:
    structures = pooled.structures
    lists = len(pooled.strata.lists)
    notes = [UNTESTED] * (lists == 2)
    if "|" in "".join(set(pooled.strata.lists) - set(strata.lists)):
        notes.append(f"The smallest of the {len(strata.lists)} lists were pooled, to leave {lists}.")
    if structures.dispersion > 1:
        notes.append(
            f"No model fits the table well, so the sampling variance was multiplied by {structures.dispersion:.1f}."
        )
    people = pooled.under_models((structures.weight @ structures.change)[:, None])[:, 0]
    if (share := people @ (np.bitwise_count(strata.reach) == 1) / people.sum()) >= 0.01:
        notes.append(CARRIED_OVER.format(share=share))
    return notes


def _models(pooled: Pooled, options: Options) -> list[dict[str, Any]]:
    """Each model's own interval allows for the doubt about its shared terms, which is most of it."""
    structures = pooled.structures
    seen = structures.regression.data.seen.sum()
    step = 1e-3
    centre = structures.weight @ structures.change
    nudged = np.column_stack([centre, centre[:, None] + step * np.eye(len(centre))])
    log_missed = np.log(pooled.under_models(nudged).sum(axis=0) - seen)
    gradient = (log_missed[1:] - log_missed[0]) / step
    missed = pooled.under_models(structures.change.T).sum(axis=0) - seen
    spread = np.sqrt(structures.covariance @ gradient @ gradient + 1 / missed + 1 / seen)
    sizes = seen + missed[:, None] * np.exp(spread[:, None] * [0, -options.z, options.z])
    return plausible(pooled.strata.lists, structures.models, structures.weight, sizes)


def _outsiders(pooled: Pooled, drawn: Drawn, options: Options) -> list[dict[str, Any]]:
    """Each suspect list's share of people from outside the population."""
    strata = pooled.strata
    sizes = strata.listed().sum(axis=1)
    tail = (1 - options.level) / 2
    rows = []
    for (bit, doubted), inside in zip(pooled.doubted.items(), drawn.inside.sum(axis=-1), strict=True):
        outsiders = pooled.counts @ doubted[strata.stratum, strata.history] - inside
        share = np.quantile(outsiders / sizes[bit], [0.5, tail, 1 - tail]).clip(0, 1)
        rows.append(
            {"list": strata.lists[bit]} | dict(zip(("estimate", "lower", "upper"), share.tolist(), strict=True))
        )
    return rows
