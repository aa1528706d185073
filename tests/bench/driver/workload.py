"""Drives workloads/loops.c."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from .process import PATIENCE_S, Process, Word


class Workload(Process):
    def __init__(self, program: Path, *launcher: Word, **options: Any) -> None:
        super().__init__(*launcher, program, **options)
        self.program = program
        self.read_line()

    def begin(self, loop: str, count: int, threads: int = 1, parameter: int = 0) -> None:
        self.send(f"{loop} {count} {threads} {parameter}")

    def result(self, patience_s: float = PATIENCE_S) -> dict[str, float]:
        result: dict[str, float] = json.loads(self.read_line(patience_s))
        return result

    def run(self, loop: str, count: int, threads: int = 1, parameter: int = 0) -> dict[str, float]:
        self.begin(loop, count, threads, parameter)
        return self.result()

    def cost_ns(self, loop: str, count: int, threads: int, clock: str, parameter: int) -> float:
        return self.run(loop, count, threads, parameter)[f"{clock}_ns"] / count

    def timer(
        self, loop: str, count: int, threads: int = 1, clock: str = "cpu", parameter: int = 0
    ) -> Callable[[], float]:
        """A side for Bench.medians: nanoseconds an iteration, on the "cpu" or the "wall" clock."""
        return partial(self.cost_ns, loop, count, threads, clock, parameter)
