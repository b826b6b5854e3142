"""Formulas such as `a*b + c`. Every list has its own term, and a term brings in all those that it contains."""

import difflib
import re
from collections.abc import Sequence
from itertools import combinations, product

from linkcount.pipeline.core.errors import InputError

MOST_TERMS = 2000


def parse_formula(formula: str, lists: Sequence[str], models: Sequence[str] = ()) -> list[int]:
    """The interactions, as sets of lists. `*` and `:` cross, `.` is every list, and `(a + b + c)^2` is all pairs.

    `models` are the other names that the user may have meant.
    """
    names = "|".join(re.escape(name) for name in sorted(lists, key=len, reverse=True))
    tokens = re.findall(rf"`[^`]*`|(?:{names})(?=\s*(?:[+*:()^]|$))|[+*:()^]|[^\s+*:()^]+", formula.lstrip("~ "))
    tokens.reverse()

    def refuse(problem: str) -> InputError:
        return InputError(
            f"The model {formula!r} {problem}. Give one of {', '.join(models)}, "
            f"or a formula such as a*b + c over the lists {', '.join(lists)}."
        )

    def take(*wanted: str) -> bool:
        return bool(tokens and tokens[-1] in wanted and tokens.pop())

    def cross(left: set[int], right: set[int]) -> set[int]:
        if len(terms := {a | b for a, b in product(left, right)}) > MOST_TERMS:
            raise refuse(f"has more than {MOST_TERMS:,} terms")
        return terms

    def total() -> set[int]:
        terms = crossed()
        while take("+"):
            terms |= crossed()
        return terms

    def crossed() -> set[int]:
        terms = power()
        while take("*", ":"):
            terms = cross(terms, power())
        return terms

    def power() -> set[int]:
        terms = base = atom()
        if take("^"):
            if not tokens or not tokens[-1].isdecimal():
                raise refuse("needs a whole number after ^")
            for _ in range(min(int(tokens.pop()), len(lists)) - 1):
                terms = cross(terms, base)
        return terms

    def atom() -> set[int]:
        if not tokens:
            raise refuse("ends too early")
        if take("("):
            terms = total()
            if not take(")"):
                raise refuse("lacks a closing bracket")
            return terms
        name = tokens.pop().strip("`")
        if name in lists:
            return {1 << lists.index(name)}
        if name == ".":
            return {1 << i for i in range(len(lists))}
        known = {other.casefold(): other for other in [*models, *lists]}
        near = difflib.get_close_matches(name.casefold(), known, 1)
        raise refuse(
            f"is unknown: there is no model or list {name!r}" + (f" (did you mean {known[near[0]]!r}?)" if near else "")
        )

    if formula.count("(") > 50:
        raise refuse("has too many brackets")
    named = total()
    if tokens:
        raise refuse(f"has a stray {tokens[-1]!r}")
    if 2 ** len(lists) - 1 in named and len(lists) > 1:
        raise InputError(f"The model {formula!r} ties all the lists together, which no table can estimate.")
    interactions: set[int] = set()
    for term in named:
        members = [1 << i for i in range(len(lists)) if term >> i & 1]
        if len(interactions) + 2 ** len(members) > MOST_TERMS:
            raise refuse(f"has more than {MOST_TERMS:,} terms")
        interactions |= {sum(part) for size in range(2, len(members) + 1) for part in combinations(members, size)}
    return sorted(interactions)
