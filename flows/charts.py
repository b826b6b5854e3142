"""A bar chart as a Markdown image. A charting library would add a second to every flow run."""

from base64 import b64encode
from collections.abc import Sequence
from html import escape

ROW, LETTER, BARS, FIGURES = 20, 7, 320, 110  # pixels


def bar_chart(title: str, bars: Sequence[tuple[str, float, str]]) -> str:
    """Each bar has a label, a length, and a figure to print beside it."""
    low, high = min(0, *(bar[1] for bar in bars)), max(0, *(bar[1] for bar in bars))
    scale = BARS / ((high - low) or 1)
    labels = 16 + LETTER * max(len(bar[0]) for bar in bars)
    marks = [f'<text x="8" y="{ROW}" font-weight="bold">{escape(title)}</text>']
    for row, (label, length, figure) in enumerate(bars, 2):
        left, y = labels + (min(length, 0) - low) * scale, row * ROW
        colour = "#2b6cb0" if length >= 0 else "#c05621"
        marks += [
            f'<text x="{labels - 8}" y="{y}" text-anchor="end">{escape(label)}</text>',
            f'<rect x="{left:.1f}" y="{y - 12}" width="{abs(length) * scale:.1f}" height="15" fill="{colour}"/>',
            f'<text x="{left + abs(length) * scale + 6:.1f}" y="{y}">{escape(figure)}</text>',
        ]
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{labels + BARS + FIGURES}" height="{(len(bars) + 2) * ROW}" '
        f'font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="white"/>{"".join(marks)}</svg>'
    )
    return f"![{title}](data:image/svg+xml;base64,{b64encode(svg.encode()).decode()})"
