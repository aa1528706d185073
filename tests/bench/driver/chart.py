"""Draws docs/images/performance.svg: a panel of bars for each headline, each on its own scale."""

from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

from .figure import number
from .results import Result

WIDTH, MARGIN, LABEL_WIDTH, LONGEST_BAR, ROW_HEIGHT = 760, 20, 190, 430, 24
OURS, PEER, INK = "#1f6feb", "#afb8c1", "#1f2328"

# A benchmark, and the heading under which its first figure is drawn beside that figure's peers.
PANELS = {
    "agent-event": "An event of two integers, with the agent (shorter is better)",
    "agent-scope": "A scope, with the agent (shorter is better)",
    "direct": "An event of two integers, with BPF (shorter is better)",
    "syscall": "Time added to a traced system call (shorter is better)",
    "agent-startup": "From the command line to main, with the agent (shorter is better)",
    "convert-json": "Events converted in a second of CPU (longer is better)",
}


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    unit: str
    colour: str


def _bars(result: Result) -> list[Bar]:
    first = result.figures[0]
    bars = [Bar("traceprobe", first.value, first.unit, OURS)]
    for figure in result.figures:
        if figure.title == first.title and figure.peer and figure.peer_value is not None:
            bars.append(Bar(figure.peer, figure.peer_value, figure.unit, PEER))
    return sorted(bars, key=lambda bar: bar.value)


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{style}>{escape(text)}</text>'


def _panel(top: int, heading: str, bars: list[Bar]) -> list[str]:
    left = MARGIN + LABEL_WIDTH
    parts = [_text(MARGIN, top + 14, heading, ' font-weight="bold"')]
    for row, bar in enumerate(bars, 1):
        y, width = top + row * ROW_HEIGHT, max(LONGEST_BAR * bar.value / bars[-1].value, 1)
        parts += [
            _text(left - 10, y + 14, bar.label, ' text-anchor="end"'),
            f'<rect x="{left}" y="{y}" width="{width:.1f}" height="18" fill="{bar.colour}"/>',
            _text(left + width + 8, y + 14, f"{number(bar.value)} {bar.unit}"),
        ]
    return parts


def redraw(path: Path, results: dict[str, Result]) -> None:
    parts, top = [], MARGIN
    for name, heading in PANELS.items():
        if name in results and results[name].figures:
            bars = _bars(results[name])
            parts += _panel(top, heading, bars)
            top += (len(bars) + 1) * ROW_HEIGHT + 14
    opening = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{top}" '
        f'viewBox="0 0 {WIDTH} {top}" font-family="sans-serif" font-size="14" fill="{INK}">',
        "<title>traceprobe beside its peers and floors</title>",
        '<rect width="100%" height="100%" fill="#fff"/>',
    ]
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join([*opening, *parts, "</svg>\n"]))
