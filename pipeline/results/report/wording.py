"""How numbers and users' labels are written for a reader."""

import re
from collections.abc import Callable

from linkcount.pipeline.results.report.language import _, current
from linkcount.pipeline.results.report.language import number as localised

# Control characters are no valid SVG, and an unclosed change of direction would reverse the digits after it.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff\ud800-\udfff]")


def count(number: float | None) -> str:
    return "–" if number is None else localised(f"{number:z,.0f}")


def share(rate: float | None) -> str:
    """A percentage that is never rounded to none or all."""
    if rate is None:
        return "–"
    if rate in (0, 1):
        return f"{rate:.0%}"
    if rate < 0.0001 or 0.9999 < rate < 1:
        return _("under 0.01%") if rate < 0.5 else _("over 99.99%")
    return localised(f"{rate:.2%}" if rate < 0.001 or 0.999 < rate < 1 else f"{rate:.1%}")


def rate(estimate: float | None) -> str:
    """An estimated error rate, which is never claimed to be none at all."""
    return share(None if estimate is None else max(estimate, 1e-9))


def bits(number: float | None) -> str:
    return "–" if number is None else localised(f"{number:z.1f}").replace("-", "−")


def level(confidence: float) -> str:
    return localised(f"{confidence * 100:g}%")


def span(lower: float | None, upper: float | None, write: Callable[[float], str] = count) -> str:
    if lower is None:
        return "–"
    if upper is None:
        return _("{lower} or more", lower=write(lower))
    return _("{lower} to {upper}", lower=write(lower), upper=write(upper))


def counted(number: float, one: str, many: str = "") -> str:
    noun = current().messages.ngettext(one, many or f"{one}s", round(number))
    return f"{count(number)} {noun}"


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)


def shortened(text: str, most: int) -> str:
    """Cut from the middle, since long names often differ only at their ends."""
    text = " ".join(printable(text).split())
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most - most // 2 - 1) :]}"
