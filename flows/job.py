"""Everything that a run holds while it lasts: its study, its folder and its cluster."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from linkcount.options import Options
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.progress import say
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import Study, load_study
from linkcount.pipeline.decisions.ledger import with_decisions
from linkcount.pipeline.folders.run_folder import STAGES_FOLDER, claimed, read_summary
from linkcount.pipeline.records.readers.files import find_files
from linkcount.pipeline.runner.cluster import open_cluster
from linkcount.pipeline.runner.publish import replace_outputs
from linkcount.pipeline.runner.reach import check_reach
from linkcount.pipeline.runner.stages import Job
from linkcount.pipeline.stages.estimate import options_of


@contextmanager
def open_job(source: Any, out: Folder, options: Options) -> Iterator[Job]:
    """Check the request, claim the folder and start the cluster."""
    options.check()
    study = given_study(source)
    if not study:
        find_lists(source)  # a mistyped path must not leave a folder behind
    previous = Folder.at(options.previous) if options.previous else None
    if previous and previous != out:
        read_summary(previous)
    with (
        claimed(out, Folder.at(options.scratch) if options.scratch else None) as (scratch, lock),
        open_cluster(options.workers, options.memory, options.scheduler, options.dashboard) as cluster,
    ):
        replace_outputs(out)
        if previous == out:
            read_summary(out)
        study = study or _infer_study(source, out / "inputs")
        options_of(study)  # a mistyped model must not wait for the linkage
        study = with_decisions(study, out, previous)
        inputs = [entry.path for entry in study.lists.values()] + ([f"{previous.url}/summary.json"] if previous else [])
        if options.scheduler:
            check_reach(cluster, [out / STAGES_FOLDER, scratch], inputs)
        if cluster.dashboard:
            say(f"Dask dashboard: {cluster.dashboard}")
        yield Job(study, out, scratch, cluster, lock, options.seed, previous, donors=[previous] if previous else [])


def given_study(source: Any) -> Study | None:
    """Return the study that `source` is or names, or None if it is bare lists."""
    if isinstance(source, Study):
        return source
    paths = _paths(source)
    if not any(path.lower().endswith(".toml") for path in paths):
        return None
    if len(paths) > 1:
        raise InputError("Give one study file, or the lists' files, but not both.")
    return load_study(paths[0])


def find_lists(source: Any) -> None:
    """Raises InputError unless each list's path, in a study or bare, names some file."""
    study = given_study(source)
    for path in [entry.path for entry in study.lists.values()] if study else _paths(source):
        find_files(Folder.at(path).url)


def _paths(source: Any) -> list[str]:
    items = source if isinstance(source, Sequence) and not isinstance(source, str) else [source]
    return [os.fspath(item) for item in items if isinstance(item, str | os.PathLike)]


def _infer_study(source: Any, inputs: Folder) -> Study:
    from linkcount.pipeline.records.inference import infer_study

    if not isinstance(source, Mapping | list | tuple):
        source = _paths(source) or {"records": source}
    study = infer_study(source, inputs)
    for note in study.notes:
        say(note)
    return study
