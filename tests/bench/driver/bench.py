"""What a benchmark is given: its folders, its sizes, and the workloads."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from .figure import Figure
from .process import Word, run

ROOT = Path(__file__).resolve().parents[3]
BUILD = ROOT / "build"
CACHE = BUILD / "bench"
CLI = Path(os.environ.get("TEST_CLI", BUILD / "cli/traceprobe"))
WORKLOADS = ROOT / "tests/bench/workloads"
LANES: dict[str, list[str]] = {"direct": [], "buffered": ["-DTRACEPROBE_BUFFERED"]}

Figures = Iterator[Figure]


class Missing(Exception):
    """This machine lacks a peer or a feature."""


def require(*programs: str) -> None:
    for program in programs:
        if not shutil.which(program):
            raise Missing(f"{program} is not installed")


@dataclass
class Bench:
    """One run of one benchmark. `stack` ends its processes, and then its folder goes."""

    scratch: Path
    stack: ExitStack
    quick: bool
    skips: list[str] = field(default_factory=list)

    def count(self, full: int) -> int:
        return max(full // 10, 1) if self.quick else full

    def rounds(self, full: int) -> range:
        return range(min(full, 1 + full // 4) if self.quick else full)

    def skip(self, reason: str) -> None:
        if reason not in self.skips:
            self.skips.append(reason)
            print(f"  skipped: {reason}", file=sys.stderr)

    @contextmanager
    def optional(self) -> Iterator[None]:
        """For a peer: without it, the benchmark goes on."""
        try:
            yield
        except Missing as missing:
            self.skip(str(missing))

    def medians(self, rounds: int, sides: Mapping[str, Callable[[], float]]) -> dict[str, float]:
        """The sides take turns, so that a slow spell of the machine falls on all of them."""
        samples = [{name: side() for name, side in sides.items()} for _ in self.rounds(rounds)]
        return {name: median(sample[name] for sample in samples) for name in sides}

    def program(self, source: str, name: str, *flags: Word, compiler: str = "cc") -> Path:
        """Builds a workload. Each call gives a new file, so that no other probe is on its sites."""
        built = CACHE / name
        inputs = [*WORKLOADS.iterdir(), ROOT / "usdt/traceprobe.h"]
        inputs += [*ROOT.glob("usdt/traceprobe/**/*.h"), *ROOT.glob("include/**/*.h")]
        if not built.exists() or any(p.stat().st_mtime > built.stat().st_mtime for p in inputs):
            CACHE.mkdir(parents=True, exist_ok=True)
            # Where a loop of one cycle lies in its cache line would outweigh a disabled site.
            options = ["-O2", "-g", "-falign-loops=64", "-pthread", "-D_GNU_SOURCE"]
            includes = [f"-I{path}" for path in (ROOT / "usdt", ROOT / "include", WORKLOADS)]
            run(compiler, *options, *includes, WORKLOADS / source, *flags, "-o", built)
        return Path(shutil.copy(built, tempfile.mkdtemp(dir=self.scratch)))

    def sites(self, tracer: str, steps: int, *flags: str) -> tuple[Path, Path]:
        """A program with one site, and the same program with a site at each of its steps."""
        one, many = (
            self.program(
                "sites.c", f"sites-{tracer}-{n}-{steps}", f"-DSITES={n}", f"-DSTEPS={steps}", *flags
            )
            for n in (1, steps)
        )
        return one, many

    def loops(self, lane: str) -> Path:
        return self.program("loops.c", f"loops-{lane}", *LANES[lane])
