"""Text of any script, brought to one spelling."""

import hashlib
import string
from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.records.cleaning.kernels import SPACE, VANISH, fold_bytes, hash_bytes

# Accents, the optional vowel points of Hebrew and Arabic, invisible characters and apostrophes. The marks of
# other scripts (Devanagari vowels, Japanese voicing) spell the name, and stay.
_VANISHING = (
    r"[\x{300}-\x{36f}\x{591}-\x{5bd}\x{5bf}\x{5c1}\x{5c2}\x{5c7}\x{5f3}\x{640}\x{64b}-\x{65f}\x{670}"
    r"\p{Cf}\x{2018}\x{2019}\x{2b9}-\x{2bf}]"
)
# Letters that Unicode does not decompose, and letters that keyboards of one script type in two ways.
_LETTERS = {
    "ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "ı": "i", "ħ": "h",
    "\u2212": "-", "ς": "σ", "ى": "ي", "ی": "ي", "ک": "ك", "ة": "ه",
    **{chr(zero + digit): str(digit) for zero in (0x660, 0x6F0, 0x966, 0x9E6) for digit in range(10)},
}  # fmt: skip

_BLANKS = "".join(map(chr, [*range(33), 0xA0, *range(0x2000, 0x2010), 0x202F, 0x3000, 0xFEFF]))


def _byte_table(keep: str, vanish: str, otherwise: int) -> np.ndarray:
    table = np.arange(256, dtype=np.uint8)
    table[:128] = otherwise
    for letter in string.ascii_letters + string.digits + keep:
        table[ord(letter)] = ord(letter.lower())
    table[list(vanish.encode())] = VANISH
    return table


_WORDS = _byte_table("", "'`", SPACE)
_CODE = _byte_table("", "", VANISH)
_LABEL = _byte_table("+<>", "'`", SPACE)
_SHAPE = bytes.maketrans(b"012345678", b"9" * 9)


def words(values: pa.Array) -> pa.Array:
    """Case-folded words without accents, one space apart. Hyphens split words and apostrophes vanish."""
    return _fold(values, _WORDS)


def code(values: pa.Array) -> pa.Array:
    return _fold(values, _CODE)


def label(values: pa.Array) -> pa.Array:
    """Like `words`, but "A+" and "A-", or "<18" and ">18", stay apart."""
    return _fold(values, _LABEL)


def shapes(values: pa.Array) -> pa.Array:
    """Write 9 for every digit."""
    ends, data = buffers(values)
    return pa.StringArray.from_buffers(len(values), pa.py_buffer(ends), pa.py_buffer(data.tobytes().translate(_SHAPE)))


def trim(values: pa.Array) -> pa.Array:
    """Remove spaces and invisible characters from both ends. Null comes back empty."""
    values = values.fill_null("")
    data = buffers(values)[1]
    return values if data.min(initial=33) > 32 and data.max(initial=0) < 128 else pc.utf8_trim(values, _BLANKS)


def lengths(values: pa.Array) -> np.ndarray:
    """Return the length of each value in bytes."""
    return np.diff(buffers(values)[0])


def matches(values: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(values, pattern).to_numpy(zero_copy_only=False)


def among(values: pa.Array, known: Iterable[str]) -> np.ndarray:
    return pc.is_in(values, pa.array(list(known), pa.string())).to_numpy(zero_copy_only=False)


def blanked(values: pa.Array, mask: np.ndarray) -> pa.Array:
    return pc.if_else(mask, "", values) if mask.any() else values


def changed(values: pa.Array, mask: np.ndarray, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Apply a costly change to the few values that need it."""
    return pc.replace_with_mask(values, pa.array(mask), change(values.filter(mask))) if mask.any() else values


def substitute(values: pa.Array, *rules: tuple[str, str]) -> pa.Array:
    for pattern, replacement in rules:
        values = pc.replace_substring_regex(values, pattern, replacement)
    return values


def hashes(values: pa.Array, salt: str) -> np.ndarray:
    seed = int.from_bytes(hashlib.blake2b(salt.encode(), digest_size=8).digest(), "little")
    return hash_bytes(*buffers(values), np.uint64(seed))


def buffers(values: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return the offsets and bytes of a string array, read-only so that each kernel compiles once."""
    _, offsets, data = values.buffers()
    ends = np.frombuffer(offsets, np.int32, len(values) + 1, 4 * values.offset)
    content = np.frombuffer(data or b"", np.uint8)
    ends.flags.writeable = content.flags.writeable = False
    return ends, content


def _fold(values: pa.Array, table: np.ndarray) -> pa.Array:
    """Null and blank values both come back empty."""
    ends, data = fold_bytes(*buffers(plain_letters(values.fill_null(""))), table)
    return pa.StringArray.from_buffers(len(values), pa.py_buffer(ends), pa.py_buffer(data[: ends[-1]]))


def plain_letters(values: pa.Array) -> pa.Array:
    """Fold what is not ASCII: accents go, compatibility forms are resolved, and punctuation becomes a space."""
    if buffers(values)[1].max(initial=0) < 128:
        return values
    return changed(values, ~pc.string_is_ascii(values).to_numpy(zero_copy_only=False), _fold_unicode)


def _fold_unicode(values: pa.Array) -> pa.Array:
    values = pc.replace_substring(values, "´", "")  # typed for an apostrophe, but decomposes to a space
    values = pc.replace_substring_regex(pc.utf8_lower(pc.utf8_normalize(values, "NFKD")), _VANISHING, "")
    present = buffers(values)[1].tobytes()
    for letter, plain in _LETTERS.items():
        if letter.encode() in present:
            values = pc.replace_substring(values, letter, plain)
    return pc.replace_substring_regex(values, r"[^\x00-\x7f\pL\pM\pN]", " ")
