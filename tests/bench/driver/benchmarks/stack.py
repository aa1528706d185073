"""Code that has no probes of ours: system calls, functions and stock probes."""

import signal
from functools import partial
from pathlib import Path
from statistics import median

from ..bench import Bench, Figures, require
from ..figure import Figure, Target, lost
from ..postgres import Postgres
from ..process import Process
from ..recorder import Recorder, traced
from ..workload import Workload

QUERIES_IN_TRANSACTION = 7


def _under_strace(bench: Bench) -> Workload:
    require("strace")
    log = bench.scratch / "strace.txt"
    return bench.stack.enter_context(
        Workload(bench.loops("direct"), "strace", "-T", "-ttt", "-o", log)
    )


def _beside_session(bench: Bench, bystander: Workload, count: int) -> tuple[float, float]:
    """The time of a call in a traced process, and in another one meanwhile."""
    with traced(bench, "direct", "kernel.syscall") as (workload, recorder):
        ours, other = (w.timer("syscall", count, clock="wall")() for w in (workload, bystander))
        recorder.stop_whole()
    return ours, other


def syscall(bench: Bench) -> Figures:
    """`kernel.syscall` on a loop of `getppid`"""
    count = bench.count(200_000)
    bystander = bench.stack.enter_context(Workload(bench.loops("direct")))
    untraced = bystander.timer("syscall", count, clock="wall")
    strace = None
    with bench.optional():
        strace = _under_strace(bench)
    rounds = [
        (
            untraced(),
            *_beside_session(bench, bystander, count),
            strace.timer("syscall", count // 50, clock="wall")() if strace else 0,
        )
        for _ in bench.rounds(7)
    ]
    base, ours, other, straced = (median(side) for side in zip(*rounds))
    added, target = straced - base if strace else None, Target("advantage", at_least=20)
    yield Figure("Added to each call", "ns", ours - base, "strace", added, target)
    title = "A call in a process that is not traced"
    yield Figure(title, "ns", other, "no session", base, Target("excess"))


def _kernel_load(bench: Bench, calls: int, rate: int) -> tuple[float, float, int]:
    """The megabytes written, the seconds taken and the events lost."""
    with traced(bench, "direct", "kernel.syscall,kernel.sched") as (workload, recorder):
        wall_ns = workload.run("paced-syscall", calls, parameter=rate)["wall_ns"]
        recorder.stop()
        return recorder.output.stat().st_size / 1e6, wall_ns / 1e9, recorder.lost


def kernel_load(bench: Bench) -> Figures:
    """Kernel events, to a capture file"""
    trial_calls, wanted_mb, seconds = 200_000, bench.count(300), bench.count(10)
    trial_mb, _, _ = _kernel_load(bench, trial_calls, 1_000_000)
    calls = int(1.05 * trial_calls * wanted_mb / trial_mb)
    megabytes, taken_s, events_lost = _kernel_load(bench, calls, calls // seconds)
    yield lost(f"{megabytes:.0f} MB in {taken_s:.0f} s", events_lost)
    yield Figure("Written", "MB/s", megabytes / taken_s, target=Target("value", at_least=15))


def function(bench: Bench) -> Figures:
    """`--function`"""
    words = ("--function", "bench_callee")
    count = bench.count(20_000)
    with traced(bench, "direct", "function,scope", "trace.tpr", *words) as (workload, recorder):
        ns = bench.medians(7, {loop: workload.timer(loop, count) for loop in ("call", "scope")})
        recorder.stop(4 * count * len(bench.rounds(7)))
    yield Figure("A call of an empty function", "ns", ns["call"], "direct `TP_SCOPE`", ns["scope"])


def _under_traceprobe(postgres: Postgres, transactions: int, output: Path) -> float:
    with Recorder(postgres.server.pid, "postgresql.query", output, "--follow") as recorder:
        rate = postgres.throughput(transactions)
        recorder.stop_whole()
        if recorder.events < 2 * QUERIES_IN_TRANSACTION * transactions:
            raise recorder.failure("missed queries")
    return rate


def _under_bpftrace(postgres: Postgres, transactions: int, output: Path) -> float:
    probe = f"usdt:{postgres.program}:postgresql:query"
    script = f"""
        {probe}__start {{ @began[tid] = nsecs; }}
        {probe}__done {{ printf("%d %lu %lu %s\\n", tid, nsecs, nsecs - @began[tid], str(arg0)); }}
    """

    def prints() -> bool:
        postgres.throughput(1)
        return output.exists() and "END" in output.read_text()

    output.unlink(missing_ok=True)
    # Without -p it needs this switch to accept probes that have semaphores.
    with Process("bpftrace", "--usdt-file-activation", "-o", output, "-e", script) as tracer:
        tracer.await_until(prints, "attached", 0.1)
        rate = postgres.throughput(transactions)
        tracer.finish(signal.SIGINT)
    return rate


def pgbench(bench: Bench) -> Figures:
    """Tracing each query of PostgreSQL, under pgbench's default workload"""
    postgres, transactions = Postgres(bench), bench.count(1500)
    sides = {
        "ours": partial(_under_traceprobe, postgres, transactions, bench.scratch / "trace.json"),
        "untraced": partial(postgres.throughput, transactions),
    }
    with bench.optional():
        require("bpftrace")
        sides["bpftrace"] = partial(
            _under_bpftrace, postgres, transactions, bench.scratch / "queries.txt"
        )
    postgres.throughput(transactions)
    # The rate drifts as the tables age, so each round is compared within itself.
    rounds = [{name: side() for name, side in sides.items()} for _ in bench.rounds(7)]
    loss = {
        name: median(100 * (1 - tps[name] / tps["untraced"]) for tps in rounds) for name in sides
    }
    target = Target("value", at_most=5)
    yield Figure("Throughput lost", "%", loss["ours"], "bpftrace", loss.get("bpftrace"), target)
    ours, untraced = (median(tps[name] for tps in rounds) for name in ("ours", "untraced"))
    yield Figure("Transactions a second", "", ours, "untraced", untraced)
