"""Rewrites the measured part of docs/performance.md."""

from pathlib import Path

from .process import Failure
from .results import Result

OPENING = "<!-- Written by ./dev bench --docs, down to the next such line. -->\n"
CLOSING = "<!-- End of the written part. -->\n"
COLUMNS = ["", "traceprobe", "Peer or floor", "Compared", "Target", "Result"]


def _row(cells: list[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"


def _section(name: str, result: Result) -> str:
    text = f"### {result.heading}\n\n`./dev bench {name}`\n\n"
    if result.figures:
        rows = [figure.cells() for figure in result.figures]
        used = [i for i in range(len(COLUMNS)) if any(row[i] for row in rows)]
        for row in [COLUMNS, ["---"] * len(COLUMNS), *rows]:
            text += _row([row[i] for i in used]).replace("| missed |", "| **missed** |")
        text += "\n"
    text += "".join(f"Skipped: {reason}.\n\n" for reason in result.skips)
    return text + ("This benchmark failed to finish.\n\n" if result.failure else "")


def _summary(results: dict[str, Result]) -> str:
    machines = " and on ".join(sorted({result.machine for result in results.values()}))
    verdicts = [f.verdict() for result in results.values() for f in result.figures if f.verdict()]
    text = f"Measured on {machines}.\n{verdicts.count('met')} of {len(verdicts)} targets are met."
    missing = [n for n, r in results.items() if any(f.verdict() == "missed" for f in r.figures)]
    if missing:
        text += f" The misses are in {', '.join(f'`{name}`' for name in missing)}."
    return text + "\n\n"


def redraw(path: Path, results: dict[str, Result]) -> None:
    before, _, rest = path.read_text().partition(OPENING)
    _, found, after = rest.partition(CLOSING)
    if not found:
        raise Failure(f"{path} has lost the two comments that enclose its figures")
    sections = "".join(_section(name, result) for name, result in results.items())
    path.write_text(f"{before}{OPENING}\n{_summary(results)}{sections}{CLOSING}{after}")
