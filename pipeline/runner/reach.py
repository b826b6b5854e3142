"""Check at the start that the workers of an existing cluster share the run's files with this process."""

import uuid

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.records.readers.files import find_files
from linkcount.pipeline.runner.cluster import Cluster


def check_reach(cluster: Cluster, folders: list[Folder], inputs: list[str]) -> None:
    for path in inputs:
        files = find_files(path)
        for worker, seen in cluster.on_each_worker(_files_seen, path).items():
            if seen != files:
                raise InputError(
                    f"The worker at {worker} cannot see {path}, or sees other files there. "
                    "Put it on a disk that every worker mounts at the same path, or in an object store."
                )
    for folder in folders:
        probe = folder / f"probe-{uuid.uuid4().hex}"
        probe.write_text("driver", "")
        try:
            answers = cluster.on_each_worker(_answer, probe)
            blind = [worker for worker, name in answers.items() if not (name and probe.exists(name))]
        finally:
            probe.remove()
        if blind:
            raise InputError(
                f"The worker at {blind[0]} cannot read and write {folder.url}. Choose a folder that every worker "
                "mounts at the same path as the same user, or an object store whose keys they have."
            )


def _files_seen(path: str) -> object:
    try:
        return find_files(path)
    except Exception:
        return None


def _answer(probe: Folder) -> str | None:
    name = uuid.uuid4().hex
    try:
        probe.open("driver").close()
        probe.write_text(name, "")
    except Exception:
        return None
    return name
