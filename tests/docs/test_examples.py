"""Run the examples in the manual.

A fence that opens with `sh runnable` or `python runnable` is run, and one with `file=NAME` is saved under that name.
Each page runs from top to bottom in an empty folder of its own, and consecutive Python blocks are one script.
"""

import os
import re
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
INTERPRETERS = {"sh runnable": ["bash", "-euo", "pipefail", "-c"], "python runnable": [sys.executable, "-c"]}


def blocks(page):
    fences = [token for token in MarkdownIt().parse(page.read_text()) if token.type == "fence"]
    return [fence for fence in fences if re.search(r"\brunnable\b|\bfile=", fence.info)]


def page_name(page):
    return page.stem


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=page_name)
def test_examples_run(page, tmp_path):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for info, fences in groupby(blocks(page), key=lambda fence: fence.info.strip()):
        text = "".join(fence.content for fence in fences)
        if "file=" in info:
            path = tmp_path / info.partition("file=")[2]
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        else:
            command = [*INTERPRETERS[info], text]
            result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300)
            assert result.returncode == 0, f"{text}\n{result.stdout}\n{result.stderr}"


def sections(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_table_of_the_papers_names_files_that_exist():
    rows = [line.split("|") for line in (ROOT / "docs/papers.md").read_text().splitlines() if line.startswith("| §")]
    named = [
        ROOT / top / name
        for row in rows
        for top, cell in (("pipeline", row[3]), ("tests", row[4]))
        for name in re.findall("`(.+?)`", cell)
    ]
    assert len(named) > 30
    assert [path for path in named if not path.exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_links_lead_to_files_and_sections(page):
    inline = [child for token in MarkdownIt().parse(page.read_text()) for child in token.children or []]
    targets = [token.attrs.get("href") or token.attrs.get("src") for token in inline]
    places = [target.partition("#")[::2] for target in targets if target and "://" not in target]
    assert [path for path, _ in places if not (page.parent / path).exists()] == []
    assert [(path, part) for path, part in places if part and part not in sections(page.parent / (path or page))] == []
