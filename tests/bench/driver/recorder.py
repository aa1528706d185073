"""Drives `traceprobe record`."""

import os
import re
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from .bench import CLI, Bench
from .process import MIB, Failure, Process, Word, output_of
from .workload import Workload


class Recorder(Process):
    """A session on a running process. It is recording once it has been made."""

    def __init__(self, pid: int, categories: str, output: Path | str, *words: Word, **options: Any):
        words = ("-c", categories, "-p", pid, "-o", output, *words)
        super().__init__(CLI, "record", *words, **options)
        self.output = Path(output)
        self.events = self.lost = 0
        self.await_until(lambda: "traceprobe: recording" in self.errors(), "began to record")

    def rings_mib(self) -> float:
        """As the resident size counts them: the kernel maps each ring twice."""
        maps = Path(f"/proc/{self.pid}/maps").read_text()
        ranges = re.findall(r"^(\w+)-(\w+) .*bpf-map$", maps, re.M)
        return sum(int(end, 16) - int(start, 16) for start, end in ranges) / MIB

    def stop(self, fired: int | None = None) -> Self:
        """`fired` is the number of hits that the session must account for."""
        self.finish(signal.SIGINT)
        totals = re.search(r"wrote .*: ([\d,]+) events?\D+([\d,]+) lost", self.errors())
        if not totals:
            raise self.failure("printed no totals")
        self.events, self.lost = (int(total.replace(",", "")) for total in totals.groups())
        if fired is not None and self.events + self.lost != fired:
            raise self.failure(f"did not account for {fired:,} hits")
        return self

    def stop_whole(self) -> None:
        """For the cost of an event: one that is dropped, or never recorded, is cheaper."""
        self.stop()
        if self.lost or not self.events:
            raise Failure(f"{self.events:,} events were recorded and {self.lost:,} lost")


def with_agent() -> dict[str, str]:
    """The environment of a process that has the agent."""
    return {**os.environ, "LD_PRELOAD": output_of(CLI, "agent").strip()}


@contextmanager
def traced(
    bench: Bench,
    lane: str,
    categories: str,
    output: str = "trace.tpr",
    *words: Word,
    engine: str = "bpf",
) -> Iterator[tuple[Workload, Recorder]]:
    """A workload and a session on it. The trace is deleted afterwards, as it may be huge."""
    program = bench.loops(lane)
    path = program.parent / output
    environment = with_agent() if engine == "agent" else None
    with Workload(program, env=environment) as workload, Recorder(
        workload.pid, categories, path, f"--engine={engine}", *words
    ) as recorder:
        yield workload, recorder
    path.unlink(missing_ok=True)


def capture(bench: Bench, loop: str, count: int, hits: int) -> Path:
    """A .tpr file of that loop in the buffered lane, with `hits` in it and none lost."""
    program = bench.loops("buffered")
    path = program.parent / f"{loop}.tpr"
    with Workload(program) as workload, Recorder(workload.pid, loop, path) as recorder:
        workload.run(f"paced-{loop}", count, parameter=5_000_000 * count // hits)
        if recorder.stop(hits).lost:
            raise recorder.failure("lost events")
    return path
