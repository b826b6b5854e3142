"""Headings and values only suggest which columns correspond, and how they are read. The sure matches decide."""

from itertools import combinations, product

from linkcount.pipeline.records.cleaning.headings import heading_key
from linkcount.pipeline.records.cleaning.normalise import NAME_KINDS
from linkcount.pipeline.records.inference.agreement import SureMatches
from linkcount.pipeline.records.inference.candidate import Candidate, Group, by_fill, can_meet
from linkcount.pipeline.records.inference.correspond import NUMBERED, merge, open_pairs
from linkcount.pipeline.records.inference.further_values import with_further_values
from linkcount.pipeline.records.inference.kinds import is_personal
from linkcount.pipeline.records.inference.left_out import LeftOut, leave_out
from linkcount.pipeline.records.inference.measures import RARE, Paired
from linkcount.pipeline.records.inference.name_fields import is_revised_later
from linkcount.pipeline.records.inference.readings import as_number
from linkcount.pipeline.records.inference.rereading import GAIN, best_readings, reread

# Each of these three is a share of `SureMatches.standard`.
NEXT_TO_NONE = 0.1
MUCH = 0.5
MOST = 0.75
SWAP_GAIN = 0.1  # in agreement, for which a column with the right heading gives way
FEW_UNKNOWN = 6
VARIES = "differs between the records of one person"


def verify(groups: list[Group], left_out: LeftOut) -> tuple[list[Group], SureMatches]:
    if len({name for group in groups for name in group}) == 1:
        sure = SureMatches(groups)
        reread(groups, sure)
        return _about_the_person(with_further_values(groups, sure), sure, left_out), sure
    parted: dict[tuple[str, str], Group] = {}  # by list and heading: the group that a column did not agree with
    for _ in range(3):  # what one round mends may give the next its sure matches
        before = [dict(group) for group in groups]
        sure = SureMatches(groups)
        reread(groups, sure)
        groups = _merged([part for group in groups for part in _agreeing(group, sure, parted)], sure)
        if groups == before:
            break
    groups = with_further_values(_with_better_columns(groups, sure), sure)
    return _without_strays(groups, parted, left_out), sure


def _is_hinted(one: Candidate, other: Candidate) -> bool:
    """Whether the headings say that two columns correspond."""
    key = heading_key(one.heading)
    if key == heading_key(other.heading) and not NUMBERED.fullmatch(key):
        return True
    return one.concept is not None and one.concept == other.concept


def _proof(paired: Paired, standard: float) -> float:
    """Return the agreement of two columns if it shows that they hold one fact, whatever their headings, or else 0."""
    same = paired.same
    needed = standard * (2 * NEXT_TO_NONE if same.chance < RARE else MUCH)
    if same.kappa > max(needed, 4 * same.error, NEXT_TO_NONE):
        return max(same.kappa, paired.coded)
    is_label = paired.kinds <= {"category", "text", "code", "number"} and paired.kinds != {"number"}
    needed = max(MOST * max(standard, MOST), 4 / paired.count**0.5)
    return paired.coded if is_label and paired.coded > needed else 0.0


def _disagree(one: Candidate, other: Candidate, is_hinted: bool, sure: SureMatches) -> bool:
    if is_revised_later(one, other):
        return False
    if (one.kind == "date") != (other.kind == "date"):
        return True
    paired = sure.paired(one, other)
    if not paired or paired.same.kappa > MUCH or not (standard := sure.standard(one, other)):
        return False
    if not paired.has_labels and paired.kinds <= {"text", "category"} and one.overlap(other) < NEXT_TO_NONE:
        return False  # perhaps another script or language, which these few pairs cannot show
    if not is_hinted:
        return not _proof(paired, standard) and paired.coded < MUCH * standard
    numbers = [number for column in (one, other) for number in column.remembered(as_number)]
    measured = sure.paired(*numbers) if len(numbers) == 2 else None
    return max(paired.alike, measured.alike if measured else 0) < NEXT_TO_NONE * standard


