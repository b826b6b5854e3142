"""Bring a field that is written in several scripts to one.

A word in another script is romanised. A word in Latin letters has many spellings, so it becomes the romanised form of
the word in the other script, among those in the lists, that it most likely spells.
"""

import heapq
import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import pyarrow as pa

from linkcount.pipeline.records.names.alphabets import (
    is_syllabic,
    letters_of,
    omits_vowels,
    romanised,
    script_of,
    spellings,
)
from linkcount.pipeline.records.names.lexicon import PREPARED_GENERATIONS

# Costs are minus the log of a chance, roughly.
_UNUSUAL = 0.7
_SLIGHT = 0.2  # a doubled letter, or a short vowel that the script does not write
_UNLIKELY = 2.5
_LONGEST_SPELLING = 6
_LONGEST_WORD = 30
_MOST_BALANCED = 5_000  # of the commonest Latin words
_UNEVEN = 0.1  # how much commoner a name may be in one script than in the other, beyond chance
_MUCH = 0.2  # of the words; see `Speller.learn`
_VOWELS = "aeiou"
_ARTICLE = re.compile(r"^ال(?=\w{3})")


@dataclass
class Speller:
    weights: dict[str, float]  # of each word in another script
    drops_vowels: bool = False  # from a Latin word that spells none of them
    joins_syllables: bool = False
    _chosen: dict[str, tuple[float, str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._word_of = {"".join(letters_of(word)): word for word in sorted(self.weights, key=self.weights.__getitem__)}
        self._starts = {word[:end] for word in self._word_of for end in range(1, len(word) + 1)}
        self._letters: dict[str, list[tuple[str, float]]] = defaultdict(list)
        for letter in sorted({letter for word in self.weights for letter in letters_of(word)}):
            for rank, latin in enumerate(spellings(letter)):
                self._letters[latin].append((letter, _UNUSUAL * (rank > 0)))
        self._has_article = any(script_of(word[0]) == "ARABIC" for word in self.weights)

    @staticmethod
    def learn(written: Counter[str]) -> "Speller":
        """From the number of times that each word occurs."""
        counts: Counter[str] = Counter()
        for word, count in sorted(written.items()):
            counts[_ARTICLE.sub("", word)] += count
        native = {word: float(count) for word, count in counts.items() if not word.isascii()}
        total = counts.total()
        speller = Speller(
            native,
            drops_vowels=sum(count for word, count in native.items() if omits_vowels(word)) > _MUCH * total,
            joins_syllables=sum(count for word, count in native.items() if is_syllabic(word)) > _MUCH * total / 4,
        )
        latin = [(word, count) for word, count in counts.most_common() if word.isascii() and len(word) > 1]
        speller._balance(latin[:_MOST_BALANCED], (total - sum(native.values())) / max(sum(native.values()), 1))
        return speller

    def _balance(self, latin: list[tuple[str, int]], ratio: float) -> None:
        """A name is about as common in one script as in the other, and `ratio` times as many words are Latin.

        So where Omar and Umar account for one Arabic word, Ammar must spell the other that it could. The commonest
        spellings choose first.
        """
        taken: Counter[str] = Counter()
        for spelling, count in latin:
            options = self._options(spelling)
            scores = {}
            for word, cost in options.items():
                due = ratio * self.weights[word]
                room = max(due - taken[word], 0) + 2 * math.sqrt(due) + _UNEVEN * due
                scores[word] = math.log(room) + 2 * math.log(min(room / count, 1)) - cost
            if scores:
                best = max(scores, key=scores.__getitem__)
                taken[best] += count
                self._chosen[spelling] = math.log(self.weights[best]) - options[best], romanised(best)

    def _options(self, latin: str) -> dict[str, float]:
        """The words that a Latin word may spell, and the cost of each."""
        limit = 1.5 + 0.35 * len(latin)
        found: dict[str, float] = {}
        seen = set()
        queue = [(0.0, "", 0)] if len(latin) <= _LONGEST_WORD else []
        if self._has_article and latin.startswith(("al", "el")) and len(latin) > 4:
            queue.append((_UNUSUAL, "", 2))
        while queue and queue[0][0] <= limit:
            cost, start, at = heapq.heappop(queue)
            if (start, at) in seen:
                continue
            seen.add((start, at))
            if at == len(latin) and start in self._word_of:
                found[self._word_of[start]] = cost
            for end in range(at, min(at + _LONGEST_SPELLING, len(latin)) + 1):
                for letter, more in self._letters.get(latin[at:end], ()):
                    if start + letter in self._starts and (end or not omits_vowels(letter)):
                        heapq.heappush(queue, (cost + more, start + letter, end))
            if start and at < len(latin):
                heapq.heappush(queue, (cost + _cost_of_unwritten(latin, at, start[-1]), start, at + 1))
        return found

    def _choose(self, word: str) -> tuple[float, str]:
        """Returns the log of a weight, and the word as it is compared."""
        if word not in self._chosen:
            if not word.isascii():
                self._chosen[word] = 0.0, romanised(_ARTICLE.sub("", word))
            elif options := self._options(word) if len(word) > 1 else None:
                score, best = max((math.log(self.weights[one]) - cost, one) for one, cost in options.items())
                self._chosen[word] = score, romanised(best)
            else:
                self._chosen[word] = -2 * _UNLIKELY, _as_abjad(word) if self.drops_vowels else word
        return self._chosen[word]

    def _respelt(self, value: str, kind: str) -> str:
        words = value.split(" ")
        suffix = [words.pop()] if len(words) > 1 and words[-1] in PREPARED_GENERATIONS else []
        if self._has_article and kind == "text":
            words = [word for word in words if word not in ("al", "el")] or words
        readings = [words]
        if self.joins_syllables and value.isascii() and len(words) == {"given_name": 2, "name": 3}.get(kind):
            readings = [[*words[:at], words[at] + words[at + 1], *words[at + 2 :]] for at in range(len(words) - 1)]
        best = max(readings, key=lambda reading: sum(self._choose(word)[0] for word in reading))
        return " ".join([*(self._choose(word)[1] for word in best), *suffix])

    def respell(self, values: pa.Array, kind: str) -> pa.Array:
        """Prepared names or texts of this kind."""
        cells = (cell.split("|") for cell in values.to_pylist())
        return pa.array(["|".join(self._respelt(value, kind) for value in cell) for cell in cells], pa.string())


def _cost_of_unwritten(latin: str, at: int, before: str) -> float:
    """Of a Latin letter that spells no letter of its own."""
    letter = latin[at]
    left = len(latin) - at - 1
    if letter not in _VOWELS:
        is_doubled = (
            letter == latin[at - 1] or latin[at : at + 2] == latin[at - 2 : at] or latin[at - 2 : at + 1] == "shh"
        )
        return _SLIGHT if is_doubled else math.inf
    if script_of(before) == "INDIC":
        return _SLIGHT * (letter != "a") + _UNUSUAL * (letter not in "ao") * 2 if before >= "क" else math.inf
    if not omits_vowels(before):
        return _UNUSUAL if letter == latin[at - 1] else math.inf
    if not left or (latin[at - 1] in _VOWELS and before not in "عءע"):  # a last vowel and a long one are written
        return _UNLIKELY
    return _UNUSUAL if left == 1 and letter in "ou" else _SLIGHT


_AS_ABJAD = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"^[ae]l(?=\w{4})", ""),
        (r"ee|ei|ai|ay|ey|y|i(?=.[ae]?h?$|$)", "I"),
        (r"oo|ou|w|[ou](?=.?$)", "U"),
        (r"^[aeiou]|aa|a(?=[^h]$)", "A"),
        (r"[ae]h?$", "h"),
        (r"[aeiou]", ""),
        (r"(.)\1", r"\1"),
    )
]


def _as_abjad(latin: str) -> str:
    """Keep only the vowels that Arabic would probably write."""
    if len(latin) < 3 or not latin.isalpha():
        return latin
    for pattern, replacement in _AS_ABJAD:
        latin = pattern.sub(replacement, latin)
    return latin.lower()
