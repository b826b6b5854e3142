"""What a file's name says about it."""

import os
import re
from glob import has_magic
from urllib.parse import unquote, urlsplit

FORMATS = {
    **dict.fromkeys(("csv", "tsv", "tab", "psv", "txt", "dat", "fwf", "prn"), "text"),
    **dict.fromkeys(("parquet", "pq", "parq"), "parquet"),
    **dict.fromkeys(("xlsx", "xlsm", "xlsb", "xls", "ods"), "workbook"),
    **dict.fromkeys(("jsonl", "ndjson", "json"), "json"),
    **dict.fromkeys(("feather", "arrow", "arrows", "ipc"), "feather"),
    **{
        "dta": "stata",
        "sav": "spss",
        "zsav": "spss",
        "por": "spss portable",
        "sas7bdat": "sas",
        "xpt": "sas transport",
    },
    **{"sqlite": "sqlite", "sqlite3": "sqlite", "duckdb": "duckdb", "ddb": "duckdb", "db": "database"},
}
WITH_PARTS = ("workbook", "postgresql", "sqlite", "duckdb", "database")  # sheets or tables
CODECS = {"gz": "gzip", "bz2": "bz2", "xz": "xz", "zst": "zstd"}
UNREADABLE = {
    *("rds", "rda", "rdata", "dbf", "mdb", "accdb", "orc", "avro", "numbers"),
    *("pdf", "doc", "docx", "odt", "rtf", "xml", "htm", "html", "tar", "tgz", "7z", "rar", "zip"),
}
_CONTROL_CODES = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]+")


def is_web(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def steps(url: str) -> list[str]:
    """Return the names of a path's folders and of its file. The query of a web address is no part of them."""
    if is_web(url):
        return unquote(urlsplit(url).path).rstrip("/").split("/")
    return url.replace(os.sep, "/").rstrip("/").split("/")


def endings(url: str) -> tuple[str, str | None]:
    """Return a name's last ending but for that of a compression, and the codec."""
    *_, inner, last = ["", "", *steps(url)[-1].lower().split(".")[1:]]
    return (inner, CODECS[last]) if last in CODECS else (last, None)


def named_format(url: str) -> str | None:
    """A file ending in .db is a "database", which only its first bytes tell more of."""
    return "postgresql" if url.startswith("postgresql://") else FORMATS.get(endings(url)[0])


def split_part(url: str) -> tuple[str, str | None]:
    """Part `book.xlsx#2020` into the file and its sheet, or a database's address into that and its table."""
    for mark in re.finditer("#", url):
        whole = url[: mark.start()]
        if named_format(whole) in WITH_PARTS:
            return whole, url[mark.end() :]
    return url, None


def stem(url: str) -> str:
    """Return the name that a path gives its list."""
    if part := split_part(url)[1]:
        return printable(part)
    for name in reversed(steps(url)):
        while "." in name and name.rpartition(".")[2].lower() in (*FORMATS, *CODECS, "zip"):
            name = name.rpartition(".")[0]
        if has_magic(name):
            name = re.split(r"[*?]", name)[0].rstrip("-_. ")
        if name:
            return printable(name)
    return "list"


def printable(name: str) -> str:
    """Put a space for line breaks, and for the codes that would steer a terminal."""
    return _CONTROL_CODES.sub(" ", name)
