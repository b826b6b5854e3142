"""The block stage's tasks: pack each part, price each bucket, and take the records out of the blocks over the cap."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, reduce

import numpy as np
import pyarrow as pa

from linkcount.pipeline.blocking.blocks import ROWS, read_rows, write_rows
from linkcount.pipeline.blocking.followers import is_set_aside
from linkcount.pipeline.blocking.price import KeyCounter, Price, bucket_of
from linkcount.pipeline.blocking.routes import Route
from linkcount.pipeline.comparison.encode import pack_rows, read_columns, read_frequencies
from linkcount.pipeline.comparison.rules import Rule, key_maker
from linkcount.pipeline.comparison.scheme import Scheme
from linkcount.pipeline.core import shuffle
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.records.prepared import Part

_SKIPPED = pa.schema({"rule": pa.int32(), "key": pa.uint64()})


@dataclass(frozen=True)
class Packer:
    stages: dict[str, Folder]
    folder: Folder
    scratch: Folder
    scheme: Scheme
    rules: list[Rule]
    routes: list[Route]
    starts: list[int]
    buckets: int

    def pack(self, item: tuple[int, Part]) -> int:
        """Returns the bytes of its packed rows."""
        number, part = item
        scheme = self.scheme
        frequencies = read_frequencies(self.stages["pilot"], self.scheme)
        columns = read_columns(self.stages["prepare"].read_table(part.file), scheme, frequencies)
        rows = pack_rows(columns, np.full(part.rows, scheme.lists.index(part.source)), scheme, frequencies)
        position = np.arange(*self.starts[number : number + 2], dtype=np.min_scalar_type(self.starts[-1]))
        keys_of_all = key_maker(columns)
        is_compared = ~is_set_aside(self.stages["pilot"], number, part.rows)
        make_keys = cache(lambda rule: keys_of_all(rule) * is_compared)
        keys = {f"key{r}": make_keys(rule) for r, rule in enumerate(self.rules)}
        buckets = {f"bucket{n}": bucket_of(make_keys(route.terms), self.buckets) for n, route in enumerate(self.routes)}
        table = pa.table({"position": position, "row": rows.cast(pa.binary()), **keys, **buckets})
        write_rows(self.folder, number, table, self.buckets)
        for n, route in enumerate(self.routes[1:], 1):
            own = table.select(route.own_keys)
            shuffle.send(self._keys(n), number, own.schema, shuffle.split(own, buckets[f"bucket{n}"], self.buckets))
        return rows.nbytes

    def price(self, cap: int | None, bucket: int) -> list[Price]:
        """By rule. Each part is told which of its keys are over the cap."""
        fair_share = int(np.diff(self.starts).max()) // self.buckets
        counters = [KeyCounter(crowded=2 * fair_share) for _ in self.rules]
        for rule, _, keys in self._received(bucket):
            counters[rule].add(keys)
        prices, skipped = zip(*(Price.of(*counter.block_sizes(), cap) for counter in counters), strict=True)
        if any(map(len, skipped)):
            told: list[list[pa.RecordBatch]] = [[] for _ in self.starts[1:]]
            for rule, part, keys in self._received(bucket):
                held = np.intersect1d(keys, skipped[rule])
                told[part].append(pa.record_batch([np.full(len(held), rule, np.int32), held], _SKIPPED))
            shuffle.send(self.scratch / "skipped", bucket, _SKIPPED, map(pa.concat_batches, told))
        return list(prices)

    def skip(self, senders: list[str], part: int) -> None:
        """With no key under a rule that skipped its block, a pair is still open to the later rules."""
        skipped = shuffle.receive(self.scratch / "skipped", senders, part)
        rows = read_rows(self.folder, part)
        rule = skipped["rule"].to_numpy()
        key = skipped["key"].to_numpy()
        columns = dict(zip(rows.column_names, rows.columns, strict=True))
        for n, route in enumerate(self.routes):
            for r in route.rules:
                keys = columns[f"key{r}"].to_numpy()
                columns[f"key{r}"] = keys * ~np.isin(keys, key[rule == r])
            has_key = reduce(np.bitwise_or, (columns[name] for name in route.own_keys)) != 0
            columns[f"bucket{n}"] = np.where(has_key, columns[f"bucket{n}"].to_numpy(), -1)
        write_rows(self.folder, part, pa.table(columns), self.buckets)

    def _keys(self, route: int) -> Folder:
        return self.scratch / f"keys{route}" if route else self.folder / ROWS

    def _received(self, bucket: int) -> Iterator[tuple[int, int, np.ndarray]]:
        """Each rule, part, and that part's keys in the bucket."""
        for n, route in enumerate(self.routes):
            for part, batch in enumerate(shuffle.stream(self._keys(n), len(self.starts) - 1, bucket, route.own_keys)):
                yield from ((rule, part, batch[f"key{rule}"].to_numpy()) for rule in route.rules)
