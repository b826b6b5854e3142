import pytest

import linkcount

TABLE = {"a": [1, 0, 1], "b": [0, 1, 1], "count": [300, 200, 100]}


def test_the_cache_replaces_its_own_file_and_no_other(tmp_path):
    first = linkcount.estimate(TABLE, cache=tmp_path)
    assert linkcount.estimate(TABLE, cache=tmp_path)["estimate"] == first["estimate"]
    (tmp_path / "estimates.json").write_text('{"north": 1200}')
    with pytest.raises(linkcount.InputError, match="no cache"):
        linkcount.estimate(TABLE, cache=tmp_path)
    assert (tmp_path / "estimates.json").read_text() == '{"north": 1200}'
