"""The CPU time, peak memory and output size of the report and the exports, for finished runs.

python tests/benchmarks/report_and_export.py RUN...
"""

import importlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import load_study
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.folders.run_folder import read_summary, stage_folders
from linkcount.startup import tune_process

MOST_FOR_EXCEL = 200_000  # records; more would only take longer


def time_report(run, out):
    """In a fresh process that has loaded what the earlier stages load, so that the report's own imports count."""
    tune_process()
    for module in ("linkcount.pipeline.runner.cluster", "linkcount.pipeline.stages.prepare"):
        importlib.import_module(module)
    folder, target = Folder.at(run), Folder.at(out)
    work = Work(load_study(f"{run}/study.toml"), target, target, stage_folders(folder), summary=read_summary(folder))
    start = time.process_time()
    importlib.import_module("linkcount.pipeline.stages.report").run(work)
    print(f"  report: {time.process_time() - start:.2f} CPU s, {sum(target.sizes().values()) / 1e3:.0f} kB")


def time_export(run, out, file_format):
    command = [Path(sys.executable).with_name("linkcount"), "export", run, "--out", out, "--format", file_format]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, f"the export of {run} failed"
    print(f"  {file_format}: {usage.ru_utime + usage.ru_stime:.1f} CPU s, peak {usage.ru_maxrss / 1e3:.0f} MB")


def measure(run):
    records = sum(read_summary(Folder.at(run))["records"].values())
    print(f"{records:,} records", flush=True)
    with tempfile.TemporaryDirectory() as out:
        subprocess.run([sys.executable, __file__, "--report", run, out], check=True)
        for file_format in ("csv", "xlsx")[: 1 + (records <= MOST_FOR_EXCEL)]:
            time_export(run, out, file_format)


if __name__ == "__main__":
    if sys.argv[1] == "--report":
        time_report(*sys.argv[2:])
    else:
        for run in sys.argv[1:]:
            measure(run)
