"""The strata that a page may name."""

from typing import Any

from linkcount.pipeline.results.report.wording import shortened

FEWEST_SEEN = 5  # the labels of a smaller stratum could point to a person
MOST_NAMED = 1_000


def label(stratum: dict[str, Any]) -> str:
    return ", ".join("(blank)" if value is None else shortened(value, 80) for value in stratum["stratum"].values())


def named_and_others(population: dict[str, Any] | None) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """The strata to show, largest first, and those to show only as a sum."""
    strata = sorted((population or {}).get("strata", ()), key=lambda stratum: -stratum["seen"])
    named = min(MOST_NAMED, sum(round(stratum["seen"]) >= FEWEST_SEEN for stratum in strata))
    return strata[:named], strata[named:]


def with_models(population: dict[str, Any] | None) -> dict[str, Any] | None:
    """The estimate whose models are shown: the population's or, as each stratum has its own, the largest one's."""
    candidates = [population or {}, *named_and_others(population)[0]]
    return next((one for one in candidates if one.get("models")), None)
