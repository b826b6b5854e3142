"""Records that one list copied from another. A copy is no second sighting of the person, so it is not counted.

Two clerks who each record a person make their own mistakes. From the linked pairs that differ somewhere, one can tell
how many would agree on every field by chance. Any great excess over that number is copies.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from linkcount.pipeline.core.hashing import mix
from linkcount.pipeline.population.counting.groups import Groups

MOST_APART = 16  # records of one entity that are further apart than this in its order are not compared
FEWEST_PAIRS = 30  # that differ somewhere
EXCESS = 1.8  # how many times more exact pairs than expected show copying
SURE = 4.0  # standard errors
SHARED_BLANKS = 0.25


@dataclass(frozen=True)
class Copying:
    copier: int
    original: int
    share: float  # of the copier's records that agree exactly with one of the original's
    is_clear: bool  # which of the two is the copier


@dataclass(frozen=True)
class _Pairs:
    """The linked pairs of two lists."""

    first: np.ndarray  # codes, [fields, pairs]
    second: np.ndarray

    @cached_property
    def differs(self) -> np.ndarray:
        """A copy may leave fields out, so a blank differs from nothing."""
        return (self.first != self.second) & (self.first != 0) & (self.second != 0)

    @property
    def is_exact(self) -> np.ndarray:
        return self.differs.sum(axis=0) == 0

    @property
    def inexact(self) -> int:
        return int((~self.is_exact).sum())

    def show_copying(self, ratio: float, peers: list["_Pairs"]) -> bool:
        """There are two signs. With only two lists the model could not undo a mistake, so both are needed."""
        has_excess = bool(ratio > EXCESS and np.log(ratio) > SURE * self.error())
        if not peers:
            return has_excess and self.share_blanks
        # Fields that go wrong together give an excess too, but they make exact pairs no commoner than elsewhere.
        usual_share = np.quantile([peer.is_exact.mean() for peer in peers], 0.5, method="higher")
        has_excess = has_excess and bool(self.is_exact.mean() > usual_share)
        # Some blanks are the person's own, such as a middle name, and then every pair of lists shares them.
        return has_excess or (self.share_blanks and 2 * sum(peer.share_blanks for peer in peers) < len(peers))

    def excess(self) -> float:
        """The exact pairs, over the number expected if each field differed independently. At least 1."""
        exact = int(self.is_exact.sum())
        inexact = self.inexact
        differences = self.differs.sum(axis=1)
        expected = float(exact)
        for _ in range(200):  # EM for counts whose zeros are not seen
            expected = (inexact + expected) * float(np.prod(1 - differences / (inexact + expected)))
        return max(exact / max(expected, 1), 1.0)

    def error(self) -> float:
        """Roughly the standard error of the logarithm of `excess`."""
        by_differences = np.bincount(self.differs.sum(axis=0).clip(max=2), minlength=3) + 0.5
        return float(np.sqrt([1, 4, 1] @ (1 / by_differences)))

    @cached_property
    def share_blanks(self) -> bool:
        """Whether, on some field, exact pairs are blank together far more often than the other pairs are."""
        for first, second in zip(self.first == 0, self.second == 0, strict=True):
            exact, others = ((first & second)[some & (first | second)] for some in (self.is_exact, ~self.is_exact))
            if min(len(exact), len(others)) >= FEWEST_PAIRS:
                error = np.sqrt(0.25 / len(exact) + 0.25 / len(others))
                if exact.mean() - others.mean() > max(SHARED_BLANKS, SURE * error):
                    return True
        return False

    def evidence_for_first(self) -> float:
        """That the first list is the copier, as a difference of two chi-squares.

        Copies have the blanks of their original, and so look unlike the copier's other records.
        """

        def strangeness(codes: np.ndarray) -> float:
            exact, others = ((codes[:, some] == 0).mean(axis=1) for some in (self.is_exact, ~self.is_exact))
            return float(((np.arcsin(np.sqrt(exact)) - np.arcsin(np.sqrt(others))) ** 2).sum())

        variance = (1 / self.is_exact.sum() + 1 / self.inexact) / 4
        return float((strangeness(self.first) - strangeness(self.second)) / variance)


def find_copying(
    sample: Groups, is_counted: np.ndarray, fields: list[str], stated: Mapping[int, list[int] | None]
) -> list[Copying]:
    """`stated` has, for each list, those that the study says it copies, or None where it says nothing."""
    codes = np.array([sample.code(field) for field in fields])
    first, second = _linked_pairs(sample, is_counted)
    pairs = {}
    for one, other in combinations(stated, 2):
        between = (sample.source[first] == one) & (sample.source[second] == other)
        pairs[one, other] = _Pairs(codes[:, first[between]], codes[:, second[between]])
    excess = {lists: some.excess() for lists, some in pairs.items() if some.inexact >= FEWEST_PAIRS}

    found = []
    for (one, other), some in pairs.items():
        # Mistakes come together in any list, so the other pairs of lists show what excess is usual.
        # Lists that write a field in different forms never agree exactly, and so are no yardstick.
        peers = [lists for lists in excess if lists != (one, other) and pairs[lists].is_exact.sum() >= FEWEST_PAIRS]
        usual = [excess[lists] for lists in peers]
        ratio = excess.get((one, other), 1.0) / float(np.quantile(usual or [1], 0.5, method="lower"))
        if other in (stated[one] or ()) or one in (stated[other] or ()):
            copier = one if other in (stated[one] or ()) else other
            is_clear = True
        elif (one, other) in excess and some.show_copying(ratio, [pairs[lists] for lists in peers]):
            evidence = some.evidence_for_first()
            copier = one if evidence > 0 else other
            is_clear = abs(evidence) > SURE**2
            if stated[copier] is not None or (stated[one + other - copier] is not None and not is_clear):
                continue
        else:
            continue
        # Where hardly any pair differs, nothing says that the lists ever found anyone separately.
        share = max(1 - 1 / ratio, 0.0) if (one, other) in excess else 1.0
        found.append(Copying(copier, one + other - copier, share, is_clear))
    return found


def is_copy(groups: Groups, is_counted: np.ndarray, fields: list[str], copying: Iterable[Copying]) -> np.ndarray:
    """By record. Which of the exact pairs are the copies cannot be told, so their share is drawn by a hash."""
    chosen = np.zeros(len(is_counted), bool)
    for one in copying:
        first, second = _linked_pairs(groups, is_counted & ~chosen & np.isin(groups.source, [one.copier, one.original]))
        copy, original = (first, second) if one.copier < one.original else (second, first)
        codes = np.array([groups.code(field) for field in fields])
        exact = copy[_Pairs(codes[:, copy], codes[:, original]).is_exact]
        chosen[exact] |= mix(groups.uid[exact], np.uint64(one.original)) / 2.0**64 < one.share
    return chosen


def _linked_pairs(groups: Groups, is_counted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of records of one entity and two lists, the earlier list first."""
    rows = np.flatnonzero(is_counted & (np.bincount(groups.entity)[groups.entity] > 1))
    rows = rows[np.lexsort((groups.uid[rows], groups.source[rows], groups.entity[rows]))]
    entity = groups.entity[rows]
    source = groups.source[rows]
    pairs = []
    for apart in range(1, MOST_APART):
        at = np.flatnonzero((entity[apart:] == entity[:-apart]) & (source[apart:] != source[:-apart]))
        pairs.append([rows[at], rows[at + apart]])
    first, second = np.concatenate(pairs, axis=1)
    return first, second
