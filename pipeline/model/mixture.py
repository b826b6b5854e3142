"""The fitted Fellegi-Sunter model: a mixture of classes over agreement patterns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.comparison.scheme import Comparison, Scheme
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.model import mixture_kernel

NON_MATCH, MATCH = range(2)  # the two sides
_STORED = {"p": "p", "list_factor": "tilt", "pairs": "pairs", "mixing": "lean"}  # their keys in model.npz
Parents = list[list[int]]  # for each field, up to two fields that its level depends on


@dataclass(frozen=True)
class Structure:
    """Which classes there are, and which fields depend on which. Class 0 is the random pairs."""

    scheme: Scheme
    classes: list[str]
    first_match: int  # the classes from here on are matches
    parents: tuple[Parents, Parents]  # by side

    def side(self, side: int) -> slice:
        return slice(self.first_match, None) if side == MATCH else slice(0, self.first_match)

    def parent(self, side: int, f: int) -> Comparison | None:
        """A field's first parent."""
        return next((self.scheme.comparisons[parent] for parent in self.parents[side][f]), None)

    def shape(self, side: int, f: int) -> tuple[int, int, int]:
        """A field's table is [level of its first parent, grade of its second parent, its own level]."""
        parents = self.parents[side][f]
        comparisons = self.scheme.comparisons
        first = len(comparisons[parents[0]].levels) if parents else 1
        return first, o.GRADES if len(parents) > 1 else 1, len(comparisons[f].levels)

    @cached_property
    def _starts(self) -> list[int]:
        fields = range(len(self.scheme.comparisons))
        return np.cumsum([0, *(np.prod(self.shape(side, f)) for side in (NON_MATCH, MATCH) for f in fields)]).tolist()

    @property
    def cells(self) -> int:
        return self._starts[-1]

    @property
    def first_match_cell(self) -> int:
        return self._starts[len(self.scheme.comparisons)]

    @cached_property
    def match_contexts(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each context of the matches starts among their cells, and how many levels it has."""
        shapes = [self.shape(MATCH, f) for f in range(len(self.scheme.comparisons))]
        lengths = np.concatenate([np.full(first * second, levels) for first, second, levels in shapes])
        return lengths.cumsum() - lengths, lengths

    def table(self, by_cell: np.ndarray, side: int, f: int) -> np.ndarray:
        """A view of one field's rows of an array that has a row for each cell."""
        at = side * len(self.scheme.comparisons) + f
        return by_cell[self._starts[at] : self._starts[at + 1]].reshape(*self.shape(side, f), *by_cell.shape[1:])

    @cached_property
    def lookup(self) -> tuple[np.ndarray, np.ndarray]:
        """The `parents` and `offsets` of the kernels' weights."""
        comparisons = self.scheme.comparisons
        parents = np.zeros((2, len(comparisons), 2), np.int32)
        offsets = np.zeros((2, len(comparisons), 2, max(len(c.levels) for c in comparisons)), np.int32)
        for side, f in np.ndindex(2, len(comparisons)):
            own = self.parents[side][f]
            first, second, levels = self.shape(side, f)
            parents[side, f] = np.array([*own, f, f][:2]) + 1
            offsets[side, f, 0] = self._starts[side * len(comparisons) + f]
            offsets[side, f, 0, :first] += np.arange(first) * second * levels
            if len(own) > 1:
                grades = comparisons[own[1]].grades
                offsets[side, f, 1, : len(grades)] = grades * levels
        return parents, offsets

    @cached_property
    def order(self) -> np.ndarray:
        """The fields of each side, parents first."""

        def depth(parents: Parents, f: int) -> int:
            depths = [0] * len(parents)
            for _ in parents:
                depths = [max((depths[parent] + 1 for parent in own), default=0) for own in parents]
            return depths[f]

        return np.array(
            [np.argsort([depth(side, f) for f in range(len(side))], kind="stable") for side in self.parents]
        )


@dataclass(frozen=True)
class Model:
    structure: Structure
    p: np.ndarray  # [cell, class]: the probability of a level in its context, given that the field is not missing
    list_factor: np.ndarray  # [cell, list pair]: a factor on the probability of the random pairs, or of the matches
    pairs: np.ndarray  # [list pair, class]: how many pairs are expected in it
    mixing: np.ndarray  # see `Weights`; careless records have more blanks

    @staticmethod
    def plain(structure: Structure, p: np.ndarray, pairs: np.ndarray) -> "Model":
        """A model in which neither the lists nor the blanks change what a class looks like."""
        list_factor = np.ones((structure.cells, len(pairs)))
        mixing = np.ones(len(structure.scheme.fields) + len(pairs))
        return Model(structure, p, list_factor, pairs, mixing)

    @property
    def matches(self) -> np.ndarray:
        """The expected number of matches in each pair of lists, seen or not."""
        return self.pairs[:, self.structure.side(MATCH)].sum(axis=1)

    def p_by_lists(self) -> np.ndarray:
        """[list pair, cell, class]. In each class of matches and each context, the factors keep the sum of `p`."""
        structure = self.structure
        matches = structure.side(MATCH)
        factor = self.list_factor.T
        p = np.tile(self.p, (len(factor), 1, 1))
        p[..., 0] *= factor
        cells = slice(structure.first_match_cell, None)
        starts, lengths = structure.match_contexts
        pooled = self.p[cells, matches].copy()
        pooled[starts] = 0  # the level "missing"
        tilted = pooled * factor[:, cells, None]
        kept_sum = np.add.reduceat(pooled, starts) / np.add.reduceat(tilted, starts, axis=1)
        p[:, cells, matches] = np.where(pooled > 0, tilted * np.repeat(kept_sum, lengths, axis=1), p[:, cells, matches])
        return p

    def __getstate__(self) -> dict[str, Any]:
        """The weights are far larger than the model that they follow from."""
        return {name: value for name, value in vars(self).items() if name != "weights"}

    @cached_property
    def weights(self) -> mixture_kernel.Weights:
        first = self.structure.first_match
        others = self.pairs[:, :first] + 1e-9
        matches = self.pairs[:, first:] + 1e-9
        mix = np.hstack([side / side.sum(axis=1, keepdims=True) for side in (others, matches)])
        prior = np.log(matches.sum(axis=1) / others.sum(axis=1))
        is_match = np.arange(self.structure.cells) >= self.structure.first_match_cell
        scale = np.where(is_match, self.p[:, first:].max(axis=1), self.p[:, :first].max(axis=1))
        return mixture_kernel.Weights(
            *self.structure.lookup,
            classes=np.array([0, first, len(self.structure.classes)]),
            p=self.p_by_lists() / scale[:, None],
            log_scale=np.log(scale),
            mix=mix,
            mixing=self.mixing,
            log_prior=np.where(self.structure.scheme.can_match, prior, -np.inf),
        )

    def classify(self, patterns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each pattern's weight (its natural log likelihood ratio) and its probability of each class."""
        return mixture_kernel.classify(self.weights, patterns)[:2]

    def expect(self, patterns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each pattern's probability of each class, and its log likelihood given its lists and its blanks."""
        weight, posterior, as_non_match = mixture_kernel.classify(self.weights, patterns)
        log_prior = self.weights.log_prior[patterns[:, 0]]
        return posterior, as_non_match + np.logaddexp(0, weight + log_prior) - np.logaddexp(0, log_prior)

    def log_odds(self, patterns: np.ndarray) -> np.ndarray:
        return self.classify(patterns)[0] + self.weights.log_prior[patterns[:, 0]]

    def match_probability(self, patterns: np.ndarray) -> np.ndarray:
        return self.classify(patterns)[1][:, self.structure.side(MATCH)].sum(axis=1)

    def draw(self, blanks: np.ndarray, classes: np.ndarray, chance: np.ndarray) -> np.ndarray:
        """See `mixture_kernel.draw`."""
        p = self.p_by_lists()
        for side, f in np.ndindex(self.structure.order.shape):  # in Winkler's fit, blank takes a share of `p`
            present = self.structure.table(p.swapaxes(0, 1), side, f)[:, :, 1:]
            present /= present.sum(axis=2, keepdims=True)
        return mixture_kernel.draw(self.weights, p, self.structure.order, blanks, classes, chance * (1 - 1e-9))

    def write(self, folder: Folder) -> None:
        described = {name: getattr(self.structure, name) for name in ("classes", "first_match", "parents")}
        folder.write_json("scheme.json", self.structure.scheme.model_dump())
        folder.write_json("model.json", described)
        folder.write_arrays("model.npz", {key: getattr(self, name) for name, key in _STORED.items()})

    @staticmethod
    def read(folder: Folder) -> "Model":
        structure = Structure(Scheme.read(folder), **folder.read_json("model.json"))
        arrays = folder.read_arrays("model.npz")
        return Model(structure, **{name: arrays[key] for name, key in _STORED.items()})
