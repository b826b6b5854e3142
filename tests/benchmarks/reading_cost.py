"""CPU seconds and peak memory to read lists that are awkward for their size.

python tests/benchmarks/reading_cost.py [SCALE]
"""

import gzip
import io
import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import xlsxwriter

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import make_study
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.stages import prepare


def people(count):
    return pa.table({"id": range(count), "name": [f"name {at % 5_000}" for at in range(count)]})


def row_groups(folder, scale):
    pq.write_table(people(100_000 * scale), folder / "groups.parquet", row_group_size=10)
    return "groups.parquet"


def stray_cell(folder, scale):
    with xlsxwriter.Workbook(folder / "stray.xlsx") as book:
        sheet = book.add_worksheet()
        for column, (name, cells) in enumerate(people(1_500 * scale).to_pydict().items()):
            sheet.write_column(0, column, [name, *cells])
        sheet.write(1_048_575, 78 * scale - 1, "x")
    return "stray.xlsx"


def blank_lines(folder, scale):
    pyarrow.csv.write_csv(people(1_000), top := io.BytesIO())
    (folder / "blank.csv.gz").write_bytes(gzip.compress(top.getvalue()) + gzip.compress(b"\n" * 10**7) * 90 * scale)
    return "blank.csv.gz"


def small_files(folder, scale):
    (folder / "small").mkdir()
    for at, batch in enumerate(people(100_000 * scale).to_batches(40)):
        pyarrow.csv.write_csv(batch, folder / f"small/{at}.csv")
    return "small"


def measure(folder, name):
    study = make_study({"lists": {"a": {"path": name, "id": "id"}}, "fields": {"name": "name"}}, folder)
    out = Folder.at(folder) / "out"
    start = time.process_time()
    try:
        prepare.run(Work(study, out / name, out / "scratch", {}, task_bytes=2**28))
        outcome = "read"
    except InputError:
        outcome = "refused"
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"{name:<16} {outcome:<8} {time.process_time() - start:5.1f} s {peak:5} MB", flush=True)


if __name__ == "__main__":
    for make in (row_groups, stray_cell, blank_lines, small_files):
        with tempfile.TemporaryDirectory() as folder:
            name = make(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 1)
            process = multiprocessing.get_context("spawn").Process(target=measure, args=(folder, name))
            process.start()
            process.join()
