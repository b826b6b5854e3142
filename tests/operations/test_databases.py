"""Lists from real databases, and entity ids written back to them."""

import csv
import itertools
import sqlite3
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import adbc_driver_postgresql.dbapi
import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import linkcount
from linkcount.pipeline.core.errors import InputError, PassingFault
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import make_study
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.records.originals import original_rows
from linkcount.pipeline.stages import prepare
from tests.operations.postgres import postgres
from tests.report.conftest import invent_people, sample_lists

pytestmark = pytest.mark.slow

PASSWORD = "zq-dummy-password"
KINDS = ["sqlite", "duckdb", "postgresql"]
NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def server(tools):
    (port,) = tools.free_ports(1)
    with postgres(tools, str(port), {"POSTGRES_USER": "clerk", "POSTGRES_PASSWORD": PASSWORD}):
        yield f"postgresql://clerk@127.0.0.1:{port}"


def make_database(kind, request, folder, monkeypatch):
    """Return an empty database's `place`, and `sql`, which runs a statement through the driver alone."""
    place = str(folder / f"people.{kind}")
    if kind == "postgresql":
        monkeypatch.setenv("PGPASSWORD", PASSWORD)
        address = request.getfixturevalue("server")
        place = f"{address}/db{next(NUMBERS)}"
        with adbc_driver_postgresql.dbapi.connect(f"{address}/clerk", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {place.rpartition('/')[2]}").close()
    opener = {
        "sqlite": lambda: sqlite3.connect(place, isolation_level=None),
        "duckdb": lambda: duckdb.connect(place),
        "postgresql": lambda: adbc_driver_postgresql.dbapi.connect(place, autocommit=True),
    }[kind]

    def sql(statement):
        with closing(opener()) as connection, closing(connection.cursor()) as cursor:
            cursor.execute(statement)
            return cursor.fetchall() if cursor.description else []

    return SimpleNamespace(kind=kind, place=place, sql=sql)


@pytest.fixture(params=KINDS)
def database(request, tmp_path, monkeypatch):
    return make_database(request.param, request, tmp_path, monkeypatch)


@pytest.fixture
def postgresql(request, tmp_path, monkeypatch):
    return make_database("postgresql", request, tmp_path, monkeypatch)


@pytest.fixture
def read(tmp_path):
    """Prepare one list, and return its rows as they were given."""

    def rows(path, **settings):
        study = make_study({"lists": {"a": {"path": path, **settings}}, "fields": {"name": "name"}})
        folder = Folder(str(tmp_path / f"stage{next(NUMBERS)}"))
        prepare.run(Work(study, folder, folder / "scratch", {}))
        return [list(row.values()) for _, table in original_rows(study, folder, "a") for row in table.to_pylist()]

    return rows


def test_a_table_or_a_query_is_a_list(database, read):
    database.sql('CREATE TABLE "the ""list""" (id integer, name text, born date, zip numeric(38, 10))')
    database.sql("""INSERT INTO "the ""list\"\"\" VALUES (1, 'Muñoz', '1985-03-15', 10158), (2, 'Pem', NULL, 0.5)""")
    rows = [["1", "Muñoz", "1985-03-15", "10158"], ["2", "Pem", None, "0.5"]]
    assert read(database.place) == read(f'{database.place}#THE "list"') == rows
    assert read(database.place, query='SELECT name FROM "the ""list""" WHERE id > 1 -- the second\n;') == [["Pem"]]

    database.sql("CREATE VIEW other AS SELECT 'Ilka' AS name")
    assert read(database.place, table="other") == [["Ilka"]]
    with pytest.raises(InputError, match=r"has 2 tables.*#TABLE"):
        read(database.place)
    with pytest.raises(InputError, match=r"no table 'othr'\. Did you mean 'other'"):
        read(database.place, table="othr")
    with pytest.raises(InputError, match=r"query was refused.*nmae"):
        read(database.place, query="SELECT nmae FROM other")


def test_a_query_changes_nothing_and_its_error_shows_no_value(database, read):
    database.sql("CREATE TABLE a (name text)")
    database.sql("INSERT INTO a VALUES ('Zyxwvut')")
    with pytest.raises(InputError):
        read(database.place, query="DELETE FROM a RETURNING name")
    assert database.sql("SELECT name FROM a") == [("Zyxwvut",)]
    failing = "json_extract('{}', name)" if database.kind == "sqlite" else "CAST(name AS integer)"
    with pytest.raises(InputError, match="failed while it ran") as caught:
        read(database.place, query=f"SELECT {failing} AS name FROM a")
    assert "Zyxwvut" not in str(caught.value)


def test_sqlite_columns_of_mixed_types_and_text_that_is_not_utf8(request, tmp_path, monkeypatch, read):
    database = make_database("sqlite", request, tmp_path, monkeypatch)
    database.sql("CREATE TABLE a (name, born)")
    database.sql("INSERT INTO a VALUES ('Pem', 1985), (CAST(x'4d75f16f7a' AS text), '1985-03'), ('Ilka', 1990.0)")
    with pytest.raises(InputError, match="column 'name' holds bytes"):
        read(database.place)
    assert read(f"sqlite:///{database.place}", encoding="cp1252") == [
        ["Pem", "1985"],
        ["Muñoz", "1985-03"],
        ["Ilka", "1990"],
    ]


TYPED = {
    "'00000000-0000-0000-0000-000000000005'::uuid": "00000000-0000-0000-0000-000000000005",
    "true": "true",
    "ARRAY['Ana', 'Luz']": "Ana Luz",
    "'1985-03-15'::timestamp": "1985-03-15",
    "'Orlen'::bytea": "Orlen",
    "1e11::float8": "100000000000",
    "12345678901234567890123::numeric(30, 2)": "12345678901234567890123",
    "'F'::sex": "F",
}


@pytest.mark.parametrize("database", KINDS[1:], indirect=True)
def test_a_databases_own_types_read_as_a_person_would_read_them(database, read):
    database.sql("CREATE TYPE sex AS ENUM ('F', 'M')")
    columns = ", ".join(f"{value} AS c{at}" for at, value in enumerate(TYPED))
    (row,) = read(database.place, query=f"SELECT 'Pem' AS name, 'infinity'::date AS never, {columns}")
    assert row[1] in ("infinity", "out of range")
    assert row[2:] == list(TYPED.values())


def test_a_missing_driver_is_named(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "adbc_driver_postgresql.dbapi", None)
    with pytest.raises(InputError, match="pip install adbc-driver-postgresql"):
        read("postgresql://clerk@127.0.0.1/db#a")


@pytest.mark.parametrize("url", ["postgres://me:zq/x#y@127.0.0.1/db#a", "postgresql://127.0.0.1/db?password=zq"])
def test_a_password_in_a_url_is_refused_before_anything_is_written(tmp_path, finished, url):
    (tmp_path / "study.toml").write_text(f'[lists.a]\npath = "{url}"\n[fields]\nname = "name"\n')
    out = tmp_path / "out"
    for attempt in (
        lambda: linkcount.run([url], out, prefect=False),
        lambda: linkcount.run({"a": url}, out, prefect=False),
        lambda: linkcount.run(tmp_path / "study.toml", out, prefect=False),
        lambda: linkcount.export(finished, url),
        lambda: linkcount.serve(url, out, "0 2 * * *"),
    ):
        with pytest.raises(InputError, match="PGPASSWORD") as caught:
            attempt()
        assert "zq" not in str(caught.value)
    assert not any(b"zq" in file.read_bytes() for file in out.rglob("*") if file.is_file())


def test_a_failure_to_connect_names_its_cause(postgresql, read, tools, monkeypatch):
    with pytest.raises(InputError, match="names no database"):
        read(f"{postgresql.place}x")
    with pytest.raises(PassingFault, match="No PostgreSQL server answered"):
        read(f"postgresql://clerk@127.0.0.1:{tools.free_ports(1)[0]}/db")
    monkeypatch.setenv("PGPASSWORD", "wrong")
    with pytest.raises(InputError, match="Set PGPASSWORD"):
        read(postgresql.place)


def entities(run):
    table = pq.read_table(run / "entities.parquet", columns=["source", "record_id", "entity_id"])
    return sorted(tuple(map(str, row.values())) for row in table.to_pylist())


@pytest.fixture(scope="module")
def lists():
    return sample_lists(invent_people(300, ["north", "south"]), "ab", 0.6)


@pytest.fixture(scope="module")
def finished(lists, tmp_path_factory):
    out = tmp_path_factory.mktemp("finished")
    linkcount.run({name: pa.Table.from_pylist(rows) for name, rows in lists.items()}, out, prefect=False)
    return out


def test_a_run_reads_the_database_afresh_and_keeps_the_password_to_itself(postgresql, lists, finished, tools, tmp_path):
    with adbc_driver_postgresql.dbapi.connect(postgresql.place, autocommit=True) as connection:
        for name, rows in lists.items():
            with connection.cursor() as cursor:
                cursor.adbc_ingest(name, pa.Table.from_pylist(rows))
    paths = [f"{postgresql.place}#{name}" for name in lists]
    out = tmp_path / "out"
    done = tools.linkcount("run", *paths, "--out", out, env={"PREFECT_HOME": str(tmp_path / "history")})
    assert entities(out) == entities(finished)
    written = [file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()]
    assert any(content.startswith(b"SQLite") for content in written)
    assert not any(PASSWORD.encode() in content for content in [*written, (done.stdout + done.stderr).encode()])

    postgresql.sql("DELETE FROM a WHERE id < 'zqid2'")
    with open(linkcount.export(out)[1], encoding="utf-8-sig") as file:
        assert [row["id"] for row in csv.DictReader(file)] == [row["id"] for row in lists["a"]]
    ((left,),) = postgresql.sql("SELECT count(*) FROM a")
    assert linkcount.run(paths, out, prefect=False)["records"]["a"] == left < len(lists["a"])


def test_entities_are_written_back_and_replace_only_their_own_table(database, finished):
    database.sql("CREATE TABLE people (name text)")
    target = f"{database.place}#linked"
    assert linkcount.export(finished, target) == [target]
    database.sql("CREATE VIEW seen AS SELECT * FROM linked")
    database.sql("INSERT INTO linked VALUES ('old', 'old', 'old')")
    with pytest.raises(InputError, match="--overwrite"):
        linkcount.export(finished, target)
    with pytest.raises(InputError, match="with other columns"):
        linkcount.export(finished, f"{database.place}#people", overwrite=True)
    linkcount.export(finished, target, overwrite=True)
    assert sorted(database.sql("SELECT * FROM seen")) == entities(finished)

    linkcount.export(finished, f'{database.place}#x"; DROP TABLE people; --')
    assert database.sql("SELECT * FROM people") == []


@pytest.mark.parametrize("name", ["new.db", "new.duckdb"])
def test_a_new_database_file_is_private(finished, tmp_path, name):
    assert linkcount.export(finished, tmp_path / name) == [f"{tmp_path / name}#entities"]
    assert (tmp_path / name).stat().st_mode & 0o077 == 0


KILLED_HALFWAY = """
import os, signal, sys
import pyarrow as pa
from linkcount.pipeline.databases import connect

def batches():
    yield from [batch] * 4
    os.kill(os.getpid(), signal.SIGKILL)

batch = pa.record_batch(dict.fromkeys(("source", "record_id", "entity_id"), ["new" * 10] * 20_000))
with connect(sys.argv[1], sys.argv[2], write=True) as database:
    database.replace_rows("entities", pa.RecordBatchReader.from_batches(batch.schema, batches()), True)
"""


def test_a_kill_in_the_middle_leaves_the_last_good_table_whole(database, finished):
    linkcount.export(finished, database.place)
    assert subprocess.run([sys.executable, "-c", KILLED_HALFWAY, database.kind, database.place]).returncode == -9
    assert sorted(database.sql("SELECT * FROM entities")) == entities(finished)


def test_a_row_that_the_table_refuses_undoes_all_and_is_not_shown(database, finished):
    database.sql("CREATE TABLE entities (source text CHECK (source <> 'b'), record_id text, entity_id text)")
    database.sql("INSERT INTO entities VALUES ('old', 'old', 'old')")
    with pytest.raises(InputError, match="is as it was") as caught:
        linkcount.export(finished, database.place, overwrite=True)
    assert "zqid" not in str(caught.value)
    assert database.sql("SELECT * FROM entities") == [("old", "old", "old")]


def test_a_users_dask_client_is_used_and_left_open(lists, finished, tmp_path):
    import distributed

    quiet = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(processes=False, n_workers=1, threads_per_worker=1, **quiet) as client:
        frames = {name: pa.Table.from_pylist(rows) for name, rows in lists.items()}
        with distributed.get_task_stream(client) as stream:
            linkcount.run(frames, tmp_path / "out", scheduler=client, prefect=False)
        assert any("read" in str(task["key"]) for task in stream.data)
        assert client.submit(abs, -1).result() == 1
    assert entities(tmp_path / "out") == entities(finished)
    with pytest.raises(InputError, match="a Dask client that is open"):
        linkcount.run(frames, tmp_path / "out", scheduler=client, prefect=False)
