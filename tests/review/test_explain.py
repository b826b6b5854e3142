import json
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from linkcount import export
from linkcount.cli.main import app
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.folders.run_folder import stage_folders
from linkcount.pipeline.model.mixture import Model
from linkcount.pipeline.results.review.explain import chain_rule, explain
from tests.review.conftest import command


@pytest.mark.parametrize("linkage", [{}, {"fit": "blocked", "interactions": [["postcode", "city", "street"]]}])
def test_fields_add_up_to_the_published_weight(town, out, linkage):
    town.run(out, **linkage)
    entity = town.entities(out)
    for link in pq.read_table(out / "links.parquet").to_pylist()[::120]:
        a, b = ((link[f"source_{end}"], link[f"record_id_{end}"]) for end in "ab")
        found = explain(out, *b, *a)
        total = sum(field["weight"] for field in found["fields"]) + (found["blocking_weight"] or 0)
        assert total == pytest.approx(link["weight"], abs=1e-9)
        assert all(field["level"] == link[f"level_{field['field']}"] for field in found["fields"])
        assert all(max(field["m"], field["u"]) < 1 + 1e-9 for field in found["fields"])
        assert found["probability"] == pytest.approx(1 / (1 + 2 ** -(total + found["prior"])))
        assert found["probability_among_rivals"] == link["probability"]
        assert found["same_entity"] == (entity[" ".join(a)] == entity[" ".join(b)])
        assert found["offered_by"]


def test_each_term_is_a_probability_given_the_earlier_fields(undecided):
    model = Model.read(stage_folders(Folder.at(undecided))["fit"])
    model, scheme = replace(model, list_factor=np.ones_like(model.list_factor)), model.structure.scheme
    pattern = np.zeros((1, scheme.width), np.uint8)
    pattern[0, : 1 + len(scheme.fields)] = [1, *(len(c.levels) - 1 for c in scheme.comparisons)]
    for side, f in np.ndindex(2, len(scheme.fields)):
        other, total = pattern.copy(), 0
        for level in range(1, len(scheme.comparisons[f].levels)):
            other[0, 1 + f] = level
            total += np.exp(chain_rule(model, other)[1][side, f])
        assert total == pytest.approx(1)


def test_a_pair_that_was_never_compared(undecided):
    said = CliRunner().invoke(app, ["explain", str(undecided), "census", "woman", "health", "wed", "--json"]).output
    found = json.loads(said)
    assert (found["offered_by"], found["same_entity"], found["probability_among_rivals"]) == ([], False, None)
    assert found["probability"] < 1e-3
    name = found["fields"][0]
    assert (name["a"], name["b"], name["level"]) == ("Susanne", "Karen", "different")
    assert name["weight"] < 0


def test_a_pair_within_a_list_that_is_free_of_duplicates(undecided):
    found = explain(undecided, "tax", "1E5", "tax", "0012")
    assert (found["prior"], found["probability"], found["same_entity"]) == (None, 0, False)
    assert found["weight"] > 10
    assert found["offered_by"] == [["first_name", "last_name"], ["birth_date"]]


@pytest.mark.parametrize(
    ("pair", "message"),
    [
        ("censsu 007 tax 1E5", "first list .* Did you mean 'census'"),
        ("census 007 tax absent", "second id is not in the list 'tax'"),
        ("census 007 census 007", "same record twice"),
    ],
)
def test_bad_requests(undecided, pair, message):
    with pytest.raises(InputError, match=message):
        explain(undecided, *pair.split())


def test_a_whole_entity_shows_where_it_is_weakest_and_who_came_near(town, undecided):
    found = explain(undecided, town.entities(undecided)["census 007"])
    assert found == explain(undecided, "health", "twin")
    assert [one["values"]["first_name"] for one in found["records"]] == ["Mira", "Mirra", "M"]
    weights = [explain(undecided, *pair["a"], *pair["b"])["weight"] for pair in found["pairs"]]
    assert [pair["weight"] for pair in found["pairs"]] == pytest.approx(weights)
    assert found["weakest_join"]["weight"] == pytest.approx(sorted(weights)[1])
    assert "The weakest join holds" in command("explain", undecided, "health", "twin")

    near = {tuple(one["b"]) for end in ("1E5", "0012") for one in explain(undecided, "tax", end)["near"]}
    assert ("census", "=ilka") in near
    assert "1 record(s)" in command("explain", undecided, "census", "pem")
    with pytest.raises(InputError, match="no such entity"):
        explain(undecided, "census")


def test_the_report_with_records_shows_the_entities_likeliest_to_be_wrong(town, out):
    entity = town.entities(out)
    false = Counter()
    for link in pq.read_table(out / "links.parquet").to_pylist():
        a, b = (entity[f"{link[f'source_{end}']} {link[f'record_id_{end}']}"] for end in "ab")
        false[a] += (a == b and link["probability"] < 0.99) * (1 - link["probability"])
    (page,) = export(out, file_format="html")
    shown = re.findall(r"Entity (\w+): ([\d.]+) of its links", Path(page).read_text("utf-8"))
    assert [false[name] for name, _ in shown] == pytest.approx([n for _, n in false.most_common(15) if n])
    assert len(shown) > 5
