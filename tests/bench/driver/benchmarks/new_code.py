"""What following forks, programs and libraries costs a target, and everyone else."""

import shutil
from functools import partial
from pathlib import Path

from ..bench import CLI, Bench, Figures
from ..figure import Figure, Target, lost
from ..process import Process, Word, output_of, run
from ..recorder import Recorder
from ..workload import Workload


def _libraries(bench: Bench, count: int) -> list[Path]:
    source, first = bench.scratch / "empty.c", bench.scratch / "empty.so"
    source.write_text("void nothing(void) {}\n")
    run("cc", "-shared", "-fPIC", source, "-o", first)
    return [Path(shutil.copy(first, bench.scratch / f"{i}.so")) for i in range(count)]


def _time_us(*argv: Word) -> float:
    return float(output_of(*argv))


def _beside_a_session_us(bench: Bench, *argv: Word) -> float:
    output = bench.scratch / "trace.tpr"
    with Process(CLI, "record", "--engine=bpf", "-o", output, "--", "sh", "-c", "echo; read _") as tracer:
        tracer.read_line()
        taken = _time_us(*argv)
        tracer.send("")
        tracer.finish()
    return taken


def bystander(bench: Bench) -> Figures:
    """A process that is not traced, while BPF follows a command"""
    program, within = bench.program("new_code.c", "new-code"), Target("ratio", at_most=1.05)
    cases: list[tuple[str, str, list[Word], Target]] = [
        ("`fork`", "µs", ["fork"], within),
        ("`fork` and `exec`", "µs", ["exec"], within),
        ("`dlopen`", "µs", ["load", *_libraries(bench, 200)], within),
        ("The cheapest system call", "ns", ["call"], Target("excess")),
    ]
    for title, unit, words, target in cases:
        sides = {
            "beside": partial(_beside_a_session_us, bench, program, *words),
            "alone": partial(_time_us, program, *words),
        }
        times = bench.medians(11, sides)
        yield Figure(title, unit, times["beside"], "With no session", times["alone"], target)


def new_code(bench: Bench) -> Figures:
    """New code in a process that BPF follows"""
    program = bench.program("new_code.c", "new-code")
    record: list[Word] = [CLI, "record", "--engine=bpf", "-o", bench.scratch / "trace.tpr", "--"]
    libraries, load = _libraries(bench, bench.count(2000)), Target("excess", at_most=500)
    crowded: list[Word] = ["env", "MAPPINGS=60000", program, "load", *libraries[:100]]
    cases: list[tuple[str, list[Word], Target]] = [
        ("`fork`", [program, "fork"], Target("excess", at_most=1000)),
        ("`fork` and `exec`", [program, "exec"], Target("excess")),
        ("`dlopen` of one of 2,000 libraries with no sites", [program, "load", *libraries], load),
        ("`dlopen` beside 60,000 mappings", crowded, load),
    ]
    for title, argv, target in cases:
        sides = {"traced": partial(_time_us, *record, *argv), "alone": partial(_time_us, *argv)}
        times = bench.medians(3, sides)
        yield Figure(title, "µs", times["traced"], "Untraced", times["alone"], target)


def giant(bench: Bench) -> Figures:
    """A busy target beside one of 3 GiB that forks"""
    program = bench.program("new_code.c", "new-code-buffered", "-DTRACEPROBE_BUFFERED")
    count, output = bench.count(40_000_000), bench.scratch / "trace.tpr"
    with Process(program, "giant") as forker, Workload(bench.loops("buffered")) as busy:
        forker.read_line()
        with Recorder(busy.pid, "event,giant", output, "--engine=bpf", "-p", forker.pid) as session:
            busy.run("paced-event", count, parameter=20_000_000)
            yield lost(f"{count / 1e6:g} million events, at 20 million a second", session.stop().lost)


ALL = [bystander, new_code, giant]
