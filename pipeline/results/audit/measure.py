"""Turn an audit's answers into the error rates of a run's entities."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from linkcount.pipeline.decisions.pairs import DIFFERENT, SAME, UNSURE, Decision
from linkcount.pipeline.decisions.reviewers import verdicts
from linkcount.pipeline.records.prepared import Record
from linkcount.pipeline.results.audit.counts import Evidence
from linkcount.pipeline.results.audit.sample import Sample

REACH = (
    "The missed-match rate covers the unlinked pairs that the model doubts, and the {pairs:,.0f} others that share the "
    "rarest words, dates and codes. No sample of pairs can find a match whose records share less than those, such as "
    "one with other names and another date."
)
UNBOUNDED = " Matches are still common among the least alike pairs sampled, so more lie out of reach."
_COMMON = 0.03  # of the least alike pairs
_MOST_CHANGE = 4 / 3  # between the links that a sample stands for and those of a later run


@dataclass(frozen=True)
class Judged:
    """One answered pair of a sample, in the run that is being measured."""

    stratum: int
    lists: tuple[str, str]
    verdict: str
    is_linked: bool | None  # None if a record is gone

    @property
    def is_error(self) -> bool:
        return self.is_linked is not None and self.verdict == (DIFFERENT if self.is_linked else SAME)


@dataclass(frozen=True)
class Measured:
    sample: Sample
    judged: list[Judged]
    linked: float  # the pairs that the run links

    @staticmethod
    def of(
        sample: Sample,
        pairs: list[Decision],
        answers: list[Decision],
        entities: dict[Record, str],
        linked: float,
        decided: frozenset[frozenset[Record]] = frozenset(),
    ) -> "Measured":
        """`pairs` are the sample's, in the run's ids. One that is `decided` was put right, but those that it stands
        for were not, so it counts as it was drawn."""
        said = verdicts(answers)
        judged = []
        for drawn, pair in zip(sample.pairs, pairs, strict=True):
            if pair.pair in said:
                is_linked = entities[pair.a] == entities[pair.b] if pair.pair <= entities.keys() else None
                is_linked = sample.strata[drawn.stratum].is_linked if pair.pair in decided else is_linked
                verdict = next(iter(said[pair.pair])) if len(said[pair.pair]) == 1 else UNSURE
                judged.append(Judged(drawn.stratum, (pair.a[0], pair.b[0]), verdict, is_linked))
        return Measured(sample, judged, linked)

    @property
    def is_whole(self) -> bool:
        """Whether every stratum has an answer."""
        return {one.stratum for one in self.judged} == {one.stratum for one in self.sample.pairs}

    def weights(self) -> np.ndarray:
        """How many pairs of the sampled run each answer stands for."""
        answered = Counter(one.stratum for one in self.judged)
        return np.array([self.sample.strata[one.stratum].pairs / answered[one.stratum] for one in self.judged])

    @property
    def growth(self) -> float:
        """The run's links, over those that the sample stands for. It is 1 in the run that was sampled."""
        return (self.linked + 1e-9) / (self.weights() @ [bool(one.is_linked) for one in self.judged] + 1e-9)

    @property
    def is_current(self) -> bool:
        return 1 / _MOST_CHANGE <= self.growth <= _MOST_CHANGE

    def evidence(self, is_linked: bool) -> Evidence:
        """On the false matches, or else on the missed ones."""
        strata = sorted({one.stratum for one in self.judged if one.is_linked == is_linked})
        counts = np.zeros((3, len(strata)))
        for one in (one for one in self.judged if one.stratum in strata):
            is_own = one.is_linked == is_linked
            outcome = 0 if is_own and one.is_error else 2 if is_own and one.verdict == UNSURE else 1
            counts[outcome, strata.index(one.stratum)] += 1
        return Evidence(self.growth * np.array([self.sample.strata[at].pairs for at in strata]), *counts)

    def _is_missed(self, last_strata: int) -> np.ndarray:
        """Which answers are missed matches in so many of the least alike strata."""
        first = len(self.sample.strata) - last_strata
        return np.array([one.is_error and not one.is_linked and one.stratum >= first for one in self.judged], bool)

    @property
    def out_of_reach(self) -> float:
        """An allowance for matches that are less alike than any pair sampled: as many as the last two strata hold."""
        return self.growth * float(self.weights() @ self._is_missed(2))

    @property
    def is_unbounded(self) -> bool:
        least_alike = [one for one in self.judged if one.stratum == len(self.sample.strata) - 1]
        return bool(self._is_missed(1).sum() > max(_COMMON * len(least_alike), 2))

    def rates(self) -> dict[str, Any]:
        unknown = {"estimate": None, "lower": 0.0, "upper": 1.0}
        if not (self.is_whole and self.is_current):
            return {"false_match_rate": unknown, "missed_match_rate": unknown}
        false, missed = (np.array([one.estimate, *one.interval()]) for one in map(self.evidence, (True, False)))
        missed[2] += self.out_of_reach
        # The odds of a miss are the missed over the rightly linked. Their relative errors add in quadrature.
        log_missed = np.log(missed + 1e-9)
        log_right = np.log(np.maximum(self.linked - false, 0) + 1e-6)
        down, up = np.hypot(log_missed[1:] - log_missed[0], log_right[1:] - log_right[0])
        odds = np.exp(log_missed[0] - log_right[0] + np.array([0, -down, up]))
        missed_rate = odds / (1 + odds) * (missed > 0)
        missed_rate[2] = 1 if self.is_unbounded else missed_rate[2]
        false_rate = (
            dict(zip(unknown, np.minimum(false / self.linked, 1).tolist(), strict=True)) if self.linked else unknown
        )
        return {
            "false_match_rate": false_rate,
            "missed_match_rate": dict(zip(unknown, missed_rate.tolist(), strict=True)),
        }

    def describe(self) -> dict[str, Any]:
        """The result of `linkcount audit`, but for the model's rates and the reviewers."""
        sampled = Counter(one.stratum for one in self.sample.pairs)
        said = Counter((one.stratum, one.verdict) for one in self.judged)
        strata = [
            {"name": stratum.name, "pairs": round(stratum.pairs), "sampled": sampled[at]}
            | {verdict: said[at, verdict] for verdict in (SAME, DIFFERENT, UNSURE)}
            for at, stratum in enumerate(self.sample.strata)
        ]
        reach = REACH.format(pairs=sum(stratum.pairs for stratum in self.sample.strata if "alike" in stratum.name))
        return self.rates() | {
            "level": 0.95,
            "sampled": len(self.sample.pairs),
            "answered": len(self.judged),
            "strata": strata,
            "reach": reach + UNBOUNDED * self.is_unbounded,
        }


def best_answered(measured: list[Measured]) -> Measured:
    """Of a folder's samples, oldest first: the latest run's that has been half answered, and of those the largest."""
    runs = list(dict.fromkeys(one.sample.resolved for one in measured))

    def merit(one: Measured) -> tuple:
        is_half_done = 2 * len(one.judged) >= len(one.sample.pairs)
        return one.is_whole and one.is_current, is_half_done and 1 + runs.index(one.sample.resolved), len(one.judged)

    return max(reversed(measured), key=merit)
