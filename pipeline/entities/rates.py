"""The error rates of the entities, from the draws and from the matches that no draw could see."""

from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.entities.invisible import ASSUMPTION
from linkcount.pipeline.entities.strata import Stratum
from linkcount.pipeline.entities.tally import Tally
from linkcount.pipeline.entities.unseen import Visibility

_PAIRS = ("linked", "false", "missed", "unseen", "overdrawn", "of_followers")


@dataclass(frozen=True)
class Resolved:
    """Expected numbers of record pairs, each by [stratum, list pair]. The list pairs are in the scheme's order."""

    buckets: int
    lists: list[str]
    by: list[str]
    strata: list[Stratum]  # just `()` if the study has none
    linked: np.ndarray  # in one published entity
    false: np.ndarray  # linked, but two people
    missed: np.ndarray  # not linked, but together in a draw
    unseen: np.ndarray  # matches that are together in no draw
    overdrawn: np.ndarray | float = 0.0  # the pairs that each draw joins too many, by evidence beyond the model
    doubt: float | None = None  # the standard deviation of all the matches, where such evidence gives it
    # The linked, false and missed pairs that hold a follower. They count in the rates, and say nothing of the count.
    of_followers: tuple[np.ndarray, ...] = ()

    @property
    def matches(self) -> np.ndarray:
        return self.linked - self.false + self.missed + self.unseen

    def with_more(self, *, unseen: np.ndarray | float = 0.0, false: np.ndarray | float = 0.0) -> "Resolved":
        """Add so many pairs to each pair of lists. The strata share them as they share its linked pairs."""
        shares = _shares(self.linked)
        now_false = np.clip(self.false + false * shares, 0, self.linked)
        return self._revised(now_false, self.missed, np.maximum(self.unseen + unseen * shares, 0))

    def with_fewer(self, *, false: float = 1.0, missed: float = 1.0) -> "Resolved":
        """Keep only these shares of the false matches, and of the missed ones, seen or not."""
        return self._revised(false * self.false, missed * self.missed, missed * self.unseen)

    def _revised(self, false: np.ndarray, missed: np.ndarray, unseen: np.ndarray) -> "Resolved":
        overdrawn = self.overdrawn + (false - self.false) - (missed - self.missed)
        return replace(self, false=false, missed=missed, unseen=unseen, overdrawn=overdrawn)

    def rates(self) -> dict[str, Any]:
        """The section `linkage` of the summary."""
        pairs = np.array([self.linked, self.false, self.missed, self.unseen], float)
        for total, more in zip(pairs, self.of_followers, strict=False):
            total += more
        list_pairs = combinations_with_replacement(self.lists, 2)
        by_lists = zip(list_pairs, pairs.sum(axis=1).T.tolist(), strict=True)
        by_stratum = zip(self.strata, pairs.sum(axis=2).T.tolist(), strict=True) if self.by else ()
        return {
            **_rates(*pairs.sum(axis=(1, 2)).tolist()),
            "by_lists": [{"lists": list(lists), **_rates(*own)} for lists, own in by_lists],
            "by_stratum": [
                {"stratum": dict(zip(self.by, labels, strict=True)), **_rates(*own)} for labels, own in by_stratum
            ],
            "assumption": ASSUMPTION,
        }

    def write(self, folder: Folder) -> None:
        folder.write_json("resolved.json", {key: value for key, value in vars(self).items() if key not in _PAIRS})
        folder.write_arrays("resolved.npz", {name: np.asarray(getattr(self, name)) for name in _PAIRS})

    @staticmethod
    def read(folder: Folder) -> "Resolved":
        about = folder.read_json("resolved.json")
        about["strata"] = [tuple(labels) for labels in about["strata"]]
        arrays = folder.read_arrays("resolved.npz")
        return Resolved(**about | arrays | {"of_followers": tuple(arrays["of_followers"])})


def _rates(linked: float, false: float, missed: float, unseen: float) -> dict[str, float]:
    matches = linked - false + missed + unseen
    return {
        "false_match_rate": false / max(linked, 1),
        "missed_match_rate": (missed + unseen) / max(matches, 1),
        "linked_pairs": round(linked),
        "expected_matches": matches,
        "unseen_matches": unseen,
    }


def _shares(pairs: np.ndarray) -> np.ndarray:
    """Each stratum's share of each list pair's `pairs`, or of all the pairs where a list pair has none."""
    overall = pairs.sum(axis=1, keepdims=True) + 1e-9
    weight = pairs + 1e-9 * overall / overall.sum()
    return weight / weight.sum(axis=0)


def account(
    total: Tally, left_out: np.ndarray, visibility: Visibility, lists: list[str], by: list[str], buckets: int
) -> Resolved:
    """`left_out` are the matches expected outside the kept links, by list pair.

    A third record joins some all the same, but never those of people with just two records.
    """
    joined = max(total.true.sum() - total.offered.sum(), 0) / max(left_out.sum(), 1e-9)
    in_twos = total.sizes[1] / max(total.linked.sum(), 1)
    odds = visibility.odds_of_unseen(total.offered, total.flaws)
    unseen = left_out * max(1 - joined, in_twos) * _shares(total.true * odds[:, None])
    false = total.linked - total.right
    missed = total.true - total.right
    resolved = Resolved(buckets, lists, by, total.strata, total.linked, false, missed, unseen, np.zeros_like(unseen))
    linked, true, right = total.of_followers.swapaxes(0, 1)
    return replace(resolved, of_followers=(linked, linked - right, true - right))
