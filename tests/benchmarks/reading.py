"""CPU seconds of the prepare stage in each format, beside pandas reading the same file and lower-casing its text.

python tests/benchmarks/reading.py LIST.parquet [ROWS]
"""

import sys
import tempfile
import time
from functools import partial

import pandas as pd

from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.records.inference import infer_study
from linkcount.pipeline.stages import prepare as preparation

EXCEL_ROWS = 50_000
read_csv = partial(pd.read_csv, dtype=str)
FORMS = {
    "list.parquet": (lambda frame, path: frame.to_parquet(path), pd.read_parquet),
    "list.csv": (lambda frame, path: frame.to_csv(path, index=False), read_csv),
    "list.csv.gz": (
        lambda frame, path: frame.to_csv(path, index=False, compression={"method": "gzip", "compresslevel": 1}),
        read_csv,
    ),
    "no-ids.csv": (lambda frame, path: frame.drop(columns="rec_id").to_csv(path, index=False), read_csv),
    "list.jsonl": (
        lambda frame, path: frame.to_json(path, orient="records", lines=True),
        partial(pd.read_json, lines=True, dtype=False),
    ),
    "list.xlsx": (
        lambda frame, path: frame.to_excel(path, index=False),
        partial(pd.read_excel, dtype=str, engine="calamine"),
    ),
}


def timed(action, *arguments):
    start = time.process_time()
    result = action(*arguments)
    return time.process_time() - start, result


def with_pandas(read, path):
    return read(path).apply(lambda column: column.astype("str").str.strip().str.lower())


def measure(frame, name, folder):
    save, read = FORMS[name]
    path = f"{folder}/{name}"
    save(frame, path)
    inferring, study = timed(infer_study, [path])
    preparing, _ = timed(preparation.run, Work(study, Folder(f"{path}.parts"), Folder(f"{path}.scratch"), {}))
    return inferring, preparing, timed(with_pandas, read, path)[0]


def main(path, rows=1_000_000):
    whole = pd.read_parquet(path)[: int(rows)]
    print("| File | Records | Inference | Prepare | pandas | Prepare / pandas |\n|---|---|---|---|---|---|")
    for name in FORMS:
        frame = whole[:EXCEL_ROWS] if name.endswith("xlsx") else whole
        with tempfile.TemporaryDirectory() as warm_up, tempfile.TemporaryDirectory() as folder:
            measure(frame[:1_000], name, warm_up)
            inferring, preparing, peer = measure(frame, name, folder)
        print(
            f"| `{name}` | {len(frame):,} | {inferring:.2f} | {preparing:.2f} | {peer:.2f} | {preparing / peer:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
