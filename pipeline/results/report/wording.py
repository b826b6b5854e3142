"""How numbers and users' labels are written for a reader."""

import re

# Control characters are no valid SVG, and an unclosed change of direction would reverse the digits after it.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff\ud800-\udfff]")


def count(number: float | None) -> str:
    return "–" if number is None else f"{number:,.0f}"


def share(rate: float | None) -> str:
    """A percentage that is never rounded to none or all."""
    if rate is None:
        return "–"
    if rate in (0, 1):
        return f"{rate:.0%}"
    if rate < 0.0001 or 0.9999 < rate < 1:
        return "under 0.01%" if rate < 0.5 else "over 99.99%"
    return f"{rate:.2%}" if rate < 0.001 or 0.999 < rate < 1 else f"{rate:.1%}"


def rate(estimate: float | None) -> str:
    """An estimated error rate, which is never claimed to be none at all."""
    return share(None if estimate is None else max(estimate, 1e-9))


def bits(number: float | None) -> str:
    return "–" if number is None else f"{number:z.1f}".replace("-", "−")


def level(confidence: float) -> str:
    return f"{confidence * 100:g}%"


def span(lower: float | None, upper: float | None) -> str:
    if lower is None:
        return "–"
    return f"{count(lower)} or more" if upper is None else f"{count(lower)} to {count(upper)}"


def counted(number: float, one: str, many: str = "") -> str:
    return f"{count(number)} {one if round(number) == 1 else many or one + 's'}"


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)


def shortened(text: str, most: int) -> str:
    """Cut from the middle, since long names often differ only at their ends."""
    text = " ".join(printable(text).split())
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most - most // 2 - 1) :]}"
