"""Make the same fields of a person's name in every list, however each list's columns hold it."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from linkcount.pipeline.core.study import Derived, Recipe, columns_of
from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.cleaning.headings import meaning
from linkcount.pipeline.records.cleaning.normalise import NAME_KINDS
from linkcount.pipeline.records.inference.candidate import Candidate, Group, mean
from linkcount.pipeline.records.inference.name_agreement import NameAgreement, part_of
from linkcount.pipeline.records.inference.names import KINDS, is_whole
from linkcount.pipeline.records.names.lexicon import GENERATIONS
from linkcount.pipeline.records.names.reading import PARTS

_SHARED = 0.25  # the agreement that shows a column to hold a part of a name
_MOST_TRIED = 8  # of a list's unknown columns
_OWN: frozenset[str] = frozenset()  # the qualifiers of the person's own name
_CONCEPTS = ("given_name", "family_name", "full_name")


def name_fields(groups: list[Group]) -> list[Group]:
    agreement = NameAgreement(groups)
    _recognise(groups, agreement)
    wholes = [group for group in groups if any(column.concept == "full_name" for column in group.values())]
    for whole in wholes:
        _cut_wholes(groups, whole, agreement)
    _join_seconds(_find(groups, "family_name"), _find(groups, "family_name", {"2"}))
    _join_seconds(_find(groups, "given_name"), _middle(groups, _OWN))
    _join_suffixes(groups)
    _add_further_names(groups)
    return [group for group in groups if group]


def is_revised_later(one: Candidate, other: Candidate) -> bool:
    """Whether two columns of names may agree only once all lists are read, and their names are cut and respelt."""
    if one.kind not in NAME_KINDS or one.concept != other.concept:
        return False
    return _is_cut(one.recipe) or _is_cut(other.recipe) or abs(_latin_share(one) - _latin_share(other)) > 0.5


def _is_cut(recipe: Recipe) -> bool:
    return isinstance(recipe, Derived) and (_is_cut(recipe.any[0]) if recipe.any else recipe.part in PARTS)


def _latin_share(column: Candidate) -> float:
    return mean(column.values, pc.string_is_ascii(column.values.distinct).to_numpy(zero_copy_only=False))


def _qualifiers(group: Group) -> frozenset[str]:
    return _OWN.union(*(column.qualifiers for column in group.values()))


def _find(groups: list[Group], concept: str, qualifiers: frozenset[str] | set[str] = _OWN) -> Group:
    """The group that most lists have a column in. If there is none, a new and empty one."""
    found = [group for group in groups if any(column.concept == concept for column in group.values())]
    found = [group for group in found if _qualifiers(group) == qualifiers]
    if not found:
        groups.append({})
    return max(found, key=len, default=groups[-1])


def _middle(groups: list[Group], whose: frozenset[str]) -> Group:
    return _find(groups, "given_name", whose | {"2"}) or _find(groups, "middle_name", whose)


def _recognise(groups: list[Group], agreement: NameAgreement) -> None:
    """Find a list's name, or the missing part of it, among its unknown columns by what other lists call its people."""
    homes = {concept: _find(groups, concept) for concept in _CONCEPTS}
    given, family, whole = homes.values()
    parts = {name: (given[name], family[name]) for name in sorted(given.keys() & family.keys())}
    lacking = {name for group in groups for name in group} - parts.keys() - whole.keys()
    if lacking and not parts:
        plain = {name: one for name, one in whole.items() if isinstance(one.recipe, str)}
        parts = {name: (part_of(one, "first_name"), part_of(one, "family_name")) for name, one in plain.items()}

    def shares(column: Candidate) -> np.ndarray:
        """With the given name, and with the family name."""
        return np.max([[agreement.of(column, part) for part in own] for own in parts.values()], axis=0)

    for name in sorted(lacking) if parts else ():
        spare = [group for group in groups if name in group and _may_be_name(group[name])]
        spare = sorted(spare, key=lambda group: -group[name].distinct)[:_MOST_TRIED]
        tried = sorted(((shares(group[name]), group) for group in spare), key=lambda item: -item[0].sum())
        for (of_given, of_family), group in tried:
            is_both = min(of_given, of_family) > max(_SHARED, of_given / 2, of_family / 2)
            concept = "full_name" if is_both else "given_name" if of_given > of_family else "family_name"
            if max(of_given, of_family) > _SHARED and name not in homes[concept] and name not in whole:
                homes[concept][name] = replace(group.pop(name), kind=KINDS[concept], concept=concept, qualifiers=_OWN)


def _may_be_name(column: Candidate) -> bool:
    is_unknown = column.kind == "text" and column.concept is None
    may_be_whole = column.concept in ("given_name", "family_name") and not column.qualifiers
    return (is_unknown or may_be_whole) and isinstance(column.recipe, str) and all(map(str.isdigit, column.qualifiers))


