"""The strata that a page may name."""

from typing import Any

from linkcount.pipeline.population.strata import FEWEST_NAMED, label_order
from linkcount.pipeline.results.report.language import _
from linkcount.pipeline.results.report.wording import shortened

MOST_NAMED = 1_000


def label(stratum: dict[str, Any]) -> str:
    return ", ".join(_("(blank)") if value is None else shortened(value, 80) for value in stratum["stratum"].values())


def named_and_others(population: dict[str, Any] | None) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """The strata to show, largest first, and those to show only as a sum."""
    strata = sorted((population or {}).get("strata", ()), key=lambda stratum: -stratum["seen"])
    named = min(MOST_NAMED, sum(round(stratum["seen"]) >= FEWEST_NAMED for stratum in strata))
    return strata[:named], strata[named:]


def in_order(strata: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """By their labels, so that years follow each other."""
    return sorted(strata, key=lambda stratum: label_order(tuple(stratum["stratum"].values())))


def with_models(population: dict[str, Any] | None) -> dict[str, Any] | None:
    """The estimate whose models are shown: the population's or, as each stratum has its own, the largest one's."""
    candidates = [population or {}, *named_and_others(population)[0]]
    return next((one for one in candidates if one.get("models")), None)
