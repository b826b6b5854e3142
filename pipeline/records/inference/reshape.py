"""Make one field of a date or an address that is one column in some lists and several in others."""

from dataclasses import replace
from itertools import product

from linkcount.pipeline.core.study import Derived, ValuePart
from linkcount.pipeline.records.cleaning.split_dates import event_of
from linkcount.pipeline.records.inference.candidate import Candidate, Group
from linkcount.pipeline.records.inference.readings import calendar_of

MOST_JOINS = 20


def reshape(groups: list[Group]) -> list[Group]:
    _join_for(_find(groups, "address"), [_find(groups, "house_number"), _find(groups, "street")])
    for whole in [group for group in groups if any(column.kind == "text" for column in group.values())][:MOST_JOINS]:
        _numbered_streets(groups, whole)
    _years_from_ages(groups)
    for dates in [group for group in groups if _is(group, "date")]:
        _dates_and_years(groups, dates)
    return [group for group in groups if group]


def _is(group: Group, concept: str) -> bool:
    return any(column.concept == concept for column in group.values())


def _qualifiers(group: Group) -> frozenset[str]:
    return frozenset().union(*(column.qualifiers for column in group.values()))


def _find(groups: list[Group], concept: str, qualifiers: frozenset[str] | set[str] = frozenset()) -> Group:
    found = [group for group in groups if _is(group, concept) and _qualifiers(group) == qualifiers]
    return max(found, key=len, default={})


def _join_for(whole: Group, parts: list[Group]) -> None:
    """Give the lists that have only the parts a whole of their own."""
    if not whole:
        return
    model = whole[min(whole)]
    for name in sorted({name for part in parts for name in part} - whole.keys()):
        own = [part[name] for part in parts if name in part]
        if len(own) > 1 or own[0].concept == "street":
            headings = [column.heading for column in own]
            whole[name] = replace(model, sample=own[0].sample, heading=" + ".join(headings), recipe=headings)
            for part in parts:
                part.pop(name, None)


def _numbered_streets(groups: list[Group], whole: Group) -> None:
    """Whatever the headings, try whether a spare number and a spare text of another list make up this text."""
    spare = [(group, column) for group in groups if len(group) == 1 for column in group.values()]
    for name in sorted({column.sample.name for _, column in spare} - whole.keys()) if whole else ():
        model = whole[min(whole)]
        numbers, texts = (
            [item for item in spare if name in item[0] and item[1].kind in kinds][:3]
            for kinds in (("code", "number"), ("text",))
        )
        for number, street in product(numbers, texts):
            for order in ((number, street), (street, number)):
                joined = replace(model, sample=number[1].sample, recipe=[column.heading for _, column in order])
                if (
                    name not in whole
                    and model.mean_words > 2
                    and model.overlap(joined) > max(0.25, model.overlap(street[1]))
                ):
                    whole[name] = joined
                    number[0].clear()
                    street[0].clear()


def _years_from_ages(groups: list[Group]) -> None:
    """An age means something only beside its date, so it becomes a birth year where other lists have one."""
    ages = _find(groups, "age")
    years = _find(groups, "year", {"birth"})
    dates = _find(groups, "date", {"birth"})
    if not years and not dates:
        return
    if not years:
        groups.append(years)
    for name, age in list(ages.items()):
        events = [
            group[name]
            for group in groups
            if name in group and group[name].concept in ("date", "year") and "birth" not in _qualifiers(group)
        ]
        events = [event for event in events if event.qualifiers == {event_of(age.heading)}] or events
        if name not in years and name not in dates and len(events) == 1 and age.kind == "number":
            date = events[0].recipe
            column = (date.year or date.column) if isinstance(date, Derived) else str(date)
            recipe = Derived(date=column, age=age.heading, calendar=calendar_of(events[0]))
            years[name] = Candidate(age.sample, "birth_year", recipe, "number", "year", frozenset({"birth"}))


def _dates_and_years(groups: list[Group], dates: Group) -> None:
    """Some lists have the whole date, and others only its year, or year and month."""
    event = _qualifiers(dates)
    years = _find(groups, "year", event)
    months = _find(groups, "month", event)
    if not years or (dates.keys() <= years.keys() and (len(dates) == 1 or years.keys() <= dates.keys())):
        return
    if len(dates) > 1:
        for name in sorted(years.keys() - dates.keys()):
            year = years.pop(name)
            month = months.pop(name, None)
            recipe = (
                year.recipe
                if isinstance(year.recipe, Derived)
                else Derived(year=year.heading, month=month.heading if month else None)
            )
            dates[name] = replace(dates[min(dates)], sample=year.sample, recipe=recipe)
        years.clear()
        return
    ((name, date),) = dates.items()
    coarser: dict[ValuePart, Group] = {"year": years, "month": months}
    for part, group in coarser.items():
        if group and group[min(group)].kind == "number":
            own = Derived(column=date.heading, part=part, calendar=calendar_of(date))
            if isinstance(date.recipe, Derived) and date.recipe.year:
                own = getattr(date.recipe, part)
            group.setdefault(name, replace(group[min(group)], sample=date.sample, recipe=own))
    dates.clear()
