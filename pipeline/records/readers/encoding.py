"""Ask chardetng for a file's encoding, and refuse an answer that makes nonsense of its words."""

import codecs
import io
import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import IO

import chardetng_py
import pyarrow as pa

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.readers.list_file import File

BLOCK_BYTES = 2**20
BLOCKS = 256
SAMPLE_BYTES = 2**16
# chardetng names encodings as the web does, where these stand for what Windows writes.
PYTHON_NAMES = {"GBK": "gb18030", "EUC-KR": "cp949", "Shift_JIS": "cp932", "Big5": "cp950", "windows-874": "cp874"}
# What no word holds: a symbol, a turn of case at an accented letter, or two scripts.
_SYMBOL = r"[^\pL\pM\x00-\x7f\x{a0}´‘’°²³®«»“”„…·–—\x{3000}-\x{303f}\x{30fb}\x{ff00}-\x{ffef}\p{Cf}،؛]"
GARBLED = (
    rf"{_SYMBOL}\pL|\pL{_SYMBOL}|\pL[“”„—–«]\p{{Ll}}|\p{{Ll}}[^\P{{Lu}}A-Z]|[^\P{{Ll}}a-zßªº]\p{{Lu}}|^\p{{Lu}}[ŠŽŸ]\p{{Ll}}"
    r"|\p{Latin}[\p{Greek}\p{Cyrillic}\p{Hebrew}\p{Arabic}\p{Thai}\p{Han}\p{Hangul}]\p{Latin}"
)
GARBLED_SHARE = 0.1


def detect_encoding(file: File, top: bytes, whole: bool, guess: bool) -> str:
    """`top` is the start of the file, or the `whole` of it. A `guess` looks no further if that much is UTF-8."""
    if not (unicode := json.detect_encoding(top)).startswith("utf-8"):  # UTF-16 or 32, which chardetng leaves to others
        return unicode
    if top[:4096].count(0) >= 4:
        raise InputError(f"{file} is not text. Save the list as CSV, Parquet or Excel, with that ending to its name.")
    if not whole:
        top = top[: max(top.rfind(b"\n"), top.rfind(b"\r")) + 1]
    sample = _sample(io.BytesIO(top))
    if not whole and len(sample) < SAMPLE_BYTES and not (guess and _encoding(sample) == "utf-8"):
        with file.open() as stream:
            sample = _sample(stream)
    encoding = _encoding(sample)
    if encoding != "utf-8":
        _refuse_garbled(file, sample, encoding)
    return encoding


def _encoding(sample: bytes) -> str:
    name = chardetng_py.detect(sample, allow_utf8=True)
    return codecs.lookup(PYTHON_NAMES.get(name, name)).name


def _sample(stream: IO[bytes]) -> bytes:
    sample = bytearray()
    for line in _lines_beyond_ascii(stream):
        sample += line
        if len(sample) > SAMPLE_BYTES:
            break
    return bytes(sample)


def _refuse_garbled(file: File, sample: bytes, encoding: str) -> None:
    words = [word for word in re.split(r"[\x00-\x40]+", sample.decode(encoding, "replace")) if not word.isascii()]
    if text.matches(pa.array(words, pa.string()), GARBLED).sum() > GARBLED_SHARE * len(words):
        raise InputError(
            f"{file} is not UTF-8, and its words make no sense in {encoding}, the likeliest other encoding. Save it as "
            'UTF-8, or set `encoding` for this list in the study: "mac-roman" if a Mac wrote it, "cp850" if DOS did.'
        )


def _lines_beyond_ascii(stream: IO[bytes]) -> Iterator[bytes]:
    """Only these say anything about the encoding, and the first may lie far down a large file."""
    rest = b""
    for block in islice(iter(lambda: stream.read(BLOCK_BYTES), b""), BLOCKS):
        if rest.isascii() and block.isascii():
            rest = block[-100:]
        else:
            *lines, rest = (rest + block).splitlines(keepends=True)
            rest = rest[-BLOCK_BYTES:]  # of a line without end
            yield from (line for line in lines if not line.isascii())
    if not rest.isascii() and len(rest) < BLOCK_BYTES:
        yield rest
