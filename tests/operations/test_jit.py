import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

CALLER = """
from pipeline.jit import kernel
from helper import OFFSET, scale

@kernel
def total(x):
    return scale(x) + OFFSET

print(total(10))
"""
HELPER = """
from pipeline.jit import inline
from constants import OFFSET

@inline
def scale(x):
    return {} * x
"""


def call(folder, factor, offset, **settings):
    (folder / "caller.py").write_text(CALLER)
    (folder / "helper.py").write_text(HELPER.format(factor))
    (folder / "constants.py").write_text(f"OFFSET = {offset}")
    command = [sys.executable, "-B", "caller.py"]
    result = subprocess.run(command, cwd=folder, env=os.environ | settings, capture_output=True, text=True, check=True)
    return int(result.stdout), "Compiling" in result.stderr


def test_the_cache_follows_kernels_and_constants_in_other_files(tmp_path):
    assert call(tmp_path, 2, 1) == (21, True)
    assert call(tmp_path, 2, 1) == (21, False)
    assert call(tmp_path, 3, 1) == (31, True)
    assert call(tmp_path, 3, 5) == (35, True)


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # a file in the folder's place stops root too
    nowhere = {"NUMBA_CACHE_DIR": f"{blocked}/numba", "XDG_CACHE_HOME": f"{blocked}/cache", "HOME": str(blocked)}
    assert call(tmp_path, 2, 1, **nowhere) == (21, True)
    assert not list(tmp_path.rglob("*.nbi"))
