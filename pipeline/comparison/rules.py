"""Blocking rules: their keys, and which patterns they are sure to offer."""

from collections.abc import Callable
from difflib import get_close_matches
from functools import cache

import numpy as np

from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.comparison.column import Column
from linkcount.pipeline.comparison.scheme import Scheme
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.hashing import mix

Term = tuple[int, str]  # a field, and a part of its value or "" for all of it
Rule = tuple[Term, ...]  # pairs that agree on every term; the empty rule offers all pairs


def spell(rule: Rule, scheme: Scheme) -> list[str]:
    return [f"{scheme.fields[f]}:{part}" if part else scheme.fields[f] for f, part in rule]


def all_terms(scheme: Scheme) -> list[Term]:
    return [(f, part) for f, c in enumerate(scheme.comparisons) for part in ("", *o.COMPARATORS[c.kind].parts)]


def parse(rules: list[list[str]], scheme: Scheme, aliases: dict[str, str]) -> list[Rule]:
    terms = tuple(all_terms(scheme))
    known = dict(zip(spell(terms, scheme), terms, strict=True))
    known = {alias: known[name] for alias, name in aliases.items() if name in known} | known
    for number, rule in enumerate(rules, 1):
        for name in rule:
            if name not in known:
                nearest = get_close_matches(name, known, 1)
                remedy = f"Did you mean {nearest[0]!r}?" if nearest else f"The fields are {', '.join(scheme.fields)}."
                raise InputError(
                    f"Blocking rule {number} names {name!r}, which is not a field or a part of one. {remedy}"
                )
    return [tuple(known[name] for name in rule) for rule in rules]


def key_maker(columns: list[Column]) -> Callable[[Rule], np.ndarray]:
    """Return a function that gives each record's key under a rule: a hash, or 0 if a term is missing."""
    term_key = cache(lambda f, part: columns[f].key(part))

    def keys(rule: Rule) -> np.ndarray:
        state = np.ones(len(columns[0].index), np.uint64)
        known = np.True_
        for term in rule:
            state = mix(state, term_key(*term))
            known = known & (term_key(*term) != 0)
        return (state | np.uint64(1)) * known

    return keys


def agrees(patterns: np.ndarray, term: Term, scheme: Scheme) -> np.ndarray:
    """Whether each pattern implies that its records agree on the term."""
    f, part = term
    return np.array([part in level.keeps for level in scheme.comparisons[f].levels]).take(patterns[:, 1 + f])


def offered(patterns: np.ndarray, rules: list[Rule], scheme: Scheme) -> np.ndarray:
    """Whether every pair with each pattern is offered by one of the rules."""
    by_term = {term: agrees(patterns, term, scheme) for term in {term for rule in rules for term in rule}}
    found = np.zeros(len(patterns), bool)
    for rule in rules:
        found |= np.logical_and.reduce([by_term[term] for term in rule])
    return found
