"""Wall time, peak memory and F1 of whole commands on the output of make_lists.py, beside Splink in the same run.

    python tests/benchmarks/speed.py ../shared --data DIR [--splink-python PYTHON] [--cases CASE...]

Inputs stay in DIR for the next time. The compile cache and Prefect's history are warmed first, on a small input.
"""

import argparse
import json
import shutil
import tempfile
import time
import tomllib
from functools import partial
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import tomli_w
from measure import LINKCOUNT, heading, make_lists, measure, row, score

from linkcount.pipeline.blocking import compare as compare
from linkcount.pipeline.blocking import scan_kernel
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import load_study
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.folders.run_folder import stage_folders
from linkcount.pipeline.results.evaluate.scores import evaluate

PLACEHOLDER = {"first_name": "John", "last_name": "Doe", "birth_date": "1900-01-01"}


class Bench:
    def __init__(self, options, scratch):
        self.options, self.out, self.scratch = options, scratch / "run", scratch

    def lists(self, records):
        return make_lists(
            self.options.shared, self.options.data, round(records * self.options.scale), self.options.seed
        )

    def run(self, study, *flags):
        """Always into an empty folder, so that no stage is reused."""
        shutil.rmtree(self.out, ignore_errors=True)
        return measure(LINKCOUNT, "run", study, "--out", self.out, *flags)

    def summary(self):
        return json.loads((self.out / "summary.json").read_text())

    def report(self, lists, command, measured, remark=""):
        f1 = score(self.options.shared, self.out, lists / "truth.parquet")["f1"]
        records = pq.read_metadata(lists / "truth.parquet").num_rows
        row(f"{records:,}", command, f"{measured.seconds:.1f} s", f"{measured.peak / 1e9:.2f} GB", f"{f1:.4f}", remark)


def beside_splink(bench, records, targets):
    lists, python, peer = bench.lists(records), bench.options.splink_python, None
    if python:
        shutil.rmtree(bench.out, ignore_errors=True)
        peer = measure(python, bench.options.shared / "tools/splink_baseline.py", lists, bench.out)
        bench.report(lists, "Splink", peer)
    for flags, target in zip(([], ["--no-prefect"]), targets, strict=True):
        ours = bench.run(lists / "study.toml", *flags)
        remark = (
            f"{peer.seconds / ours.seconds:.1f} times Splink's speed" + f" (target {target})" * bool(target)
            if peer
            else ""
        )
        bench.report(lists, f"`{' '.join(['run', *flags])}`", ours, remark)


def growth(bench):
    seconds = []
    for lists in (bench.lists(2_000_000), bench.lists(20_000_000)):
        study = tomllib.loads((lists / "study.toml").read_text())
        del study["blocking"]
        (lists / "chosen.toml").write_text(tomli_w.dumps(study))
        seconds.append((ours := bench.run(lists / "chosen.toml", "--memory", "4GB")).seconds)
        remark = f"{seconds[1] / seconds[0]:.1f} times the row above (target 12, under 5 GB)" if seconds[1:] else ""
        bench.report(lists, "`run --memory 4GB`, chosen blocking", ours, remark)


def holds_placeholder(ids):
    return pc.ends_with(ids, "0")


def placeholder(bench):
    lists = bench.lists(1_000_000)
    spoilt = shutil.copytree(lists, bench.scratch / "placeholder", dirs_exist_ok=True)
    for source in load_study(spoilt / "study.toml").lists.values():
        table = pq.read_table(source.path)
        hidden = {
            name: pc.if_else(holds_placeholder(table["rec_id"]), value, table[name])
            for name, value in PLACEHOLDER.items()
        }
        pq.write_table(pa.table({name: hidden.get(name, table[name]) for name in table.column_names}), source.path)
    truth = pq.read_table(lists / "truth.parquet")
    pq.write_table(truth.filter(holds_placeholder(truth["rec_id"])), spoilt / "holders.parquet")
    bench.report(lists, "`run`", usual := bench.run(lists / "study.toml"))
    ours = bench.run(spoilt / "study.toml")
    holders = evaluate(bench.out, spoilt / "holders.parquet")
    remark = (
        f"{ours.seconds / usual.seconds:.2f} times the row above (target 2); its {holders['records_labelled']:,} "
        f"holders form {holders['pairs_linked'] - holders['pairs_right']:,} false pairs"
    )
    bench.report(spoilt, "`run`, a tenth with a placeholder", ours, remark)


def workers(bench):
    lists, seconds = bench.lists(3_000_000), []
    for count in (1, 2):
        ours = bench.run(lists / "study.toml", "--no-prefect", "--workers", count)
        seconds.append(bench.summary()["seconds"]["compare"])
        gain = f", {seconds[0] / seconds[-1]:.2f} times as fast (target 1.7)" * (count == 2)
        bench.report(lists, f"`run --no-prefect --workers {count}`", ours, f"compare stage {seconds[-1]:.1f} s{gain}")


def kernel(bench):
    """Repeat the compare stage in this process, with a clock around each call of the fused kernel."""
    lists, scan, seconds = bench.lists(1_000_000), scan_kernel.scan, []

    def timed(*arguments):
        start = time.thread_time()
        result = scan(*arguments)
        seconds.append(time.thread_time() - start)
        return result

    ours = bench.run(lists / "study.toml", "--no-prefect")
    folders = Folder.at(bench.scratch / "compare"), Folder.at(bench.scratch / "shuffle")
    work = Work(load_study(lists / "study.toml"), *folders, stage_folders(Folder.at(bench.out)))
    compare.run(work)  # loads the kernel
    with patch.object(scan_kernel, "scan", timed):
        start = time.process_time()
        compare.run(work)
        whole = time.process_time() - start
    millions = bench.summary()["pairs_compared"] / 1e6
    remark = (
        f"{millions:.1f}M pairs: {millions / sum(seconds):.1f}M per CPU second in the kernel (target 10M), "
        f"{millions / whole:.1f}M in the whole stage"
    )
    bench.report(lists, "`run --no-prefect`", ours, remark)


CASES = {
    "100k": partial(beside_splink, records=100_000, targets=(None, 1)),
    "1M": partial(beside_splink, records=1_000_000, targets=(2, 4)),
    "3M": partial(beside_splink, records=3_000_000, targets=(8, None)),
    "20M": growth,
    "placeholder": placeholder,
    "workers": workers,
    "kernel": kernel,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path, help="the folder that holds tools/ and data/")
    parser.add_argument("--data", type=Path, required=True, help="a folder for the inputs and the runs")
    parser.add_argument("--splink-python", help="an interpreter that has Splink; without one, its rows are left out")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--seed", type=int, default=101, help="of the generated lists")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every size, to try the benchmark itself")
    options = parser.parse_args()
    small = make_lists(options.shared, options.data, 5000, options.seed)
    with tempfile.TemporaryDirectory(dir=options.data) as scratch:
        bench = Bench(options, Path(scratch))
        bench.run(small / "study.toml")
        heading("Records", "Command", "Wall time", "Peak memory", "F1", "")
        for case in options.cases:
            CASES[case](bench)


if __name__ == "__main__":
    main()
