"""Programs with no probes and no frame pointers: stacks, waits and the arguments of calls."""

import os
import signal
import sys
from pathlib import Path
from statistics import median

from ..bench import CLI, Bench, Figures, require
from ..figure import Figure, Target
from ..process import Process, Word, output_of, run
from ..recorder import Recorder

CALLER = """
import os, sys, time
fd = os.open(sys.argv[1], os.O_RDONLY)
for line in sys.stdin:
    began = time.monotonic_ns()
    for _ in range(int(line)):
        os.pread(fd, 1, 0)
    print((time.monotonic_ns() - began) / int(line), flush=True)
"""


class Redis:
    """Debian's server and its benchmark, each on a CPU of its own."""

    def __init__(self, bench: Bench) -> None:
        require("redis-server", "redis-benchmark", "taskset")
        cpus = sorted(os.sched_getaffinity(0))
        self.socket = bench.scratch / "redis.sock"
        words: list[Word] = ["--port", 0, "--unixsocket", self.socket, "--save", ""]
        self.server = bench.stack.enter_context(
            Process("taskset", "-c", cpus[0], "redis-server", *words)
        )
        self.client: list[Word] = ["taskset", "-c", cpus[-1], "redis-benchmark", "-s", self.socket]
        self.server.await_until(self.socket.exists, "listened")

    def throughput(self, requests: int) -> float:
        table = output_of(*self.client, "-t", "set", "-n", requests, "--csv")
        return float(table.splitlines()[-1].split(",")[1].strip('"'))

    def loss(self, bench: Bench, category: str) -> float:
        """In percent. The machine's speed drifts, so each round is held against its neighbours."""
        requests = bench.count(20_000)
        untraced, losses = self.throughput(requests), []
        for _ in bench.rounds(31):
            with Recorder(self.server.pid, category, bench.scratch / "loss.tpr") as recorder:
                self.throughput(2 * requests)  # meanwhile the symbols are read
                traced = self.throughput(requests)
                recorder.stop_whole()
            before, untraced = untraced, self.throughput(requests)
            losses.append(100 * (1 - 2 * traced / (before + untraced)))
        return median(losses)


def _share_through(trace: Path, function: str) -> float:
    folded = output_of(CLI, "report", "--folded=samples", trace)
    stacks = [line.rsplit(" ", 1) for line in folded.splitlines()]
    through = sum(int(count) for stack, count in stacks if function in stack.split(";"))
    return 100 * through / sum(int(count) for _, count in stacks)


def whole_stacks(bench: Bench) -> Figures:
    """Stacks of Debian's Redis, sampled 999 times a second"""
    redis, ours, theirs = Redis(bench), bench.scratch / "stacks.tpr", bench.scratch / "perf.data"
    pid, perf_kb = redis.server.pid, None
    with Process(*redis.client, "-t", "set", "-l", "-q", "--csv", quit_with=signal.SIGTERM):
        run(CLI, "record", "-c", "kernel.cpu", "--stack-rate", 999, "-d3s", "-p", pid, "-o", ours)
        with bench.optional():
            require("perf")
            words: list[Word] = ["-N", "-F", 999, "--call-graph", "dwarf", "-p", pid, "-o", theirs]
            run("perf", "record", *words, "--", "sleep", 3)
            perf_kb = theirs.stat().st_size / 1e3
    whole = _share_through(ours, "aeMain")
    yield Figure("Samples that reach `aeMain`", "%", whole, target=Target("value", at_least=99))
    peer, target = "`perf record --call-graph dwarf`", Target("advantage", at_least=20)
    yield Figure("A capture of 3 s", "kB", ours.stat().st_size / 1e3, peer, perf_kb, target)


def sampling(bench: Bench) -> Figures:
    """`kernel.cpu` at 99 Hz, under redis-benchmark"""
    loss = Redis(bench).loss(bench, "kernel.cpu")
    yield Figure("Throughput lost", "%", loss, target=Target("value", at_most=2))


def waits(bench: Bench) -> Figures:
    """`kernel.wait`, under redis-benchmark"""
    loss = Redis(bench).loss(bench, "kernel.wait")
    yield Figure("Throughput lost", "%", loss, target=Target("value", at_most=3))


def _call_ns(caller: Process, count: int) -> float:
    caller.send(str(count))
    return float(caller.read_line())


def _traced_call_ns(bench: Bench, caller: Process, count: int) -> float:
    with Recorder(caller.pid, "kernel.syscall", bench.scratch / "calls.tpr") as recorder:
        ns = _call_ns(caller, count)
        recorder.stop_whole()
    return ns


def call_arguments(bench: Bench) -> Figures:
    """`kernel.syscall` on a loop of `pread`, with the path of its descriptor"""
    path, count = bench.scratch / "data" / "file", bench.count(100_000)
    path.parent.mkdir()
    path.write_text("x")
    command: list[Word] = [sys.executable, "-c", CALLER, path]
    caller = bench.stack.enter_context(Process(*command))
    sides = {
        "untraced": lambda: _call_ns(caller, count),
        "ours": lambda: _traced_call_ns(bench, caller, count),
    }
    with bench.optional():
        require("strace")
        log = bench.scratch / "strace.txt"
        straced = bench.stack.enter_context(Process("strace", "-yTttt", "-o", log, *command))
        sides["strace"] = lambda: _call_ns(straced, count // 50)
    ns = bench.medians(7, sides)
    added = {name: value - ns["untraced"] for name, value in ns.items()}
    target = Target("advantage", at_least=20)
    yield Figure("Added to each call", "ns", added["ours"], "`strace -y`", added.get("strace"), target)


ALL = [whole_stacks, sampling, waits, call_arguments]