def _cut_wholes(groups: list[Group], whole: Group, agreement: NameAgreement) -> None:
    """Whole names are cut only where other records show how: by columns of parts, or by commas."""
    whose = _qualifiers(whole)
    given = _find(groups, "given_name", whose)
    family = _find(groups, "family_name", whose)
    in_parts = sorted(given.keys() & family.keys())
    lacking = [name for name in sorted(whole) if name not in in_parts and isinstance(whole[name].recipe, str)]
    if whose & {"alias", "maiden"} or not lacking:
        return
    if not (in_parts or any(_has_commas(whole[name]) for name in lacking)):
        return
    father = {} if whose else _fathers_in(groups, [whole[name] for name in lacking], agreement)
    for name in lacking:
        is_chain = bool(father) and name not in father
        given[name] = _like(given, part_of(whole[name], "first_name" if is_chain else "given_name"))
        family[name] = _like(family, part_of(whole[name], "family_name"))
        if is_chain:
            father[name] = _like(father, part_of(whole[name], "middle_name"))
    whole.clear()
    for first, second in ((given, _middle(groups, whose)), (family, _find(groups, "family_name", whose | {"2"}))):
        for name in in_parts:
            _join(first, second, name)


def _like(group: Group, column: Candidate) -> Candidate:
    model = group[min(group)] if group else column
    return replace(model, sample=column.sample, recipe=column.recipe)


def _has_commas(column: Candidate) -> bool:
    written = column.sample.columns[str(column.recipe)]
    return mean(written, text.matches(written.distinct, r"\pL ?[,，،] ?\pL")) > 0.5


def _fathers_in(groups: list[Group], wholes: list[Candidate], agreement: NameAgreement) -> Group:
    """The columns of fathers' names, if the whole names are chains that hold them too."""
    father = _find(groups, "given_name", {"father"})
    middles = [part_of(whole, "middle_name") for whole in wholes if whole.sample.name not in father]
    is_held = any(agreement.of(middle, column) > _SHARED for middle in middles for column in father.values())
    return father if is_held else {}


def _join(first: Group, second: Group, name: str) -> None:
    if name in first and name in second and not isinstance(first[name].recipe, Derived):
        recipe = [*columns_of(first[name].recipe), *columns_of(second.pop(name).recipe)]
        first[name] = replace(first[name], recipe=recipe)


def _join_seconds(first: Group, second: Group) -> None:
    """Two surnames, or a first and a middle name, in one column here and in two there."""
    single = [column.mean_words for name, column in first.items() if name not in second]
    both = {name: column.mean_words for name, column in first.items() if name in second}
    if single and both and np.mean(single) > np.mean(list(both.values())) + 0.25:
        for name in both:
            _join(first, second, name)


def _join_suffixes(groups: list[Group]) -> None:
    """Jr and Sr count as a part of the name, wherever a list keeps them."""
    suffix = _find(groups, "suffix")
    for name, column in list(suffix.items()):
        if mean(column.values, text.among(column.values.distinct, GENERATIONS)) > 0.5:
            for concept in ("family_name", "full_name"):
                _join(_find(groups, concept), suffix, name)


def _add_further_names(groups: list[Group]) -> None:
    given, family, whole = (_find(groups, concept) for concept in _CONCEPTS)
    for group in groups:
        for name, column in [item for item in group.items() if _is_further_name(item[1])]:
            if name not in given or name not in family:
                homes = [(whole, column)] if name in whole else []
            elif is_whole(column):
                homes = [(given, part_of(column, "given_name")), (family, part_of(column, "family_name"))]
            else:
                homes = [(family if _is_further_family_name(column) else given, column)]
            for home, further in homes:
                main = home[name].recipe
                members = main.any if isinstance(main, Derived) and main.any else [main]
                home[name] = replace(home[name], recipe=Derived(any=[*members, further.recipe]))
                group.pop(name, None)


def _is_further_name(column: Candidate) -> bool:
    words = {word for word in column.qualifiers if not word.isdigit()}
    is_worded = column.kind in (*NAME_KINDS, "text", "category") and column.concept in (None, *KINDS)
    is_named = (
        "alias" in words or meaning(column.heading).concept in (*KINDS, "name") or not meaning(column.heading).rest
    )
    return bool(words) and words <= {"alias", "maiden"} and is_worded and is_named and isinstance(column.recipe, str)


def _is_further_family_name(column: Candidate) -> bool:
    heading = meaning(column.heading)
    is_kunya = "alias" in column.qualifiers - heading.qualifiers
    is_former = heading.concept != "given_name" and "maiden" in column.qualifiers
    return not is_kunya and (heading.concept == "family_name" or is_former)
