"""From a path to its files: each is read or refused, wherever it is kept."""

import http.server
import os
import threading
from contextlib import contextmanager

import pyarrow as pa
import pytest

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.study import make_study
from linkcount.pipeline.records.inference.sample import take_sample
from linkcount.pipeline.records.readers.files import find_files
from linkcount.pipeline.stages.prepare import inputs
from tests.input.saving import as_parquet, as_workbook, as_zip, study

NAME = {"name": "name"}


def month(name):
    return f"name,sex\n{name},F\n"


def test_a_folders_files_are_read_whatever_their_endings(prepare, write, tmp_path):
    for name in ("jan.csv", "feb.dat", "mar", "apr.2020", "sub/may.CSV"):
        write(f"a/{name}", month(name))
    write("elsewhere/jun.csv", month("jun"))
    os.symlink(tmp_path / "elsewhere", tmp_path / "a/linked")
    os.symlink(tmp_path / "a", tmp_path / "a/sub/back")
    for marker in ("_SUCCESS", ".DS_Store", "Thumbs.db", "jan.csv.md5", "~$jan.xlsx"):
        write(f"a/{marker}", "x")
    outcome = prepare(study("a", NAME))
    assert outcome.column("name") == ["apr 2020", "feb dat", "jan csv", "jun", "mar", "sub may csv"]
    assert not outcome.work.warnings


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("apr.rds", b"x", "cannot read .rds"),
        ("scan.pdf", b"x", "cannot read .pdf"),
        ("photo.jpg", b"\xff\xd8\xff\xe0" + bytes(99), "is not text"),
        ("letter", "Dear all\nbest wishes\n", "none of the list's columns"),
        ("licensees.txt", month("Pem"), "named like notes, but has the list's columns"),
        ("_delta_log/0.json", "{}", "a Delta table"),
        ("metadata/v1.metadata.json", "{}", "Iceberg table"),
        (".hoodie/hoodie.properties", "x", "Hudi table"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
@pytest.mark.parametrize("path", ["a", "a.zip"])
def test_a_file_that_cannot_be_read_is_refused(prepare, write, path, name, content, message):
    members = {"jan.csv": month("Ilka"), name: content}
    write("a.zip", as_zip(members))
    for member, held in members.items():
        write(f"a/{member}", held)
    with pytest.raises(InputError, match=message):
        prepare(study(path, NAME))


def test_a_part_of_a_delta_table_and_a_broken_link_are_refused(write, tmp_path):
    write("t/_delta_log/0.json", "{}")
    write("t/year=2020/a.csv", month("Ilka"))
    for path in ("t/year=2020", "t/*/*.csv"):
        with pytest.raises(InputError, match="Delta"):
            find_files(str(tmp_path / path))
    write("b/jan.csv", month("Ilka"))
    os.symlink(tmp_path / "gone", tmp_path / "b/feb.csv")
    with pytest.raises(InputError, match=r"feb\.csv is a broken link"):
        find_files(str(tmp_path / "b"))


def test_what_is_skipped_is_named(prepare, write):
    write("a[1]/jan.csv", month("Ilka"))
    for name in ("_old.csv", "README.txt", "codebook.pdf", "clean.R", "sub/_x/feb.csv"):
        write(f"a[1]/{name}", "Sent in May\n")
    (warning,) = prepare(study("a[1]", NAME)).work.warnings
    assert all(name in warning for name in ("_old.csv", "README.txt", "codebook.pdf", "clean.R", "feb.csv"))
    (warning,) = prepare(study("a[1]/[js]*", NAME)).work.warnings
    assert "sub, as no part" in warning


def test_a_pattern_opens_the_folders_that_spark_names_like_files(prepare, write):
    write("a/1.parquet/part-0.parquet", as_parquet(pa.table({"name": ["Ilka"]})))
    write("a/2.parquet", as_parquet(pa.table({"name": ["Pem"]})))
    assert prepare(study("a/*.parquet", NAME)).column("name") == ["ilka", "pem"]


@pytest.mark.parametrize("pattern", ["data", "data/**/*.csv"])
def test_a_run_inside_a_lists_folder_is_no_part_of_the_list(write, tmp_path, pattern):
    write("data/jan.csv", month("Ilka"))
    write("data/result/feb.csv", month("Pem"))
    write("data/other/table.csv", month("Orlen"))
    before = find_files(str(tmp_path / pattern))
    for name in ("stages/.lock", "stages/prepare-1/a.json", "table.csv", "entities.parquet/0.parquet", "export/a.csv"):
        write(f"data/result/{name}", "x")
    assert len(before) == 3
    assert find_files(str(tmp_path / pattern)) == before


def test_a_file_is_known_by_its_content_and_not_by_its_size_or_time(write):
    path = write("a.csv", month("Ilka"))
    before = find_files(path)[0].identity()
    written = os.stat(path).st_mtime_ns
    os.remove(path)
    os.utime(write("a.csv", month("Olka")), ns=(written, written))
    assert find_files(path)[0].identity() != before
    assert find_files(write("a.csv", month("Ilka")))[0].identity() == before


@contextmanager
def web_server(pages, length=True, ranges=False, tag=None):
    """Yield the address, and a list that gets the size of each answer."""
    sent = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            content = pages.get(self.path.partition("?")[0])
            part = self.headers["Range"] if ranges else None
            self.send_response(404 if content is None else 206 if part else 200)
            content = content or b""
            if part:
                first, last = map(int, part.removeprefix("bytes=").split("-"))
                self.send_header("Content-Range", f"bytes {first}-{last}/{len(content)}")
                content = content[first : last + 1]
            if length:
                self.send_header("Content-Length", str(len(content)))
            if tag:
                self.send_header("ETag", tag)
            self.end_headers()
            if self.command == "GET":
                sent.append(len(content) if part else 0)
                self.wfile.write(content)

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None  # a client that has seen enough hangs up
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", sent
        finally:
            server.shutdown()


@pytest.mark.parametrize("server", [{"length": False}, {}, {"tag": 'W/"1"'}, {"ranges": True}], ids=str)
def test_a_list_on_the_web_is_read_again_when_it_changes(prepare, server):
    table = {"name": ["Ilka"], "sex": ["F"]}
    pages = {
        "/a.csv": month("Ilka").encode(),
        "/a.xlsx": as_workbook({"a": [table, ["Ilka", "F"]]}),
        "/a.parquet": as_parquet(pa.table(table)),
        "/a.zip": as_zip({"a.csv": month("Ilka")}),
    }
    with web_server(pages, **server) as (address, _):
        for page in pages:
            assert prepare(study(f"{address}{page}?dl=1", NAME)).column("name") == ["ilka"]
        listed = make_study(study(f"{address}/a.csv", NAME))
        before = inputs(listed)
        assert inputs(listed) == before
        pages["/a.csv"] = month("Olka").encode()
        assert inputs(listed) != before


def large_list(row):
    return "id,name,note\n" + "".join(row.format(at=at, pad="x" * 2_000) for at in range(10_000))


@pytest.mark.slow
@pytest.mark.parametrize("row", ["{at},n{at},{pad}\n", '{at},"n{at}","{pad}\n{at}\n{at}"\n'], ids=["plain", "quoted"])
def test_remote_text_is_fetched_about_once(prepare, row):
    content = large_list(row).encode()
    with web_server({"/a.csv": content}, ranges=True, tag='"1"') as (address, sent):
        outcome = prepare(study(f"{address}/a.csv", NAME, id="id"), task_bytes=10**8)
    assert outcome.labels.count("read") == 4
    assert outcome.column("record_id") == [str(at) for at in range(10_000)]
    assert 1 < sum(sent) / 2 / len(content) < 1.1  # the fixture does each task twice


def test_remote_text_that_belies_its_start_is_still_read_rightly(prepare):
    import fsspec

    store = fsspec.filesystem("memory")
    content = "id,name\n" + "".join(f"{at},{'Smith' * 20}\n" for at in range(12_000))
    store.pipe("/late/a.csv", (content + "x,José Muñoz\n").encode("cp1252"))
    assert prepare(study("memory://late/a.csv", NAME)).column("name")[-1] == "jose munoz"
    assert take_sample("a", "memory://late/a.csv").rows == 12_001

    store.pipe("/late/a.csv", (content + "x,y,z\n").encode())
    with pytest.raises(InputError, match="row 12,002 has 3 cells"):
        prepare(study("memory://late/a.csv", NAME), task_bytes=10**7)

    rows = ["id,name,note", '1,Ilka,"' + "9,Pem,x\n" * 30_000 + '"', "2,Orlen,y"]
    store.pipe("/late/a.csv", "\n".join(rows).encode())
    assert prepare(study("memory://late/a.csv", NAME), task_bytes=10**6).column("name") == ["ilka", "orlen"]


def test_a_pattern_on_an_ftp_server_keeps_its_host(prepare, write, tmp_path):
    from pyftpdlib.authorizers import DummyAuthorizer
    from pyftpdlib.handlers import FTPHandler
    from pyftpdlib.servers import FTPServer

    for name in ("ta1.csv", "ta2.csv", "sub/tb.csv"):
        write(f"served/{name}", month(name[:3]))
    handler = type("Handler", (FTPHandler,), {"authorizer": DummyAuthorizer()})
    handler.authorizer.add_anonymous(str(tmp_path / "served"))
    done = threading.Event()

    def serve():
        while not done.is_set():
            server.serve_forever(0.01, blocking=False, handle_exit=False)

    with FTPServer(("127.0.0.1", 0), handler) as server:
        thread = threading.Thread(target=serve)
        thread.start()
        try:
            address = f"ftp://127.0.0.1:{server.address[1]}"
            assert prepare(study(f"{address}/ta*.csv", NAME)).column("name") == ["ta1", "ta2"]
            assert prepare(study(f"{address}/sub/", NAME)).column("name") == ["sub"]
        finally:
            done.set()
            thread.join()
