"""`convert` and `report`."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from .. import peers
from ..bench import CLI, Bench, Figures, require
from ..figure import Figure, Target
from ..process import Failure, Process, run
from ..recorder import capture

FLAT = Target("excess", at_most=2)


def _convert(source: Path, suffix: str) -> Process:
    output = source.with_suffix(suffix)
    output.unlink(missing_ok=True)  # or freeing its pages would be part of the cost
    return run(CLI, "convert", source, "-o", output)


def _report(source: Path) -> Process:
    return run(CLI, "report", source)


def _rate(events: int, process: Process) -> float:
    return events / process.cpu_s / 1e6


def _lttng_trace(bench: Bench, count: int) -> Path:
    require("babeltrace2")
    lttng = peers.Lttng(bench)
    lttng.start()
    lttng.workload.run("event", count)
    lttng.stop_whole()
    return lttng.trace


def _babeltrace_rate(trace: Path, count: int) -> float:
    text = trace.with_suffix(".txt")
    with text.open("w+b") as output:
        rate = _rate(count, run("babeltrace2", trace, stdout=output))
        output.seek(0)
        if sum(1 for _ in output) != count:
            raise Failure(f"babeltrace2 did not print {count:,} events")
    text.unlink()
    return rate


def convert_json(bench: Bench) -> Figures:
    """From a capture file to JSON"""
    count = bench.count(10_000_000)
    large, small = (capture(bench, "event", n, n) for n in (count, count // 10))
    sides = {"ours": lambda: _rate(count, _convert(large, ".json"))}
    with bench.optional():
        sides["babeltrace2"] = partial(
            _babeltrace_rate, _lttng_trace(bench, count // 10), count // 10
        )
    rate = bench.medians(3, sides)
    title, target = "Events, a second of CPU", Target("ratio", at_least=10)
    yield Figure(
        title, "million", rate["ours"], "babeltrace2 to text", rate.get("babeltrace2"), target
    )
    large_mib, small_mib = (_convert(source, ".json").peak_mib for source in (large, small))
    yield Figure("Memory", "MiB", large_mib, "a tenth of the events", small_mib, FLAT)


def _requests(bench: Bench, hits: int) -> Path:
    return capture(bench, "request", hits // 3, hits)


def analyse(bench: Bench) -> Figures:
    """From a capture file to Perfetto's format, and to a report"""
    hits = bench.count(15_000_000)
    large, small = _requests(bench, hits), _requests(bench, hits // 10)
    jobs = {"`convert`": partial(_convert, suffix=".pftrace"), "`report`": partial(_report)}
    for name, job in jobs.items():
        runs = [(job(large), job(small)) for _ in bench.rounds(3)]
        rate = median(_rate(hits, process) for process, _ in runs)
        yield Figure(
            f"{name}, events a second of CPU", "million", rate, target=Target("value", at_least=10)
        )
        large_mib, small_mib = (median(p.peak_mib for p in side) for side in zip(*runs))
        yield Figure(f"{name}, memory", "MiB", large_mib, "a tenth of the events", small_mib, FLAT)
    _convert(small, ".json")
    proto_mb, json_mb = (small.with_suffix(s).stat().st_size / 1e6 for s in (".pftrace", ".json"))
    yield Figure(
        "Size of the protobuf", "MB", proto_mb, "JSON", json_mb, Target("advantage", at_least=3)
    )


def read_json(bench: Bench) -> Figures:
    """Reading Chrome JSON"""
    source = _requests(bench, bench.count(600_000))
    _convert(source, ".json")
    trace = source.with_suffix(".json")
    sides = {"ours": lambda: 1e3 * _report(trace).cpu_s}
    with bench.optional():
        require("jq")
        sides["jq"] = lambda: 1e3 * run("jq", "empty", trace).cpu_s
    ms = bench.medians(3, sides)
    title = f"CPU time of `report` on {trace.stat().st_size / 1e6:.0f} MB"
    yield Figure(
        title, "ms", ms["ours"], "`jq empty`", ms.get("jq"), Target("advantage", at_least=5)
    )


def _sizes(bench: Bench) -> list[int]:
    """Millions of events: BENCH_MILLIONS=1,10,100 needs 30 GB of disk and some minutes."""
    millions = os.environ.get("BENCH_MILLIONS", "1,10").split(",")
    return [bench.count(int(each) * 1_000_000) for each in millions]


def large_inputs(bench: Bench) -> Figures:
    """Traces that must be sorted: JSON, and merges"""
    for hits in _sizes(bench):
        halves = [_requests(bench, hits // 2 // 3 * 3) for _ in range(2)]
        trace = halves[0].with_suffix(".json")
        jobs = {"Merging two captures": run(CLI, "convert", *halves, "-o", trace)}
        jobs["`report` on JSON"] = _report(trace)
        for name, process in jobs.items():
            title = f"{name}, {hits / 1e6:g} million events"
            yield Figure(f"{title}, a second of CPU", "million", _rate(hits, process))
            yield Figure(
                f"{title}, memory", "MiB", process.peak_mib, target=Target("value", at_most=256)
            )
        for path in (*halves, trace):
            path.unlink()


def requests(bench: Bench) -> Figures:
    """Requests from a capture"""
    hits = bench.count(9_000_000)
    large, small = _requests(bench, hits), _requests(bench, hits // 3)
    rows = ("--format", "rows", "-o", os.devnull)
    jobs = {
        "Rows with their ids": ("convert", *rows),
        "`--slow-requests`": ("convert", "--slow-requests", "1s", *rows),
        "`report --tree`": ("report", "--tree"),
    }
    for name, words in jobs.items():
        runs = [run(CLI, *words, large) for _ in bench.rounds(3)]
        rate = median(_rate(hits, process) for process in runs)
        yield Figure(
            f"{name}, events a second of CPU", "million", rate, target=Target("value", at_least=5)
        )
        small_mib = run(CLI, *words, small).peak_mib
        yield Figure(
            f"{name}, memory", "MiB", runs[0].peak_mib, "a third of the events", small_mib, FLAT
        )


ALL: list[Callable[[Bench], Figures]] = [large_inputs, requests]
