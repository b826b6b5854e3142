"""Which code is running. Saved stages and remote workers are checked against it."""

import hashlib
import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path

LIBRARIES = ("dask", "distributed", "numba", "numpy", "pyarrow", "scipy")
TESTED = {"numba": "0.68", "prefect": "3.10"}  # the releases whose private parts we use; pyproject.toml has them too


def is_tested(library: str) -> bool:
    """Whether a library's private parts are as we know them. If not, the caller keeps to its public ones."""
    return version(library).startswith(f"{TESTED[library]}.")


@cache
def code_version() -> str:
    """A hash of the stages' source and data files."""
    root = Path(__file__).parents[1]
    digest = hashlib.sha256()
    for path in sorted(root.rglob("*")):
        if "__pycache__" not in path.parts and path.is_file():
            digest.update(path.relative_to(root).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()[:12]


def versions() -> dict[str, str]:
    python = ".".join(platform.python_version_tuple()[:2])
    return {"linkcount": f"{version('linkcount')}+{code_version()}", "python": python} | {
        name: version(name) for name in LIBRARIES
    }
