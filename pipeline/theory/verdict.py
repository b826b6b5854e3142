"""What a run's results are good for: the individual links, only the totals, or neither."""

from typing import Any

import numpy as np

from linkcount.pipeline.checks.check import failed, quoted
from linkcount.pipeline.model.mixture import Model
from linkcount.pipeline.theory.sharing import Sharing

MOST_FALSE = 0.05  # for links that can be trusted
MOST_MISSED = 0.10
MOST_LOST = 0.5  # of the matches, beyond which a total rests on the model and not on the data
# Under heavy noise the number of unseen matches is extrapolated, so a total must meet a stricter test.
HEAVY_NOISE = 0.5  # over the separation
WIDEST_IN_NOISE = 0.15  # half the interval over the estimate
STRAY = 0.001  # of the records may be too spoilt to link, whatever the stated rate of pairs
MOST_STRAYS = 0.05  # of the people seen
MANY_DUPLICATES = 0.2  # matches within a list, for each of its records


def may_find_groups(model: Model) -> bool:
    """Without a personal name, a household or an event looks just like one person whom every list repeats."""
    scheme = model.structure.scheme
    first, second = scheme.list_pairs
    duplicates = np.sum(model.matches[(first == second) & scheme.can_match])
    return scheme.first_of("given_name", "name") is None and duplicates > MANY_DUPLICATES * sum(scheme.records)


def verdict(summary: dict[str, Any], sharing: Sharing, noise: float | None, may_be_groups: bool) -> dict[str, Any]:
    """Return `links`, `totals` or `neither`, whether the published total can be trusted, and why.

    `noise` is its ratio to the separation, or None if there is no separation. The verdict judges the count with its
    strata pooled, since how finely a user splits it says nothing about the linkage.
    """
    population = summary.get("population")
    link_doubt = _link_doubt(summary["linkage"], sharing, noise)
    total_doubt = _total_doubt(summary, population, sharing, noise)
    pooled_doubt = _total_doubt(summary, population and population.get("pooled", population), sharing, noise)
    if may_be_groups:
        link_doubt = "no given name is compared and many records of one list look alike"
        total_doubt = pooled_doubt = "so the entities may be households or events and not people"
    if failures := [check.name for check in failed(summary)]:
        link_doubt = f"the check{'s' * (len(failures) > 1)} {quoted(failures)} failed"
        total_doubt = pooled_doubt = "nothing bounds the damage"

    if not link_doubt:
        word = "links"
        caveat = f" The population total cannot: {total_doubt}." if total_doubt and population else ""
        explanation = f"The individual links can be trusted.{caveat}"
    elif not pooled_doubt:
        word = "totals"
        caveat = f" The total of these strata cannot, so use fewer: {total_doubt}." if total_doubt else ""
        explanation = f"Only the totals can be trusted, not each link: {link_doubt}.{caveat}"
    else:
        word = "neither"
        explanation = f"Neither the links nor the totals can be trusted: {link_doubt}, and {pooled_doubt}."
    return {"verdict": word, "total_trusted": word != "neither" and not total_doubt, "explanation": explanation}


def _link_doubt(linkage: dict[str, Any], sharing: Sharing, noise: float | None) -> str | None:
    false = linkage["false_match_rate"]
    missed = linkage["missed_match_rate"]
    if 1 - sharing.own > MOST_MISSED:
        return f"{sharing.share:.0%} of the records have the same values as someone else's"
    margin = 1 + (1 if noise is None else min(noise, 1))  # the noisier the records, the more the estimates run low
    if margin * false > MOST_FALSE or margin * missed > MOST_MISSED:
        return f"an estimated {false:.1%} of the matches are false and {missed:.1%} are missed"
    return None


def _total_doubt(
    summary: dict[str, Any], population: dict[str, Any] | None, sharing: Sharing, noise: float | None
) -> str | None:
    linkage = summary["linkage"]
    if max(linkage["false_match_rate"], linkage["missed_match_rate"], 1 - sharing.own) > MOST_LOST:
        return "the fields say too little for the errors to be corrected"
    if not population:
        return "the population cannot be estimated"
    if population["weak"] or population["upper"] is None:
        return "the population estimate is weak"
    people = sum(linkage["entity_sizes"])
    strays = min(linkage["entity_sizes"][0], STRAY * sum(summary["records"].values()))
    if strays > MOST_STRAYS * people:
        return "people have so many records that a few unlinked ones could pass for many of those seen once"
    is_wide = population["upper"] - population["lower"] > 2 * WIDEST_IN_NOISE * population["estimate"]
    if is_wide and (noise is None or noise > HEAVY_NOISE):
        return "the records are so noisy that more matches may be hidden than the interval allows for"
    return None
