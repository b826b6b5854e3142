import json
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from linkcount.cli.main import app
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.folders.run_folder import stage_folders
from linkcount.pipeline.model.mixture import Model
from linkcount.pipeline.results.review.explain import chain_rule, explain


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
