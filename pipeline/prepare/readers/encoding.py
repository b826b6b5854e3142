"""Ask chardet for a file's encoding.

Its models are of prose. A list is mostly digits and ASCII, often in capitals, so it is shown only the words that can
tell it something.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import IO

from pipeline.errors import InputError
from pipeline.prepare.readers.files import File

# What spreadsheets and databases write. With all of chardet's hundred, a rare one often wins on a few names.
ENCODINGS = (
    "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp874 cp932 "
    "cp949 gb18030 big5 mac-roman cp850"
)
BLOCK_BYTES = 2**20
BLOCKS = 256
WORDS = 2_000
_WORD = re.compile(rb"(?<![\x40-\xff])[\x40-\x7f]{0,30}[\x80-\xff][\x30-\x39\x40-\xff]*")


def detect_encoding(file: File) -> str:
    with file.open() as stream:
        top = stream.read(4096)
    if top.count(0) < 4:  # else it is UTF-16, with no ASCII to leave out, or no text at all
        with file.open() as stream:
            top = b"\n".join(islice(_words_beyond_ascii(stream), WORDS))
    if not top:
        return "utf-8"
    import chardet

    if not (encoding := chardet.detect(top, prefer_superset=True, include_encodings=ENCODINGS.split())["encoding"]):
        raise InputError(f"{file} is not text. Save the list as CSV, Parquet or Excel, with that ending to its name.")
    return encoding.lower().removesuffix("-sig")


def _words_beyond_ascii(stream: IO[bytes]) -> Iterator[bytes]:
    rest = b""
    for _number in range(BLOCKS):
        block = stream.read(BLOCK_BYTES)
        lines, _, rest = (rest + (block or b"\n")).replace(b"\r", b"\n").rpartition(b"\n")
        if not lines.isascii():
            yield from (_in_small_letters(match[0]) for match in _WORD.finditer(lines))
        if not block or len(rest) > BLOCK_BYTES:
            return


def _in_small_letters(word: bytes) -> bytes:
    if not re.search(rb"[A-Z]{2}", word):
        return word
    # The Latin code pages keep their accented capitals where Latin-1 does. No UTF-8 is without bytes of this range.
    return word.lower() if re.search(rb"[\x80-\xbf]", word) else word.decode("latin-1").lower().encode("latin-1")
