"""One interval from the errors of sampling, model choice and linkage, for one stratum or the sum of many."""

import math
from typing import Any

import numpy as np

from linkcount.pipeline.population.estimators.result import Estimate, Options

WIDE = 0.25  # half the interval's width, as a share of the estimate


def combine(
    parts: list[Estimate], seen: float, unestimated: float, options: Options, linkage_draws: int | None = None
) -> dict[str, Any]:
    """`seen` counts everyone, the `unestimated` people of strata that have no estimate among them.

    Each side of the interval is built from the strata's margins on that side (Zou and Donner's recovery of variance),
    which keeps their skew. Sampling errors are independent and add in squares. A wrong model is likely to be wrong in
    every stratum, so those margins add as they are. Linkage moves all strata together, draw by draw. Any draws after
    the first `linkage_draws` come from resampling, and count as sampling error.
    """
    estimate = unestimated + sum(part.estimate for part in parts)
    margins = np.array([[part.estimate - part.lower, part.upper - part.estimate] for part in parts])
    bounded = bool(np.isfinite(margins).all())
    margins = margins if bounded else margins[:, [0, 0]]
    model_share = np.array([[part.model_share] for part in parts])
    sampling = (margins**2 * (1 - model_share)).sum(axis=0)
    model = (margins * np.sqrt(model_share)).sum(axis=0) ** 2
    shifts = np.sum([part.shifts for part in parts], axis=0)
    drawn = np.full(2, _margin_of_draws(shifts, options.z) ** 2)
    linkage = drawn * (shifts[:linkage_draws] ** 2).sum() / max((shifts**2).sum(), 1e-300)
    sampling += drawn - linkage
    below, above = np.sqrt(sampling + model + linkage).tolist()
    # Each stratum's own interval allows for its bias, but in squares, and over many strata biases add as they are.
    biases = np.clip([part.bias for part in parts], -margins[:, 1], margins[:, 0])
    bias = math.copysign(max(0.0, abs(biases.sum()) - math.hypot(*biases)), biases.sum())
    sources = np.array([sampling.sum(), model.sum(), linkage.sum()])
    shares = sources / sources.sum() if sources.sum() else np.eye(3)[0]
    return {
        "estimate": estimate,
        "lower": min(estimate, max(seen, estimate - below - max(bias, 0))),
        "upper": estimate + above - min(bias, 0) if bounded else None,
        "seen": seen,
        "width_shares": dict(zip(("sampling", "model_choice", "linkage"), shares.tolist(), strict=True)),
    }


def _margin_of_draws(shifts: np.ndarray, z: float) -> float:
    if len(shifts) < 2:
        return 0.0
    student = z + (z**3 + z) / (4 * (len(shifts) - 1))  # the spread is itself estimated, from few draws
    return student * float(shifts.std(ddof=1))


def width_doubts(figures: dict[str, Any]) -> list[str]:
    if figures["upper"] is None:
        return ["the table sets no upper limit"]
    if figures["upper"] - figures["lower"] > 2 * WIDE * figures["estimate"]:
        return [f"the interval's upper end is {figures['upper'] / figures['lower']:,.1f} times its lower end"]
    return []


def weakness(doubts: list[str], notes: list[str]) -> dict[str, Any]:
    """The keys `weak` and `warnings`."""
    verdict = [f"The population estimate is weak: {'; '.join(doubts)}."] if doubts else []
    return {"weak": bool(doubts), "warnings": verdict + notes}
