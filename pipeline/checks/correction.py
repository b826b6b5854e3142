"""A correction that takes the population below the people seen."""

from typing import Any

from linkcount.pipeline.checks.check import Check

_TOLERATED = 0.02  # of the people seen; where the lists hold everyone, each missed match is one person too many


def check_correction(population: dict[str, Any] | None, linkage: dict[str, Any]) -> Check:
    """The doubtful pairs that the model can point to may take it lower. Matches that it only presumes may not."""
    faults = []
    if population and population["uncorrected"]:
        seen = population["uncorrected"]["seen"]
        doubtful = linkage["missed_match_rate"] * linkage["expected_matches"] - linkage["unseen_matches"]
        if population["estimate"] < (1 - _TOLERATED) * seen - doubtful:
            faults.append(
                f"The correction for linkage error leaves {1 - population['estimate'] / seen:.0%} fewer people than "
                f"the {seen:,.0f} who were seen, mostly for matches that the model presumes and cannot point to."
            )
    return Check.of(
        "correction",
        faults,
        "The correction for linkage error does not take the population below the people seen.",
        "See whether each field has the right kind, such as a quantity that was taken for a code. `linkcount audit` "
        "measures the missed matches.",
    )
