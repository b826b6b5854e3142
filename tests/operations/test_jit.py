"""The kernels' cache never serves old code, and recovers from damage."""

import importlib
import sys
import tomllib
from pathlib import Path

import numba
import pytest

from linkcount.pipeline.core import jit, kernel_source
from linkcount.pipeline.core.version import TESTED

FILES = {
    "caller": """
from linkcount.pipeline.core.jit import kernel
from helper import OFFSET, Pair, scale

@kernel
def total(pair):
    return scale(pair.first) + OFFSET + {own}
""",
    "helper": """
from collections import namedtuple
from linkcount.pipeline.core.jit import inline
from constants import FIELDS, OFFSET

Pair = namedtuple("Pair", FIELDS)

@inline
def scale(x):
    return {factor} * x
""",
    "constants": "OFFSET, FIELDS = {offset}, '{fields}'",
}


@pytest.fixture
def call(tmp_path, monkeypatch):
    """Write the three modules, load them afresh, and return the kernel's answer and whether it was compiled."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")

    def load_and_call(factor=2, offset=1, own=0, fields="first second"):
        for name, text in FILES.items():
            (tmp_path / f"{name}.py").write_text(text.format(factor=factor, offset=offset, own=own, fields=fields))
        kernel_source.file_hash.cache_clear()
        importlib.invalidate_caches()
        try:
            caller = importlib.import_module("caller")
            return caller.total(caller.Pair(first=10, second=0)), not caller.total.stats.cache_hits
        finally:
            for name in FILES:
                sys.modules.pop(name, None)

    return load_and_call


def test_the_cache_follows_kernels_constants_and_tuples_in_other_files(call):
    assert call() == (21, True)
    assert call() == (21, False)
    assert call(factor=3) == (31, True)
    assert call(offset=5) == (25, True)
    assert call(fields="second first") == (21, True)


def test_a_failed_write_does_not_bring_back_the_old_kernel(call, monkeypatch):
    def full_disk(*_):
        raise OSError

    call()
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", full_disk)
        assert call(own=100) == (121, True)
    assert call(own=100) == (121, True)


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda content: content[:900] + bytes(512) + content[1412:]], ids=["empty", "a hole"]
)
def test_a_damaged_cache_heals(call, tmp_path, damage):
    call()
    [file] = tmp_path.rglob("*.nbc")
    file.write_bytes(damage(file.read_bytes()))
    assert call() == (21, True)
    assert call() == (21, False)


def test_kernels_run_where_no_cache_can_be_written(call, tmp_path, monkeypatch):
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # a file in the folder's place stops root too
    monkeypatch.setenv("XDG_CACHE_HOME", str(blocked))
    assert call() == call() == (21, True)


def test_an_untested_numba_gets_its_own_cache_which_an_upgrade_renews(call, tmp_path, monkeypatch):
    for name, value in {"PRIVATE_PARTS_FIT": False, "NO_C_ENTRY": {}, "NO_ENTRY_NOR_COUNTS": {}}.items():
        monkeypatch.setattr(jit, name, value)
    assert call() == (21, True)
    assert list(tmp_path.rglob("*.nbi"))
    monkeypatch.setattr(jit, "code_version", lambda: "upgraded")
    assert call(factor=3) == (31, True)


def test_the_tested_series_are_the_ones_that_an_install_allows(tools):
    allowed = tomllib.loads((tools.root / "pyproject.toml").read_text())["project"]["dependencies"]
    for library, series in TESTED.items():
        major, minor = series.split(".")
        [bounds] = [requirement for requirement in allowed if requirement.startswith(f"{library}>={series}")]
        assert bounds.endswith(f",<{major}.{int(minor) + 1}")
    assert [requirement for requirement in allowed if ">=" not in requirement] == []
