"""What a sample of the records shows about whose fact a field is."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property
from itertools import combinations

import numpy as np
import pyarrow as pa

from linkcount.pipeline.core.study import Kind
from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.cleaning.codings import sex_coding
from linkcount.pipeline.records.cleaning.headings import meaning
from linkcount.pipeline.records.cleaning.sure_matches import Hashed, combined
from linkcount.pipeline.records.cleaning.values import Values

_IN_GROUPS = 0.03  # pairs of different people who share a field and another, for each record; twins make far fewer
_LEAST_PAIRS = 15
_OVER_CHANCE = 3
_MOSTLY = 0.6
_LEAST_ROWS = 50


class RoleEvidence:
    def __init__(self, kinds: Mapping[str, Kind], draw: Callable[[], pa.Table], total: int) -> None:
        self.kinds = kinds
        self.total = total
        self.table = cache(draw)
        self.values = cache(lambda name: Values.of(self.table()[f"field:{name}"]))
        self.hashed = cache(lambda name: Hashed.of(self.values(name)))

    def is_shared_by_groups(self, name: str, personal: str | None) -> bool:
        """Whether many people of one list, whose own names differ, agree on this and other fields beyond chance."""
        if not personal:
            return False
        own = self.hashed(personal).hashes
        mine = self.hashed(name).hashes * (own != 0)
        source = self.table()["source"].to_numpy().astype(np.uint64) + np.uint64(1)
        least = max(_IN_GROUPS * np.count_nonzero(mine) * len(mine) / self.total, _LEAST_PAIRS)
        shuffled = mine.copy()
        shuffled[mine != 0] = np.roll(mine[mine != 0], 1)  # the sample's order is random
        for others in self._companions(name, personal):
            rest = combined([source, *(self.hashed(other).hashes for other in others)])
            agreeing, one_person, by_chance = (
                _pairs(combined([rest, *columns])) for columns in ([mine], [mine, own], [shuffled])
            )
            different = agreeing - one_person
            if self.kinds[name] == "category" and different >= max(least, one_person):
                return self._kappa_in_groups(mine, rest, own) > _MOSTLY
            is_excess = different - by_chance >= max(least, one_person) and different >= _OVER_CHANCE * by_chance
            # Cousins are named after one grandfather, but a father's name is the same throughout a family.
            if is_excess and (self.kinds[name] == "date" or self._kappa_in_groups(mine, rest, own) > _MOSTLY / 2):
                return True
        return False

    def _kappa_in_groups(self, labels: np.ndarray, group: np.ndarray, own: np.ndarray) -> float:
        """How often the different people of a group have one value, beyond chance."""
        group = group * (labels != 0)
        pairs = _pairs(group) - _pairs(combined([group, own]))
        agreeing = _pairs(combined([group, labels])) - _pairs(combined([group, labels, own]))
        chance = 2 * _pairs(labels) / max(int(np.count_nonzero(labels)), 1) ** 2
        return (agreeing / max(pairs, 1) - chance) / (1 - chance)

    def _companions(self, name: str, personal: str) -> Iterator[tuple[str, ...]]:
        """Yield fields that a group may share, in twos and then alone. A number may be an age that a date implies."""
        usable = [one for one, kind in self.kinds.items() if kind != "number" and one not in (name, personal)]
        telling = sorted(usable, key=lambda one: -self.hashed(one).bits * self.hashed(one).share)[:4]
        yield from combinations(telling, 2)
        if self.kinds[name] == "date" or len(telling) == 1:
            yield from combinations(telling, 1)

    def is_beside_an_age(self, name: str) -> bool:
        """A date that an age does not follow is the date of that age, and not of the birth."""
        for age in (one for one, kind in self.kinds.items() if kind == "number" and meaning(one).concept == "age"):
            years, ages = (self._leading_numbers(one, digits) for one, digits in ((name, 4), (age, 3)))
            both = (years > 0) & (ages > 0)
            if both.sum() >= _LEAST_ROWS and np.std((years + ages)[both]) > 0.7 * np.std(ages[both]):
                return True
        return False

    def _leading_numbers(self, name: str, digits: int) -> np.ndarray:
        values = self.values(name)
        leading = text.substitute(values.distinct, (rf"^(\d{{0,{digits}}}).*", r"0\1"))
        return leading.cast(pa.int64()).to_numpy()[values.index]

    def ownness(self, name: str, rivals: list[str]) -> tuple[bool, bool, float]:
        """One's own name is not shared with brothers and sisters, tells one's sex, and is seldom blank."""
        is_shared = any(self.is_shared_by_groups(name, other) for other in rivals if other != name)
        return not is_shared, (self._tells_sex(name, name) or 0) > 0.5, round(self.hashed(name).share, 1)

    def is_anothers(self, name: str, personal: str) -> bool:
        """A middle name is of one's own sex and from the stock of the first names, unlike a parent's or spouse's."""
        if self.is_shared_by_groups(name, personal):
            return True
        if (kappa := self._tells_sex(name, personal)) is not None:
            return kappa < 0.3
        mine, theirs = (self._first_words(one) for one in (name, personal))
        is_spelt_out = np.count_nonzero(mine) >= max(_LEAST_ROWS, 0.5 * np.count_nonzero(self.hashed(name).hashes))
        return bool(is_spelt_out and np.isin(mine[mine != 0], theirs).mean() < 0.3)

    def are_blank_together(self, name: str, other: str) -> bool:
        mine, theirs = (self.hashed(one).hashes == 0 for one in (name, other))
        return bool(mine.sum() >= _LEAST_PAIRS and (mine & theirs).sum() > 0.8 * (mine | theirs).sum())

    def _first_words(self, name: str) -> np.ndarray:
        """Hashes; 0 for an initial."""
        values = self.values(name)
        return Hashed.of(values.replaced(text.substitute(values.distinct, (r"[ |].*", ""), ("^[a-z]$", "")))).hashes

    def _tells_sex(self, name: str, personal: str) -> float | None:
        """How well a name gives the record's sex, if it is read as the other records' personal names are."""
        if self._sexes is None:
            return None
        sex, is_known = self._sexes
        own = self._first_words(personal) * is_known
        mine = self._first_words(name) * is_known
        stock, at = np.unique(np.concatenate([own, mine]), return_inverse=True)
        own_at, mine_at = np.split(at, 2)
        votes = np.bincount(own_at, 2.0 * sex - 1, len(stock))[mine_at] - (2 * sex - 1) * (own == mine)
        told = (mine != 0) & (votes != 0)
        if told.sum() < _LEAST_ROWS or not 0.1 < sex[told].mean() < 0.9:
            return None
        guess = votes[told] > 0
        return float(guess[sex[told]].mean() - guess[~sex[told]].mean())

    @cached_property
    def _sexes(self) -> tuple[np.ndarray, np.ndarray] | None:
        """For each record: whether it has the commoner sex, and whether it has any."""
        for name in (name for name, kind in self.kinds.items() if kind == "category"):
            values = self.values(name)
            labels = values.tally(20)
            if labels and (meaning(name).concept == "sex" or sex_coding(labels, False)):
                commoner = max(sorted(labels), key=labels.__getitem__)
                return text.among(values.distinct, [commoner])[values.index], values.filled[values.index]
        return None


def _pairs(keys: np.ndarray) -> float:
    """Count the pairs of rows that have one key, other than 0."""
    counts = np.unique(keys[keys != 0], return_counts=True)[1].astype(float)
    return float(counts @ (counts - 1) / 2)
