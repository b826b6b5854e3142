"""Real runs of every awkward shape, each made once."""

import random
from functools import cache

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from linkcount.api.run import run
from linkcount.pipeline.core.study import make_study

HOSTILE = [
    '<img src=x onerror="document.title=1">',
    "</style></svg></text><script>document.title=1</script>",
    "=1+1 {{ 7*7 }} &amp; \u202eab\x0b" + "long" * 40,
]
FIELDS = {"given": "given_name", "family": "family_name", "born": "date", "town": "text"}


def invent_people(count, regions, seed=0):
    """Every name holds `zq`, and every date is of the 1860s, so that a leak can be searched for."""
    draw = random.Random(seed)

    def word():
        return "Zq" + "".join(draw.choices("abcdefghiklmnoprstuv", k=7))

    towns = [word() for _ in range(40)]
    return [
        {
            "given": word(),
            "family": word(),
            "born": f"186{draw.randrange(10)}-{draw.randint(1, 12):02}-{draw.randint(1, 28):02}",
            "town": draw.choice(towns),
            "region": draw.choice(regions),
        }
        for _ in range(count)
    ]


def sample_lists(people, names, chance):
    draw = random.Random(1)

    def copy(person):
        slip = draw.choice([{"given": person["given"][:-1]}, {"town": "unknown"}, {"born": "1861-02-30"}, *[{}] * 12])
        return person | slip

    return {
        name: [{"id": f"zqid{at}"} | copy(person) for at, person in enumerate(people) if draw.random() < chance]
        for name in names
    }


def run_lists(folder, lists, fields=FIELDS, **settings):
    folder.mkdir(exist_ok=True)
    sources = {}
    for at, (name, rows) in enumerate(lists.items()):
        pq.write_table(pa.Table.from_pylist(rows), folder / f"{at}.parquet")
        sources[name] = {"path": str(folder / f"{at}.parquet"), "id": "id"}
    run(make_study({"lists": sources, "fields": fields, **settings}), folder / "run", prefect=False)
    return folder / "run"


def make_run(folder, shape):
    people = invent_people(1500, ["north", "south"])
    if shape == "usual":
        for person in people[:3]:
            person["region"] = "zqhamlet"
        return run_lists(
            folder, sample_lists(people, ["police", "morgue", "press"], 0.5), population={"by": ["region"]}
        )
    if shape == "years":
        return run_lists(folder, sample_lists(people, "abc", 0.5), population={"by": ["born:year"]})
    if shape == "one list":
        return run_lists(
            folder, {"only": [*(rows := sample_lists(people, "a", 0.3)["a"]), rows[0] | {"id": "zqagain"}]}
        )
    if shape == "no links":
        return run_lists(folder, sample_lists(people[:40], "a", 1) | sample_lists(people[40:80], "b", 1))
    if shape == "weak":
        return run_lists(folder, sample_lists(people, "ab", 0.05))
    if shape == "hostile":
        names = {"given": HOSTILE[0], "town": HOSTILE[2], "region": HOSTILE[1] + "!"}
        lists = sample_lists(invent_people(900, HOSTILE), HOSTILE, 0.5)
        lists = {name: [{names.get(k, k): v for k, v in row.items()} for row in rows] for name, rows in lists.items()}
        fields = {names.get(field, field): kind for field, kind in FIELDS.items()}
        return run_lists(folder, lists, fields, population={"by": [names["region"]]})
    if shape == "20 lists":
        return run_lists(folder, sample_lists(people, [f"organisation {at:02}" for at in range(20)], 0.12))
    assert shape == "1,000 strata"
    people = invent_people(20_000, [f"district {at}" for at in range(1000)])
    return run_lists(folder, sample_lists(people, "abc", 0.4), population={"by": ["region"]})


@pytest.fixture(scope="session")
def runs(tmp_path_factory):
    return cache(lambda shape: make_run(tmp_path_factory.mktemp("lists"), shape))


@pytest.fixture(name="run_lists")
def run_lists_fixture():
    return run_lists


@pytest.fixture
def hostile():
    return HOSTILE
