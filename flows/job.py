"""Everything that a run holds while it lasts: its study, its folder and its cluster."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

from linkcount.options import Options
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.progress import say
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import Study, load_study
from linkcount.pipeline.decisions.carry import with_decisions
from linkcount.pipeline.folders.claim import claimed, written_by_runs
from linkcount.pipeline.folders.run_folder import FRAMES_FOLDER, FURTHER_OUTPUTS, OUTPUTS, STAGES_FOLDER, read_summary
from linkcount.pipeline.folders.sweep import open_sweeper
from linkcount.pipeline.records.frames import frame_folder, is_path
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
        open_sweeper(remote_tasks=bool(options.scheduler)) as sweeper,
        open_cluster(options.workers, options.memory, options.scheduler, options.dashboard) as cluster,
    ):
        replace_outputs(out)
        if previous == out:
            read_summary(out)
        keeps_study = study is not None and _is_edited_copy(study, out)
        replaced = [name for name in (*OUTPUTS, *FURTHER_OUTPUTS) if not (keeps_study and name == "study.toml")]
        written_by_runs(out).refuse_others(replaced)
        study = study or _infer_study(source, out)
        options_of(study)  # a mistyped model must not wait for the linkage
        study = with_decisions(study, out, previous)
        inputs = [entry.path for entry in study.lists.values()] + ([f"{previous.url}/summary.json"] if previous else [])
        if options.scheduler:
            check_reach(cluster, [out / STAGES_FOLDER, scratch], inputs)
        if cluster.dashboard:
            say(f"Dask dashboard: {cluster.dashboard}")
        donors = [previous] if previous else []
        yield Job(study, out, scratch, cluster, lock, sweeper, options.seed, previous, donors, keeps_study)


def _is_edited_copy(study: Study, out: Folder) -> bool:
    """Whether the study is the copy that an earlier run left in the folder, and may hold the user's own words."""
    written = written_by_runs(out)
    if "study.toml" in written.checksums and not written.is_unchanged("study.toml"):
        with suppress(InputError):
            return load_study((out / "study.toml").url) == study
    return False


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
        find_files(path)


def _paths(source: Any) -> list[str]:
    items = source if isinstance(source, Sequence) and not isinstance(source, str) else [source]
    return [os.fspath(item) for item in items if isinstance(item, str | os.PathLike)]


def _infer_study(source: Any, out: Folder) -> Study:
    from linkcount.pipeline.records.inference import infer_study

    if not isinstance(source, Mapping | list | tuple):
        source = _paths(source) or {"records": source}
    frames = [name for name in source if not is_path(source[name])] if isinstance(source, Mapping) else []
    places = [f"{FRAMES_FOLDER}/{frame_folder(name)}" for name in frames]
    with written_by_runs(out).replacing(places) if places else nullcontext():
        study = infer_study(source, out / FRAMES_FOLDER)
    for note in study.notes:
        say(note)
    return study