def _agreeing(group: Group, sure: SureMatches, parted: dict[tuple[str, str], Group]) -> list[Group]:
    """Part a group where its columns do not agree."""
    parts: list[Group] = []
    for column in by_fill(group):
        is_hinted = any(_is_hinted(column, other) for other in group.values() if other is not column)
        home = next((part for part in parts if not _disagree(by_fill(part)[0], column, is_hinted, sure)), None)
        if home is None:
            parts.append(home := {})
        home[column.sample.name] = column
    for one, other in combinations(group.values(), 2) if len(parts) > 1 else ():
        if _is_hinted(one, other):
            parted |= {(column.sample.name, column.heading): group for column in (one, other)}
    return parts


def _merged(groups: list[Group], sure: SureMatches) -> list[Group]:
    """Match the columns that agree in some reading, the best first."""
    group_of = {column: group for group in groups for column in group.values()}
    read: dict[tuple[Candidate, Candidate], tuple[Candidate, Candidate]] = {}

    def score(*pair: Candidate) -> float:
        found = [(0.0, pair)]
        for one, other in product(*(by_fill(group_of[column])[:2] for column in pair)):
            best = best_readings(one, other, sure)
            if can_meet(*best) and (paired := sure.paired(*best)):
                found.append((_proof(paired, sure.standard(*best)), best))
        points, read[pair[0], pair[1]] = max(found, key=lambda item: item[0])  # type: ignore[assignment]
        return points

    def adopt(one: Candidate, other: Candidate, group: Group) -> None:
        group |= {column.sample.name: column for column in read[one, other]}

    return merge(groups, open_pairs(groups), score, adopt)


def _spare(groups: list[Group], name: str, like: Candidate) -> list[Group]:
    alone = [group for group in groups if group.keys() == {name} and group[name] is not like]
    return [group for group in alone if can_meet(group[name], like)]


def _with_better_columns(groups: list[Group], sure: SureMatches) -> list[Group]:
    """Put a list's unmatched column in the place of one that agrees less well with the other lists."""
    for group in [group for group in groups if len(group) > 1]:
        for name in sorted(group):
            model = next(column for column in by_fill(group) if column is not group[name])
            for spare in _spare(groups, name, model) if model.kind not in NAME_KINDS else ():
                present = sure.paired(group[name], model)
                rival = sure.paired(spare[name], model)
                if not (present and rival and _proof(rival, 1) and 2 * rival.count > present.count):
                    continue
                margin = SWAP_GAIN if heading_key(group[name].heading) == heading_key(model.heading) else GAIN
                if _proof(rival, 1) > max(present.same.kappa, present.coded) + margin:
                    group[name], spare[name] = spare[name], group[name]
    return groups


def _without_strays(groups: list[Group], parted: dict[tuple[str, str], Group], left_out: LeftOut) -> list[Group]:
    """Settle the columns that found no partner after they were parted from their namesakes."""
    for stray in (group for group in groups if len(group) == 1):
        (column,) = stray.values()
        former = parted.get((column.sample.name, column.heading))
        if not former:
            continue
        if column.kind not in NAME_KINDS:
            leave_out(left_out, VARIES, [stray.pop(column.sample.name)])
            continue
        # Names in two scripts or forms are seldom exactly the same, and the comparison of names allows for that.
        headings = {(one.sample.name, one.heading) for one in former.values()}
        for home in groups:
            if column.sample.name not in home and any((name, one.heading) in headings for name, one in home.items()):
                home[column.sample.name] = stray.pop(column.sample.name)
                break
    return [group for group in groups if group]


def _about_the_person(groups: list[Group], sure: SureMatches, left_out: LeftOut) -> list[Group]:
    """No second list shows which columns are about the person. Among many unknown ones, each must show it itself."""
    columns = [column for group in groups for column in group.values()]
    unknown = [column for column in columns if not is_personal(column)]
    if len(unknown) <= FEW_UNKNOWN or not any(column.kind in NAME_KINDS for column in columns):
        return groups
    scores = {column: sure.agreement(column, column) for column in unknown}
    varying = [one for one, score in scores.items() if score is not None and score < MUCH * sure.standard(one, one)]
    leave_out(left_out, VARIES, varying)
    return [{column.sample.name: column} for column in columns if column not in varying]
