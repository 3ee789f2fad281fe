"""Draws groups of bars as SVG."""

from html import escape
from pathlib import Path
from typing import Mapping, Sequence

COLOURS = ["#d55e00", "#999999", "#9ecae1", "#4292c6", "#08519c", "#e6ab02", "#009e73"]
LEFT, TOP, WIDTH, BAR = 120, 60, 560, 9


def text(x: float, y: float, words: str, size: int = 12) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" font-size="{size}">{escape(words)}</text>'


def bar(x: float, y: float, width: float, series: int) -> str:
    return (f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{BAR - 1}" '
            f'fill="{COLOURS[series]}"/>')


def draw(path: Path, title: str, series: Sequence[str],
         groups: Mapping[str, Sequence[float]]) -> None:
    scale = WIDTH / max(max(values) for values in groups.values())
    parts = [text(10, 20, title, 14)]
    for index, name in enumerate(series):
        parts += [bar(10 + 104 * index, 34, BAR, index), text(22 + 104 * index, 42, name, 10)]
    y = TOP
    for name, values in groups.items():
        parts.append(text(10, y + BAR * len(values) / 2 + 4, name))
        for index, value in enumerate(values):
            parts += [bar(LEFT, y, value * scale, index),
                      text(LEFT + value * scale + 3, y + BAR - 2, f"{value:.2f}", 8)]
            y += BAR
        y += BAR
    path.write_text(f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + WIDTH + 60}" '
                    f'height="{y}" font-family="sans-serif">\n'
                    '<rect width="100%" height="100%" fill="white"/>\n'
                    + "\n".join(parts) + "\n</svg>\n")
