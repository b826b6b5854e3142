"""Every prior and bound of the linkage model, with its reason. A run saves them; `docs/methods.md` has the equations.

The first guesses at each level's probability are with the levels, in `comparison/outcomes.py`, and those at what
relatives share are with the classes, in `classes.py`.
"""

from dataclasses import dataclass, field, fields
from typing import Any


def _prior(value: float, reason: str) -> float:
    return field(default=value, metadata={"reason": reason})


@dataclass(frozen=True)
class Priors:
    # What the counts must show
    half_believed: float = _prior(
        3.0, "A departure from the first guess whose squared z-score is this large is half believed"
    )
    faint: float = _prior(0.15, "A class is filled in from the model in patterns where its probability is below this")
    clear: float = _prior(
        0.6, "It is learnt from the counts where its probability is above this, and partly so in between"
    )

    # The mistakes of matches
    gross_per_slight: float = _prior(
        0.12, "Wholly different names or dates for each slight mistake; relatives hide them, so data say little"
    )
    spoilt_by_two_slips: float = _prior(
        0.07, "The share of long whole names that are spoilt, at one slip a pair; it takes two"
    )
    most_gross: float = _prior(
        0.2, "The share of matches that may differ wholly on a name; with more, the class would be relatives"
    )
    least_gross: float = _prior(
        0.4, "The share of the guess at them that always stays; or relatives would take them all for good"
    )
    least_spoilt: float = _prior(0.8, "The same for a whole name")
    gross_growth: float = _prior(
        1.5, "Their growth in a round beyond the guess; relatives must have the first chance at such pairs"
    )
    contested: float = _prior(
        0.3, "Where relatives hide more than this share of them, they fall back towards the guess"
    )
    wholly_contested: float = _prior(
        0.5, "From this share on, none beyond the guess is filled in where relatives hide it"
    )
    misspelt_worth: float = _prior(
        0.3, "With few matches, a misspelt name has at most this share of the likelihood ratio of an equal one"
    )
    many_matches: float = _prior(100, "Each so many matches add that share again")
    moved: float = _prior(0.8, "How often a part of an address is first taken to be new, where its finest part is")
    list_mistakes: float = _prior(
        10.0, "The shape of the gamma prior on a pair of lists' rate of mistakes, over that of all lists"
    )

    # Careless matches
    most_careless: float = _prior(
        10.0, "The most by which carelessness multiplies the odds of a mistake, or a blank those of carelessness"
    )
    careless_matches: float = _prior(
        5.0, "The weight, in mistakes, of the first guess at how much more often careless matches err"
    )
    blank_mean: float = _prior(0.7, "The mean of the normal prior on a blank's effect on the log odds of carelessness")
    blank_precision: float = _prior(5.0, "The precision of that prior")
    careless_mean: float = _prior(-1.0, "The mean of a nearly flat prior on those log odds where there is no blank")
    careless_precision: float = _prior(1e-3, "The precision of that prior")
    lists_precision: float = _prior(2.0, "The precision with which those log odds are alike in all pairs of lists")

    # Relatives
    defining: float = _prior(0.7, "A class is defined by the fields that it is first taken to share this often")
    mostly: float = _prior(0.5, "At most this share of it differs on those, or it would turn to some larger group")
    seldom: float = _prior(0.25, "At most this share of it agrees on a field that would make it a closer class")
    least_alike: float = _prior(
        0.7, "Relatives agree at least this often, over strangers' rate; or matches would take their likest pairs"
    )
    least_alike_if_rare: float = _prior(0.97, "The same for the classes that look like matches")
    homes_with_one_id: float = _prior(
        0.03, "For each match; fewer households that share an identifier are matches with two gross mistakes"
    )
    other_sex: float = _prior(0.8, "Relatives differ in sex at least this often, over strangers' rate")
    local_names: float = _prior(
        2.0, "Neighbours share a given name up to this many times as often as strangers; a family does not"
    )
    given_words: float = _prior(
        0.2, "The share of the words in common between strangers' whole names that are given names"
    )
    same_given_name: float = _prior(0.01, "The least chance that two relatives have one given name")
    most_fitting: float = _prior(
        1.5, "Relatives' whole names fit each other at most this many times as often as those chances imply"
    )
    common_name: float = _prior(60, "A name that this many records hold may be shared by the common namesakes")
    commonest: float = _prior(0.15, "But only the commonest family names, up to this share of the records")

    # The sizes of the classes
    between_lists: float = _prior(
        0.15, "The weight of a pair between two lists, against one within, in how common look-alikes usually are"
    )
    families_whole: float = _prior(
        0.3, "Lists may record families whole, so look-alikes between two may be this share of those within"
    )
    most_twins: float = _prior(0.25, "Twins for each pair of other relatives; more are matches with a wrong given name")
    proven_twins: float = _prior(
        0.4, "Unless the lists hold more twins than this for each duplicate, which mistakes cannot explain"
    )
    few_twins: float = _prior(20, "And more than so many pairs beyond that")

    # Matches that no draw shows
    stratum_tilt: float = _prior(
        0.5, "The standard deviation of the normal prior on a stratum's tilt towards each flaw"
    )
    lost_to_several: float = _prior(
        0.65, "A record with several matches is lost to them all this often, over its rate with one"
    )
    unseen_doubt: float = _prior(
        0.4, "The relative standard deviation of the unseen matches, which rest on the tails of the model"
    )
    rate_doubt: float = _prior(0.3, "The same for the false and missed matches that the draws show")

    def described(self) -> dict[str, Any]:
        return {one.name: {"value": getattr(self, one.name), **one.metadata} for one in fields(self)}


PRIORS = Priors()
