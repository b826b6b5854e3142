"""What a release stored opens whole today, and gives the answers that it gave then. `remake.py` made the archives."""

import json
import tarfile
from pathlib import Path

import pytest

import linkcount
from tests.formats.remake import PLACEHOLDER, WITH_PATHS, read_rows


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.tar.xz")), ids=lambda path: path.name)
def stored(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    for path in (path for name in WITH_PATHS for path in tmp_path.rglob(name)):
        path.write_text(path.read_text("utf-8").replace(PLACEHOLDER, tmp_path.as_posix()), "utf-8")
    for path in tmp_path.rglob("finished.json"):  # a receipt holds the sizes, which the paths have just changed
        receipt = json.loads(path.read_text())
        receipt["sizes"] = {name: (path.parent / name).stat().st_size for name in receipt["sizes"]}
        path.write_text(json.dumps(receipt))
    return tmp_path


def answer(stored, name):
    return json.loads((stored / "answers" / "answers.json").read_text())[name]


def assert_holds(now, then, where="", rel=1e-6):
    """Everything that the release said is still said. There may be new keys."""
    if isinstance(then, dict):
        for key in then:
            assert key in now, f"{where}/{key}"
            assert_holds(now[key], then[key], f"{where}/{key}", rel)
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for number, (one, other) in enumerate(zip(now, then, strict=True)):
            assert_holds(one, other, f"{where}/{number}", rel)
    else:
        assert now == (pytest.approx(then, rel=rel, abs=1e-9) if isinstance(then, float) else then), where


def entities_of(run):
    rows = linkcount.Result(run).entities()
    return dict(zip(zip(rows["source"], rows["record_id"], strict=True), rows["entity_id"], strict=True))


@pytest.mark.parametrize(("name", "options"), [("estimate", {}), ("estimate_pooled", {"model": "Mt", "by": []})])
def test_estimate(stored, name, options):
    now = linkcount.estimate(stored / "run", **options)
    then = answer(stored, name)
    assert now["seen"] == pytest.approx(then["seen"])
    # The estimators draw at random, and may improve. What they read must not change.
    assert now["estimate"] == pytest.approx(then["estimate"], rel=0.03)
    assert [now["lower"], now["upper"]] == pytest.approx([then["lower"], then["upper"]], rel=0.15)
    assert len(now.get("strata") or []) == len(then.get("strata") or [])


def test_review(stored):
    review = linkcount.Review(stored / "run")
    review.export(stored / "sheet.csv")
    assert_holds(read_rows(stored / "sheet.csv"), read_rows(stored / "answers" / "sheet.csv"))
    assert review.read_back(stored / "filled.csv") == 0

    before = read_rows(stored / "run" / "decisions.csv")
    pair = review.pairs(1)[0]
    review.decide(pair.a, pair.b, "different")
    *kept, added = read_rows(stored / "run" / "decisions.csv")
    assert_holds(kept, before)
    assert added["decision"] == "different"


def test_explain(stored):
    for case in answer(stored, "explain"):
        assert_holds(linkcount.explain(stored / "run", *case["pair"]), case["answer"])


def test_export(stored):
    linkcount.export(stored / "run", stored / "export")
    for then in (stored / "answers" / "export").iterdir():
        assert_holds(read_rows(stored / "export" / then.name), read_rows(then), then.name)
    (page,) = linkcount.export(stored / "run", stored / "export", file_format="html")
    doubtful = linkcount.Review(stored / "run").pairs(1)[0]
    assert doubtful.values[0]["last_name"].casefold() in Path(page).read_text("utf-8").casefold()


def test_evaluate(stored):
    scores = linkcount.evaluate(stored / "run", stored / "truth.csv", tails=stored / "tails")
    assert_holds(scores, answer(stored, "evaluate"))


@pytest.mark.parametrize(
    ("study", "out"), [("study.toml", "next"), pytest.param("run/study.toml", "run", marks=pytest.mark.slow)]
)
def test_the_next_run_keeps_the_ids_and_obeys_the_decisions(stored, study, out):
    before = entities_of(stored / "run")
    summary = linkcount.run(stored / study, stored / out, previous=stored / "run", prefect=False, workers=1)
    after = entities_of(stored / out)
    assert after.keys() == before.keys()
    assert sum(after[record] == before[record] for record in before) > 0.95 * len(before)
    assert_holds(summary["decisions"], {"same": 3, "different": 3, "gone": 0})
    assert_holds(summary["changes"], {"generation": 3, "records_added": 0, "records_removed": 0})
    for row in read_rows(stored / "filled.csv"):
        is_together = after[row["source_a"], row["record_id_a"]] == after[row["source_b"], row["record_id_b"]]
        assert row["decision"] in ("same" if is_together else "different", "unsure")
