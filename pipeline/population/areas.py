"""A list that is a survey of whole sampled areas: its sampling error comes from resampling those areas."""

from dataclasses import replace

import numpy as np

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.population.strata import RESAMPLES, Strata


def resample_areas(strata: Strata, column: str, survey: int, seed: int) -> Strata:
    """Drop the column that gives the area of each person on the list `survey`, and keep the doubt that it shows.

    A draw weighs each area's people up or down together. The other lists are not sampled, so whoever a draw takes off
    the survey stays on those.
    """
    labels, group = strata.groups([column])
    area = group[strata.stratum]
    is_surveyed = (strata.history >> survey & 1 > 0) & np.array([label != (None,) for label in labels])[area]
    cells = np.flatnonzero(is_surveyed)
    areas, area = np.unique(area[cells], return_inverse=True)
    if len(areas) < 2:
        raise InputError(
            f"lists.{strata.lists[survey]}.area: the column has fewer than two areas, so none to resample."
        )
    without = strata.history[cells] & ~(1 << survey)
    people = strata.versions[0, cells]

    # The estimators already allow for sampling people one by one, so only the variance beyond that is added.
    excess = max(0.0, 1 - 1 / _design_effect(area, people, without > 0))
    weights = _balanced_noise(np.random.default_rng([seed, 7, survey]), len(areas))
    moved = np.sqrt(excess * len(areas) / (len(areas) - 1)) * weights[:, area] * people

    elsewhere = without > 0
    everyone = np.arange(len(strata.history))
    shares = np.concatenate([np.ones(len(everyone)), np.zeros(elsewhere.sum())])
    extended = strata.take(np.concatenate([everyone, cells[elsewhere]]), shares)
    extended = replace(extended, history=np.concatenate([strata.history, without[elsewhere]]))
    resampled = np.zeros((RESAMPLES, len(shares)))
    resampled[:, cells] = moved
    resampled[:, len(everyone) :] = -moved[:, elsewhere]
    return extended.with_resampled(resampled).merged([kept for kept in strata.columns if kept != column])


def _balanced_noise(random: np.random.Generator, areas: int) -> np.ndarray:
    """[RESAMPLES, areas], with a variance of 1. Each draw adds to 0, as the number of sampled areas is fixed."""
    noise = random.choice([-1.0, 1.0], (RESAMPLES, areas))
    return noise - noise.mean(axis=1, keepdims=True)


def _design_effect(area: np.ndarray, people: np.ndarray, is_found: np.ndarray) -> float:
    """How many times more the other lists' coverage varies between areas than it would by chance."""
    size = np.bincount(area, people)
    found = np.bincount(area, people * is_found)
    coverage = found.sum() / size.sum()
    between = ((found - coverage * size) ** 2).sum() * len(size) / (len(size) - 1)
    return max(between / max(size.sum() * coverage * (1 - coverage), 1e-9), 1e-9)
