"""Which columns hold given, family and whole names, where their headings do not say."""

from dataclasses import replace
from functools import cache
from importlib.resources import files

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from linkcount.pipeline.core.study import Derived, Kind
from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.cleaning.headings import heading_key, meaning
from linkcount.pipeline.records.inference.candidate import Candidate, mean
from linkcount.pipeline.records.names.tidy import KUNYA, SYLLABLE

KINDS: dict[str, Kind] = {
    "given_name": "given_name",
    "middle_name": "given_name",
    "family_name": "family_name",
    "full_name": "name",
}
TELLING = 0.25  # the share of rows with a known name that sets a column of names apart from other words


def settle_names(columns: list[Candidate]) -> list[Candidate]:
    columns = _with_lettered_parts([_as_alias(column) if _holds_kunyas(column) else column for column in columns])
    texts = [column for column in columns if column.kind == "text"]
    concepts = {column: column.concept for column in texts if column.concept in KINDS}
    sex = next((column for column in columns if column.concept == "sex"), None)

    def taken(concept: str, column: Candidate) -> bool:
        return any(role == concept and _whose(other) == _whose(column) for other, role in concepts.items())

    # `name` is whatever its neighbours leave: `nom` beside `prenom`, `nombre` beside `apellido`, or the whole.
    vague = [column for column in texts if column.concept == "name"]
    personal = [column for column in vague if not meaning(column.heading).rest or _is_personal(column, sex)]
    for column in sorted(personal, key=lambda column: -_givenness(column, sex)):
        given = taken("given_name", column)
        family = taken("family_name", column)
        alone = sum(_whose(other) == _whose(column) for other in personal) == 1
        if given and family:
            concepts[column] = "full_name" if column.mean_words > 1.7 else "middle_name"
        elif given or family:
            first = max(_givenness(other, sex) for other in concepts) if given else 0
            second = _stem(column) in map(_stem, concepts) and _givenness(column, sex) > max(0.6 * first, TELLING)
            concepts[column] = "given_name" if family or second else "family_name"
            if column.mean_words > 1.7 and is_whole(column) and any(_inside(other, column) for other in concepts):
                concepts[column] = "full_name"
        elif alone and (column.mean_words > 1.5 or _is_unspaced(column)):
            concepts[column] = "full_name"
        else:
            is_given = not alone or "father" in column.qualifiers or _givenness(column, sex) > 0
            concepts[column] = "given_name" if is_given else "family_name"

    worded = [column for column in columns if column.kind in ("text", "category") and column.concept is None]
    unnamed = [
        column for column in worded if column.distinct >= min(20, column.filled / 2) and _long_share(column) > 0.5
    ]
    if not any(not _whose(column) for column in concepts):
        concepts |= _from_values(unnamed, sex)
    elif "full_name" not in concepts.values():  # one of the two has a heading that we know
        found = _from_values(unnamed, sex).items()
        concepts |= {column: role for column, role in found if role != "full_name" and not taken(role, column)}
    return [
        _named(column, concepts.get(column)) if column in concepts or column in vague else column for column in columns
    ]


def _holds_kunyas(column: Candidate) -> bool:
    """Arabic has one word for a family name and for a kunya, so only the values can tell."""
    is_worded = column.kind in ("text", "category")
    return is_worded and mean(column.values, text.matches(column.values.distinct, f"^{KUNYA} ")) > 0.6


def _as_alias(column: Candidate) -> Candidate:
    return replace(column, concept=None, qualifiers=frozenset({"alias"}))


def _with_lettered_parts(columns: list[Candidate]) -> list[Candidate]:
    """Headings that differ only in `first` and `last` name one person. The fullest such pair is the record's own."""
    by_key = {heading_key(column.heading): column for column in columns if column.kind == "text"}
    pairs = [(one, by_key.get(key.replace("first", "last"))) for key, one in by_key.items() if "first" in key]
    unknown = [(one, other) for one, other in pairs if other and one.concept is None and other.concept is None]
    has_own = any(column.concept in (*KINDS, "name") and not column.qualifiers for column in columns)
    found = {}
    for rank, (given, family) in enumerate(sorted(unknown, key=lambda pair: -pair[1].filled)):
        if _known(given, "given") + _known(family, "family") > TELLING / 2:
            whose = frozenset({"other"} if rank or has_own else ())
            found[given] = replace(given, concept="given_name", qualifiers=given.qualifiers or whose)
            found[family] = replace(family, concept="family_name", qualifiers=family.qualifiers or whose)
    return [found.get(column, column) for column in columns]


def _named(column: Candidate, concept: str | None) -> Candidate:
    if concept == "middle_name" and _long_share(column, 2) < 0.005:
        return replace(column, kind="category", concept=concept)
    qualifiers = (
        column.qualifiers
        if column.concept in KINDS or ("2" in column.qualifiers and _has_first(column))
        else _whose(column)
    )
    return replace(column, kind=KINDS.get(concept or "", "text"), concept=concept, qualifiers=qualifiers)


