"""The study that a run on bare files would use, as text to save and edit."""

import tempfile
from typing import Any

from linkcount.options import Options
from linkcount.pipeline.core.errors import InputError, only_safe_errors


def init(lists: Any, *, workers: int | None = None, memory: str | int | None = None) -> str:
    """Return a commented study for the lists' paths, or for a dictionary from each list's name to its path or frame.

    The first stages are run in a temporary folder, for the profile of each list and the price of each blocking rule.
    """
    with only_safe_errors(), tempfile.TemporaryDirectory(prefix="linkcount-") as temporary:
        from linkcount.job import given_study, open_job
        from linkcount.pipeline.core.progress import say
        from linkcount.pipeline.core.storage import Folder
        from linkcount.pipeline.folders.sweep import swept_if_killed
        from linkcount.pipeline.records.prepared import Prepared
        from linkcount.pipeline.records.study_file import commented_study
        from linkcount.pipeline.runner.stages import STAGES

        if given_study(lists):
            raise InputError("`init` writes a study. Give it the lists' own files.")
        folder = Folder.at(temporary)
        with (
            swept_if_killed(folder, remote_tasks=False),
            open_job(lists, folder / "run", Options(workers, memory)) as job,
        ):
            obstacle = None
            try:
                for name in list(STAGES)[: list(STAGES).index("block") + 1]:
                    job.run_stage(name)
            except InputError as error:  # the remedy is often a setting, so the study is still wanted
                obstacle = str(error)
                say(f"warning: this study will not run until you mend this: {obstacle}")
            prepared = Prepared.read(job.folders["prepare"]) if "prepare" in job.folders else None
        for name, source in job.study.lists.items():
            if source.path.startswith(folder.url):  # a frame, which the user has yet to save
                source.path = f"{name}.parquet"
        return commented_study(job.study, prepared, job.summary, obstacle)
