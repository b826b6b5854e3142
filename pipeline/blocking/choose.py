"""Choose the rules that offer the most matches within a budget of pairs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np

from linkcount.pipeline.blocking.price import block_sizes, pairs_in
from linkcount.pipeline.comparison.counts import Counts
from linkcount.pipeline.comparison.rules import Rule, Term, agrees, all_terms
from linkcount.pipeline.model.draws import PatternSampler, match_classes
from linkcount.pipeline.model.mixture import Model

_LEAST_BUDGET = 40e6  # pairs; a second or two of work
_DRAWS = 20_000
_MOST_RULES = 12
_MOST_TERMS = 4
_MOST_CANDIDATE_TERMS = 20
_RULE_COST = 6  # shuffling the records for one more rule costs as much as this many pairs a record
_LEAST_GAIN = 1e-4  # the share of the matches that a rule must add
_COST_WEIGHTS = (0.3, 0.03, 0.003)  # the recall that spending the whole budget must buy; the best result is kept
_DATE_PARTS = ("year", "month", "day")


@dataclass(frozen=True)
class _Candidates:
    rules: list[Rule]
    finds: np.ndarray  # [rule, kind of match]: 1 where the rule offers it
    worth: np.ndarray  # [kind of match]; sums to 1
    prices: np.ndarray  # guesses, each replaced by a count of keys when its rule is about to be bought
    price: Callable[[Rule], float]

    def choose(self, budget: float, overhead: float, cost_weight: float) -> tuple[float, list[Rule]]:
        """Buy greedily. Return the recall, less a little for each rule, and the rules."""
        left = self.worth.copy()
        pairs_left = budget
        chosen_rules: list[Rule] = []
        gain = self.finds @ left
        while len(chosen_rules) < _MOST_RULES:
            value = gain / (1 + cost_weight * (self.prices + overhead) / budget / max(left.sum(), 1e-3))
            value[(self.prices > pairs_left) | (gain < _LEAST_GAIN * (1 + 20 * self.prices / budget))] = 0
            best = int(value.argmax())
            if value[best] == 0:
                break
            guessed = self.prices[best]
            self.prices[best] = self.price(self.rules[best])
            if guessed == self.prices[best]:
                chosen_rules.append(self.rules[best])
                pairs_left -= guessed
                left *= 1 - self.finds[best]
                gain = self.finds @ left
        needed = [rule for rule in chosen_rules if not any(set(other) < set(rule) for other in chosen_rules)]
        return 1 - left.sum() - _LEAST_GAIN * len(needed), needed


def _draw_matches(model: Model, counts: Counts, seed: int) -> tuple[dict[Term, np.ndarray], np.ndarray]:
    """Return which drawn matches agree on each term, and what finding each is worth."""
    scheme = model.structure.scheme
    random = np.random.default_rng(seed)
    patterns, pairs = PatternSampler.of(model, counts, match_classes(model.structure, _DRAWS), seed).draw(model)
    worth = (pairs + 1e-12) * (0.1 + model.match_probability(patterns))  # a match that cannot be told is worth little
    agreement = {}
    for f, part in all_terms(scheme):
        often = np.array([part in level.often_keeps for level in scheme.comparisons[f].levels])
        by_chance = often[patterns[:, 1 + f]] & (random.random(len(worth)) < 0.5)
        agreement[f, part] = agrees(patterns, (f, part), scheme) | by_chance
    return agreement, worth / worth.sum()


def _candidates(share: dict[Term, float], dearest: float, free: float) -> dict[Rule, float]:
    """The rules worth pricing, and the share of all pairs that each would offer if its terms were independent."""
    found = {}
    for size in range(1, _MOST_TERMS + 1):
        for rule in combinations(share, size):
            shares = [share[term] for term in rule]
            guess = float(np.prod(shares))
            overlaps = any(
                f == g and not (a in _DATE_PARTS and b in _DATE_PARTS) for (f, a), (g, b) in combinations(rule, 2)
            )
            if guess <= dearest and (size < 3 or guess / max(shares) > free) and not overlaps:
                found[rule] = guess
    return found


def choose_rules(
    model: Model, counts: Counts, keys: Callable[[Rule], np.ndarray], per_record: float, seed: int
) -> list[Rule]:
    """`keys` gives the keys of the sampled records."""
    scheme = model.structure.scheme
    records = sum(scheme.records)
    everyone = scheme.pairs().sum()
    budget = max(per_record * records, _LEAST_BUDGET / scheme.pair_cost)
    if everyone <= budget / 2:
        return [()]
    scale = everyone / pairs_in(len(keys(())))
    price = cache(lambda rule: float((pairs_in(block_sizes(keys(rule))[1]).sum() + 1) * scale))
    agreement, worth = _draw_matches(model, counts, seed)
    recall = {term: worth[agree].sum() for term, agree in agreement.items()}
    useful = [(f, part) for f, part in recall if not part or recall[f, part] > recall[f, ""] + 0.02]
    # A term is good if it keeps most matches and drops most pairs.
    useful.sort(key=lambda term: np.log(price((term,)) / everyone) * recall[term] ** 2 * (0.7 if term[1] else 1))
    terms = sorted(useful[:_MOST_CANDIDATE_TERMS])
    whole = tuple(term for term in terms if not term[1])
    guesses = _candidates(
        {term: price((term,)) / everyone for term in terms}, budget / everyone, 1e-3 * budget / everyone
    )
    guesses.setdefault(whole, 0.0)
    agreed = sum(agreement[term].astype(np.int64) << bit for bit, term in enumerate(terms))
    kinds, kind_of = np.unique(agreed, return_inverse=True)
    masks = np.array([sum(1 << terms.index(term) for term in rule) for rule in guesses])[:, None]
    candidates = _Candidates(
        rules=list(guesses),
        finds=(kinds & masks == masks).astype(np.float32),
        worth=np.bincount(kind_of, worth).astype(np.float32),
        prices=np.array(list(guesses.values())) * everyone,
        price=price,
    )
    _, chosen = max(candidates.choose(budget, _RULE_COST * records, cost_weight) for cost_weight in _COST_WEIGHTS)
    return chosen or [whole]
