"""Columns of every Arrow type as the text that a person would read."""

import json
import re
import uuid
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.records.readers.value_text import decimals, each, floats, times

_PADDED_TEXT = r"^[^\x00-\x08\x0e-\x1f]+\x00+$"
_CONTROL_BYTES = re.compile(rb"[\x00-\x08\x0e-\x1f]")


def flattened(table: pa.Table) -> pa.Table:
    """Make several columns of a nested one, named like `name.first`."""
    while any(types.is_struct(column.type) for column in table.columns):
        table = table.flatten()
    return table


def renamed(table: pa.Table, names: list[str]) -> pa.Table:
    """Give new names to the flattened columns."""
    return flattened(table).rename_columns(names)


def as_text(
    table: pa.Table, origin: object = "The table", encoding: str | None = None, as_hex: Collection[str] = ()
) -> pa.Table:
    """Write every column as text. Bytes that are not text in `encoding` are refused, but in the columns `as_hex`."""
    table = as_text_or_bytes(table, origin)
    for at, name in enumerate(table.column_names):
        if table.field(at).type == pa.binary():
            try:
                table = table.set_column(at, name, _decoded(table.column(at), encoding or "utf-8", name in as_hex))
            except (UnicodeError, LookupError):
                raise InputError(
                    f"{origin}: column {name!r} holds bytes that are not {encoding or 'UTF-8'} text. Set `encoding` "
                    'for this list in the study, such as "cp1252"; or save the column as text, or leave it out.'
                ) from None
    return table


def as_text_or_bytes(table: pa.Table, origin: object) -> pa.Table:
    """Write every column as text, but leave as bytes one that is not plainly UTF-8."""
    table = flattened(table)
    columns = []
    for field, column in zip(table.schema, table.columns, strict=True):
        try:
            chunks = [_written(chunk, field) for chunk in column.chunks or [pa.nulls(0)]]
        except (pa.ArrowNotImplementedError, pa.ArrowInvalid, pa.ArrowTypeError):
            raise InputError(
                f"{origin}: column {field.name!r} has the type {str(field.type).partition('<')[0]}, or values of it, "
                "that cannot be read as text. Save the column as text, or remove it."
            ) from None
        if len({chunk.type for chunk in chunks}) > 1:
            chunks = [chunk.cast(pa.binary()) for chunk in chunks]
        columns.append(pa.chunked_array(chunks))
    return pa.table(columns, names=table.column_names)


def _written(values: pa.Array, field: pa.Field) -> pa.Array:
    """Return text, a dictionary of text, or bytes."""
    kind = values.type
    if _extension(field) == "pandas.period":
        return _periods(values, field)
    if isinstance(kind, pa.BaseExtensionType):
        if kind.extension_name == "arrow.uuid":
            return each(values.storage, lambda raw: str(uuid.UUID(bytes=raw)))
        return _plain(values.storage.cast(pa.bool_()) if kind.extension_name == "arrow.bool8" else values.storage)
    if types.is_dictionary(kind):
        labels = _plain(values.dictionary)
        if labels.type == pa.binary() or labels.null_count:
            return _plain(labels.take(values.indices))  # the bytes may be in a label that no row uses
        return pa.DictionaryArray.from_arrays(values.indices.cast(pa.int32()), labels, safe=False)
    if types.is_run_end_encoded(kind):
        return _plain(pc.run_end_decode(values))
    if types.is_nested(kind):
        return _joined(values)
    if types.is_floating(kind):
        return floats(values)
    if types.is_decimal(kind):
        return decimals(values)
    if types.is_temporal(kind):
        return times(values)
    if types.is_integer(kind) or types.is_boolean(kind) or types.is_null(kind):
        return values.cast(pa.string())
    return _checked(values)


def _plain(values: pa.Array) -> pa.Array:
    written = _written(values, pa.field("", values.type))
    return written.cast(pa.string()) if types.is_dictionary(written.type) else written


def _checked(values: pa.Array) -> pa.Array:
    """Parquet's reader does not check that what a file calls text is UTF-8."""
    raw = values.cast(pa.binary())
    if types.is_fixed_size_binary(values.type):
        raw = pc.if_else(pc.match_substring_regex(raw, _PADDED_TEXT), pc.replace_substring(raw, b"\0", b""), raw)
    if "binary" in str(values.type) and pc.any(pc.match_substring_regex(raw, _CONTROL_BYTES.pattern)).as_py():
        return raw
    try:
        return raw.cast(pa.string())
    except pa.ArrowInvalid:
        return raw


def _decoded(values: pa.ChunkedArray, encoding: str, as_hex: bool) -> pa.Array:
    def decode(raw: bytes) -> str:
        try:
            decoded = raw.decode(encoding)
            if _CONTROL_BYTES.search(decoded.encode()):
                raise UnicodeError
        except UnicodeError:
            if as_hex:
                return raw.hex()
            raise
        return decoded

    return each(values.combine_chunks(), decode)


def _extension(field: pa.Field) -> str:
    """An extension that no library has registered is known only by the field's metadata."""
    unregistered = (field.metadata or {}).get(b"ARROW:extension:name", b"")
    return getattr(field.type, "extension_name", unregistered.decode())


def _periods(values: pa.Array, field: pa.Field) -> pa.Array:
    import pandas as pd

    frequency = getattr(field.type, "freq", None) or json.loads(field.metadata[b"ARROW:extension:metadata"])["freq"]
    return each(getattr(values, "storage", values), lambda count: str(pd.Period(ordinal=count, freq=frequency)))


def _joined(values: pa.Array) -> pa.Array:
    """Write the items of a list, map or record one space apart."""
    kind = values.type
    if types.is_union(kind):
        raise pa.ArrowNotImplementedError
    if types.is_struct(kind):
        members = [_plain(member).cast(pa.binary()) for member in values.flatten()]
        items = pa.concat_arrays([pa.array([], pa.binary()), *members])
        rows = np.tile(np.arange(len(values)), len(members))
    else:
        if types.is_map(kind):
            values = values.cast(pa.list_(pa.struct([kind.key_field, kind.item_field])))
        items = _plain(values.flatten()).cast(pa.binary())
        rows = np.repeat(np.arange(len(values)), pc.list_value_length(values).fill_null(0).to_numpy())
    order = np.argsort(rows, kind="stable")
    order = order[pc.binary_length(items).fill_null(0).to_numpy()[order] > 0]
    starts = np.searchsorted(rows[order], np.arange(len(values) + 1)).astype(np.int32)
    joined = pc.binary_join(pa.ListArray.from_arrays(starts, items.take(order)), b" ")
    return _checked(pc.if_else(values.is_valid(), joined, None))
