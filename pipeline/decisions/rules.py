"""The study's rules that always or never join two records, as codes that each record carries."""

import numpy as np
import pyarrow as pa

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.hashing import mix
from linkcount.pipeline.core.settings import Linkage, Never
from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.cleaning.numbers import whole_numbers
from linkcount.pipeline.records.cleaning.values import Values


def _values(records: pa.Table, name: str) -> Values:
    for column in (f"field:{name}", f"rule:{name}"):
        if column in records.column_names:
            return Values.of(records[column])
    raise InputError(f"A rule names {name!r}, which is compared as a part of one date. Make that date one field.")


def equal_keys(records: pa.Table, columns: list[str]) -> np.ndarray:
    """Equal for records that agree on all the columns, and 0 where one is blank."""
    keys = np.zeros(len(records), np.uint64)
    is_filled = np.ones(len(records), bool)
    for name in columns:
        values = _values(records, name)
        keys = mix(keys, text.hashes(values.distinct, "rule")[values.index])
        is_filled &= values.filled[values.index]
    return keys * is_filled


def _dates(records: pa.Table, name: str, latest: bool) -> np.ndarray:
    """The first or the last day that each date may mean, as YYYYMMDD; 0 if its year is unknown."""
    values = _values(records, name)
    dates = whole_numbers(values.distinct).astype(np.int64)
    has_month = dates % 10_000 >= 100
    dates = np.where(has_month, dates, dates - dates % 100) * (dates >= 10_000)
    if latest:
        dates += (dates > 0) * np.where(has_month, 99 * (dates % 100 == 0), 9999)
    return dates[values.index].astype(np.uint64)


def never_columns(records: pa.Table, linkage: Linkage) -> dict[str, np.ndarray]:
    """Two codes of each record for each rule, which `forbids` sets against each other."""
    columns: dict[str, np.ndarray] = {}
    for number, rule in enumerate(linkage.never or ()):
        if rule.differ:
            first = second = equal_keys(records, [rule.differ])
        else:
            first = _dates(records, str(rule.date), latest=False)
            second = _dates(records, str(rule.after), latest=True)
        columns |= {f"never:{number}:first": first, f"never:{number}:second": second}
    return columns


def forbids(rule: Never, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Whether one record's first code and another's second break the rule. A blank breaks none."""
    return (first != 0) & (second != 0) & (first != second if rule.differ else first > second)