def _long_share(column: Candidate, letters: int = 3) -> float:
    return mean(column.values, text.matches(column.values.distinct, rf"[^\d ]{{{letters}}}|[\p{{Han}}\p{{Hangul}}]"))


def _is_unspaced(column: Candidate) -> bool:
    """Whole Chinese and Korean names have no space, and many have three syllables."""
    return mean(column.values, text.matches(column.values.distinct, f"^{SYLLABLE}{{3,}}$")) > TELLING


def _has_first(column: Candidate) -> bool:
    """Whether `fname_2` is the second of its kind, unlike `pername2`, which is the family name."""
    return any(meaning(heading).concept == "family_name" for heading in column.sample.columns)


def _whose(column: Candidate) -> frozenset[str]:
    return frozenset(word for word in column.qualifiers if not word.isdigit())


def _stem(column: Candidate) -> str:
    return column.heading.rstrip("0123456789")


def _from_values(columns: list[Candidate], sex: Candidate | None) -> dict[Candidate, str]:
    found: dict[Candidate, str] = {}
    short = [column for column in columns if column.mean_words < 2.5 and not is_whole(column)]
    given = max(short, key=lambda column: _givenness(column, sex), default=None)
    if given and _givenness(given, sex) > TELLING / 2:
        found[given] = "given_name"
    others = [column for column in short if column not in found]
    family = max(others, key=lambda column: (_known(column, "family") + 0.05) * column.distinct**0.5, default=None)
    if family and (_known(family, "family") > TELLING or (found and 2 * family.distinct > given.distinct)):  # type: ignore[union-attr]
        found[family] = "family_name"
    if len(found) < 2 and (
        whole := next((one for one in columns if is_whole(one) or _is_whole_by_sex(one, sex)), None)
    ):
        return {whole: "full_name"}
    return found


def _givenness(column: Candidate, sex: Candidate | None) -> float:
    """Above zero for given names: they are known as such, and in any language they tell a person's sex."""
    return _known(column, "given") - 0.4 * _known(column, "family") + (_tells(column, sex) if sex else 0)


def _tells(column: Candidate, sex: Candidate) -> float:
    """How much oftener than by chance two rows with one value have one sex, as a share of the most possible.

    Each value votes once, and only common ones do, so that the records of one person cannot decide it.
    """
    both = (column.hashes != 0) & (sex.hashes != 0)
    commonest = sex.hashes[both] == sex.histogram[0][np.argmax(sex.histogram[1])]
    _, value, rows = np.unique(column.hashes[both], return_inverse=True, return_counts=True)
    common = rows >= max(8, np.sort(rows)[-30:][:1].sum())
    if common.sum() < 5 or not 0.05 < commonest.mean() < 0.95:
        return 0.0
    share = (np.bincount(value, commonest) / rows)[common]
    rows = rows[common]
    return float(1 - np.mean(share * (1 - share) * rows / (rows - 1)) / (commonest.mean() * (1 - commonest.mean())))


def _is_personal(column: Candidate, sex: Candidate | None) -> bool:
    known = max(_known(column, "given"), _known(column, "given", last=True), _known(column, "family") / 2)
    return known > TELLING or _is_whole_by_sex(column, sex)


def _is_whole_by_sex(column: Candidate, sex: Candidate | None) -> bool:
    """In any language, whole names seldom repeat, and one of their ends tells the sex."""
    if not sex or not 1.7 < column.mean_words < 7 or 2 * column.distinct < column.filled:
        return False
    ends = (Derived(column=column.heading, part=part) for part in ("first_word", "last_word"))
    return any(_tells(replace(column, recipe=recipe), sex) > 2 * TELLING for recipe in ends)


def is_whole(column: Candidate) -> bool:
    first = _known(column, "given")
    last = _known(column, "given", last=True)
    return (
        column.mean_words > 1.7 and max(first, last) > TELLING and abs(first - last) > 0.1 and not _holds_kunyas(column)
    )


def _inside(part: Candidate, whole: Candidate) -> bool:
    pairs = list(zip(part.rows[:200].to_pylist(), whole.rows[:200].to_pylist(), strict=True))
    return part is not whole and 2 * sum(bool(one) and one in other for one, other in pairs) > len(pairs)


def _known(column: Candidate, role: str, last: bool = False) -> float:
    """Return the share of rows whose first, or last, word is a well-known name."""
    words = text.substitute(column.values.distinct, (r".* " if last else r" .*", ""))
    return mean(column.values, pc.is_in(words, _common_names(role)).to_numpy(zero_copy_only=False))


@cache
def _common_names(role: str) -> pa.Array:
    """Those of the United States, which has people from everywhere."""
    folder = files("linkcount.pipeline.records") / "us_names_1990"
    tables = {"given": {"female.csv": 3_000, "male.csv": 1_200}, "family": {"surnames.csv": 30_000}}[role]
    names = [
        pyarrow.csv.read_csv(str(folder / file))["name"][:count].combine_chunks() for file, count in tables.items()
    ]
    return text.words(pa.concat_arrays(names))
