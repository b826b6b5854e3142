"""`import linkcount` offers what the manual names, and loads none of it."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import linkcount

ROOT = Path(__file__).resolve().parents[2]


def test_every_name_in_the_manual_is_offered():
    text = "".join(page.read_text(encoding="utf-8") for page in [*ROOT.glob("docs/*.md"), *ROOT.glob("*.md")])
    named = set(re.findall(r"`linkcount\.(\w+)", text)) - {"pipeline"}
    assert len(named) > 15
    assert named <= set(linkcount.__all__)
    for name in linkcount.__all__:
        assert name == "limits" or callable(getattr(linkcount, name))


def test_type_checkers_see_the_same_names():
    tree = ast.parse(Path(linkcount.__file__).read_text(encoding="utf-8"))
    typed = {node.asname for node in ast.walk(tree) if isinstance(node, ast.alias) and node.asname}
    assert typed == set(linkcount.__all__)


def test_importing_it_loads_nothing_else():
    script = "import sys; before = set(sys.modules); import linkcount; print(*set(sys.modules) - before)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert {name for name in loaded if name.partition(".")[0] not in sys.stdlib_module_names} == {"linkcount"}
