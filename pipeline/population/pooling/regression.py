"""A multinomial regression of people's histories on their strata, with normal random effects.

In stratum s, the log of the expected count of history h is

    a[s] + X[h] @ shared + Z[h] @ (own[s] + the sum of effects[level] over the stratum's labels).

X holds the terms of a log-linear model. Z holds the ways in which strata may differ: in each list's rate, in all rates
together, and in heterogeneity. Conditioning on the number seen removes a[s]. Each stratum's own effects are eliminated
from the Newton equations first, so that the cost is linear in the number of strata.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

ROUNDS = 30
LONGEST_STEP = 1.5  # in log odds
# The spread of each kind of effect is estimated. Before the data it counts as this many effects of its guessed size.
PRIOR_EFFECTS = 2.0


@dataclass(frozen=True)
class Data:
    """All that the model reads of a table: its sufficient statistics. Leading axes may hold several tables."""

    seen: np.ndarray  # [strata]
    varying: np.ndarray  # [strata, columns of Z]: the sums of Z over each stratum's people
    histories: np.ndarray  # [histories]: the people with each, in all strata


@dataclass(frozen=True)
class Regression:
    """The model at some values of its parameters. Histories are all 2^lists, the empty one first."""

    data: Data
    x: np.ndarray  # [histories, terms]
    z: np.ndarray  # [histories, ways]
    counted: np.ndarray  # bool[strata, histories]: those that can occur and that the likelihood uses
    level: np.ndarray  # int[strata, variables]: the row of `effects`; its last row stands for none and stays 0
    variable: np.ndarray  # int[levels]
    shared: np.ndarray  # [terms]
    effects: np.ndarray  # [levels + 1, ways]
    own: np.ndarray  # [strata, ways]
    variance: np.ndarray  # [variables + 1, ways]: of each variable's effects, then of the strata's own

    @cached_property
    def linear(self) -> np.ndarray:
        return self.x @ self.shared + (self.own + self.effects[self.level].sum(axis=1)) @ self.z.T

    def among(self, histories: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """By stratum, the log of the total weight of some histories, and each history's share of it."""
        top = self.linear.max(axis=1, where=histories, initial=-700, keepdims=True)
        weight = np.exp(np.where(histories, self.linear - top, -np.inf))
        total = np.maximum(weight.sum(axis=1, keepdims=True), 1e-300)
        return (top + np.log(total))[:, 0], weight / total

    @cached_property
    def chance(self) -> np.ndarray:
        return self.among(self.counted)[1]

    def scores(self, data: Data) -> tuple[np.ndarray, np.ndarray]:
        """The log likelihood's gradient in the shared terms, and in each stratum's effects."""
        residual = data.histories - data.seen @ self.chance
        return residual @ self.x, data.varying - data.seen[..., None] * (self.chance @ self.z)

    def _covariance(self, other: np.ndarray) -> np.ndarray:
        """[strata, ways, columns]: the information that Z shares with the columns of `other`."""
        products = (self.z[:, :, None] * other[:, None, :]).reshape(len(other), -1)
        moment = (self.chance @ products).reshape(len(self.own), self.z.shape[1], -1)
        means = (self.chance @ self.z)[:, :, None] * (self.chance @ other)[:, None, :]
        return np.maximum(self.data.seen, 0)[:, None, None] * (moment - means)

    @cached_property
    def zz(self) -> np.ndarray:
        return self._covariance(self.z)

    @cached_property
    def zx(self) -> np.ndarray:
        return self._covariance(self.x)

    @cached_property
    def own_covariance(self) -> np.ndarray:
        """[strata, ways, ways], given all other parameters."""
        return np.linalg.inv(self.zz + np.diag(1 / self.variance[-1]))

    def by_level(self, values: np.ndarray) -> np.ndarray:
        """Add up [strata, ways, ...] to [levels * ways, ...]."""
        sums = np.zeros((len(self.effects), *values.shape[1:]))
        for level in self.level.T:
            np.add.at(sums, level, values)
        return sums[:-1].reshape(len(self.variable) * values.shape[1], *values.shape[2:])

    def by_stratum(self, effects: np.ndarray) -> np.ndarray:
        """From [levels * ways, columns] to each stratum's sum, [strata, ways, columns]."""
        rows = effects.reshape(len(self.variable), self.z.shape[1], effects.shape[1])
        padded = np.concatenate([rows, np.zeros((1, *rows.shape[1:]))])
        return sum((padded[level] for level in self.level.T), np.zeros((len(self.own), *rows.shape[1:])))

    @cached_property
    def effects_covariance(self) -> np.ndarray:
        """[levels * ways, levels * ways], given the shared terms."""
        levels, ways = self.effects.shape
        left = self.zz - self.zz @ self.own_covariance @ self.zz
        blocks = np.zeros((levels, levels, ways, ways))
        for first, second in product(self.level.T, repeat=2):
            np.add.at(blocks, (first, second), left)
        size = (levels - 1) * ways
        information = blocks[:-1, :-1].transpose(0, 2, 1, 3).reshape(size, size)
        return np.linalg.inv(information + np.diag(1 / self.variance[self.variable].ravel()))

    def respond(self, push: np.ndarray, push_effects: np.ndarray | float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """How the effects and the strata's own effects move, at fixed shared terms, under gradients.

        `push` is [strata, ways, columns], and acts on both. `push_effects` acts on the effects alone.
        """
        left = push - self.zz @ (self.own_covariance @ push)
        effects = self.effects_covariance @ (self.by_level(left) + push_effects)
        return effects, self.own_covariance @ (push - self.zz @ self.by_stratum(effects))

    def total_response(self, push: np.ndarray) -> np.ndarray:
        """[strata, ways, columns]: how the sum of each stratum's effects moves."""
        effects, own = self.respond(push)
        return self.by_stratum(effects) + own

    @cached_property
    def offset(self) -> np.ndarray:
        """[strata, ways, terms]: how far each stratum's effects fall when a shared term rises by one."""
        return self.total_response(self.zx)

    @cached_property
    def information(self) -> np.ndarray:
        """About the shared terms, with the random effects integrated out."""
        seen = np.maximum(self.data.seen, 0)
        means = self.chance @ self.x
        fixed = (self.x.T * (seen @ self.chance)) @ self.x - (means.T * seen) @ means
        return fixed - np.einsum("swt,swu->tu", self.zx, self.offset, optimize=True)

    def step(self, precision: np.ndarray) -> tuple["Regression", float]:
        """One Newton step, under a normal prior on the shared terms. Also returns its length."""
        in_shared, in_strata = self.scores(self.data)
        prior_own = -self.own / self.variance[-1]
        prior_effects = -(self.effects[:-1] / self.variance[self.variable]).ravel() - self.by_level(prior_own)
        push = (in_strata + prior_own)[:, :, None]
        effects, own = self.respond(push, prior_effects[:, None])
        score = in_shared - np.einsum("swt,sw->t", self.zx, (self.by_stratum(effects) + own)[:, :, 0])
        shared = np.linalg.solve(self.information + np.diag(precision), score - precision * self.shared)
        effects, own = self.respond(push - (self.zx @ shared)[:, :, None], prior_effects[:, None])
        moves = shared, np.pad(effects.reshape(-1, self.z.shape[1]), ((0, 1), (0, 0))), own[:, :, 0]
        length = max(np.abs(move).max() for move in moves)
        scale = LONGEST_STEP / max(length, LONGEST_STEP)
        shared, effects, own = (
            old + scale * move for old, move in zip((self.shared, self.effects, self.own), moves, strict=True)
        )
        return replace(self, shared=shared, effects=effects, own=own), length

    def learnt_variance(self, moved: "Regression", guess: np.ndarray) -> np.ndarray:
        """MacKay's update after a step: the effects' sum of squares over the number of them that the data determine."""
        doubt = np.diag(self.effects_covariance).reshape(-1, self.z.shape[1])
        squares, determined = np.zeros((2, *self.variance.shape))
        np.add.at(squares, self.variable, moved.effects[:-1] ** 2)
        np.add.at(determined, self.variable, 1 - doubt / self.variance[self.variable])
        squares[-1] = (moved.own**2).sum(axis=0)
        own_doubt = np.linalg.diagonal(self.own_covariance)
        # What the variables' effects account for is not the strata's own.
        determined[-1] = np.maximum((1 - own_doubt / self.variance[-1]).sum(axis=0) - determined[:-1].sum(axis=0), 0)
        return (squares + PRIOR_EFFECTS * guess) / (determined + PRIOR_EFFECTS)


def fitted(model: Regression, precision: np.ndarray) -> Regression:
    """The posterior mode. The variances of `model` are the guesses before the data."""
    guess = model.variance
    for round_number in range(ROUNDS):
        moved, length = model.step(precision)
        if length < 3e-3 and round_number > 3:
            break
        if length < LONGEST_STEP / 2 and round_number < ROUNDS - 3:
            moved = replace(moved, variance=model.learnt_variance(moved, guess))
        model = moved
    return moved
