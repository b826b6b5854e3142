"""Let the fit speak for itself: its weights, its curves, and what in it makes no sense."""

from typing import Any

import numpy as np

from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.model.classes import related_classes
from linkcount.pipeline.model.em import Fit
from linkcount.pipeline.model.mixture import MATCH, NON_MATCH, Model
from linkcount.pipeline.model.priors import PRIORS
from linkcount.pipeline.model.regions import Regions, error_curves
from linkcount.pipeline.model.tails import ODDS, Tails
from linkcount.pipeline.model.topics import personal_field

BITS = 1 / np.log(2)  # weights are shown in bits
_ENOUGH_MATCHES = 20  # to judge a field by


def level_shares(model: Model, side: int) -> list[np.ndarray]:
    """For each field, m or u: the share of that side's pairs at each level, where the field is not missing.

    A field's two parents are taken as independent of each other, so these describe the model and are not part of it.
    """
    structure = model.structure
    classes = model.structure.side(side)
    sizes = model.pairs[:, classes].sum(axis=0) + 1e-9
    shares: dict[int, np.ndarray] = {}
    for f in structure.order[side]:
        parents = structure.parents[side][f]
        table = structure.table(model.p, side, f)[..., classes]
        first = shares[parents[0]] if parents else np.ones((1, len(sizes)))
        second = np.ones((1, len(sizes)))
        if len(parents) > 1:
            has_grade = np.arange(o.GRADES)[:, None] == structure.scheme.comparisons[parents[1]].grades
            second = has_grade @ shares[parents[1]]
        shares[f] = np.einsum("ac,bc,ablc->lc", first, second, table)
        shares[f][0] = 0
    return [shares[f] @ sizes / sizes.sum() for f in range(len(shares))]


def describe_fit(fit: Fit, tails: Tails, regions: Regions) -> dict[str, Any]:
    model = fit.model
    structure = fit.model.structure
    scheme = structure.scheme
    false, missed = error_curves(tails)
    shares = zip(scheme.comparisons, level_shares(model, MATCH), level_shares(model, NON_MATCH), strict=True)
    used = np.flatnonzero(tails.pairs)
    return {
        "converged": fit.converged,
        "rounds": len(fit.history),
        "history": fit.history,
        "log_likelihood": fit.log_likelihood,
        "expected_matches": float(tails.matches.sum() + tails.blocked_out.sum()),
        "lost_in_blocking": float(tails.blocked_out.sum()),
        "classes": dict(zip(structure.classes, model.pairs.sum(axis=0).tolist(), strict=True)),
        "class_definitions": {
            kin.name: kin.described(scheme) for kin in related_classes(scheme) if kin.name in structure.classes
        },
        "priors": PRIORS.described(),
        "dependence": {
            name: {scheme.fields[f]: [scheme.fields[g] for g in own] for f, own in enumerate(parents) if own}
            for name, parents in zip(("non_matches", "matches"), structure.parents, strict=True)
        },
        "fields": {
            comparison.field: [
                {"level": level.name, "m": m[i], "u": u[i], "weight": np.log(m[i] / u[i]) * BITS}
                for i, level in enumerate(comparison.levels)
                if i
            ]
            for comparison, m, u in shares
        },
        "regions": {"link": regions.link * BITS, "review": regions.review * BITS},
        "curves": {
            "log_odds": (ODDS[used] * BITS).tolist(),
            "pairs": tails.pairs[used].tolist(),
            "matches": tails.matches.sum(axis=0)[used].tolist(),
            "false_match_rate": false[used].tolist(),
            "missed_match_rate": missed[used].tolist(),
        },
    }


def doubts(fit: Fit, tails: Tails) -> list[str]:
    model = fit.model
    scheme = fit.model.structure.scheme
    found = []
    if not fit.converged:
        found.append(
            f"The linkage model ran out of rounds before it settled: {fit.history[-1]:.2%} of the doubtful "
            "matches still changed in the last one. Its error rates are less sure than usual."
        )
    if model.matches.sum() < _ENOUGH_MATCHES:
        return [*found, "There are too few matches to learn from, so the weights rest mostly on their priors."]
    m = level_shares(model, MATCH)
    u = level_shares(model, NON_MATCH)
    for f, comparison in enumerate(scheme.comparisons):
        alike = comparison.grades >= o.ALIKE
        if m[f][alike].sum() <= u[f][alike].sum() < 0.99:
            found.append(f"Matches agree on {comparison.field!r} no more often than strangers do. Check that field.")
        elif f == personal_field(scheme) and m[f][alike].sum() < 0.6:
            found.append(
                f"Many matches differ wholly on {comparison.field!r}, so the model may have learnt to find "
                "relatives or shared events and not people. Review some links."
            )
    first, second = scheme.list_pairs
    for a, b, matches in zip(first, second, tails.matches.sum(axis=1), strict=True):
        room = min(scheme.records[a], scheme.records[b])
        if not (scheme.duplicates[a] or scheme.duplicates[b]) and matches > 1.1 * room + 10:
            found.append(
                f"The model finds more matches between {scheme.lists[a]!r} and {scheme.lists[b]!r} than lists free of "
                "duplicates can have. Either they hold duplicates, or the fields do not tell people apart."
            )
    return found
