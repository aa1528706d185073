"""The questions that `report` answers."""

from pathlib import Path

from ..bench import CLI, Bench, Figures
from ..figure import Figure, Target
from ..process import run
from ..recorder import capture

QUESTIONS = [
    ("--by", "thread"),
    ("--tree",),
    ("--outliers", "*"),
    ("--where", "duration > 1ms"),
]


def _names(folder: Path, count: int, distinct: int) -> Path:
    path = folder / "names.tpr"
    source = path.with_suffix(".json")
    with source.open("w") as file:
        for i in range(count):
            file.write(f'{{"ph":"X","name":"job {i % distinct}","ts":{2 * i},"dur":1}}\n')
    run(CLI, "convert", source, "-o", path)
    source.unlink()
    return path


def questions(bench: Bench) -> Figures:
    """Asking `report` more than which span is slowest"""
    hits = bench.count(6_000_000)
    trace = capture(bench, "request", hits // 3, hits)
    plain = hits / run(CLI, "report", trace).cpu_s / 1e6
    for question in QUESTIONS:
        rate = hits / run(CLI, "report", *question, trace).cpu_s / 1e6
        yield Figure(f"`{question[0]}`, events a second of CPU", "million", rate, "`report`", plain)
    count = bench.count(1_000_000)
    many, few = (
        run(CLI, "report", _names(trace.parent, count, distinct)).peak_mib
        for distinct in (count, 10)
    )
    yield Figure(
        f"Memory for {count:,} names", "MiB", many, "ten names", few, Target("excess", at_most=32)
    )


ALL = [questions]
