"""What sites add to a build."""

import resource
from functools import partial
from pathlib import Path

from .. import peers
from ..bench import LANES, ROOT, Bench, Figures, require
from ..figure import Figure, Target
from ..process import run

COMPILERS = {"GCC, C": "gcc", "Clang, C": "clang", "GCC, C++": "g++", "Clang, C++": "clang++"}

# An event of LTTng's is declared once, which is where most of its time goes, and then used.
LTTNG_EVENT = """LTTNG_UST_TRACEPOINT_EVENT(bench, event{i}, LTTNG_UST_TP_ARGS(int, a, long, b),
LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(int, a, a) lttng_ust_field_integer(long, b, b)))
"""
LTTNG_PROVIDER = """#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bench
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "events.h"
#if !defined(EVENTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define EVENTS_H
#include <lttng/tracepoint.h>
{events}#endif
#include <lttng/tracepoint-event.h>
"""
LTTNG_HEAD = """#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "events.h"
"""


def _seconds(folder: Path, command: list[str], head: str, site: str, sites: int, size: int) -> float:
    """The CPU time for a file of `size` functions, of which the first `sites` have the site."""
    bodies = (site.format(i=i) if i < sites else "" for i in range(size))
    functions = (f"void f{i}(int a, long b) {{ {body} g({i}); }}" for i, body in enumerate(bodies))
    events = "".join(LTTNG_EVENT.format(i=i) for i in range(sites))
    source = folder / ("sites.cc" if "++" in command[0] else "sites.c")
    source.write_text(head + "void g(int);\n" + "\n".join(functions))
    (folder / "events.h").write_text(LTTNG_PROVIDER.format(events=events))
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    run(*command, "-O2", f"-I{ROOT / 'usdt'}", f"-I{folder}", "-c", source, "-o", folder / "sites.o")
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def _site_ms(bench: Bench, command: list[str], head: str, site: str, size: int) -> float:
    seconds = partial(_seconds, bench.scratch, command, head, site)
    cpu_s = bench.medians(3, {"one": lambda: seconds(1, size), "all": lambda: seconds(size, size)})
    return (cpu_s["all"] - cpu_s["one"]) / (size - 1) * 1000


def compile_time(bench: Bench) -> Figures:
    """Compile time for each scope of two arguments, at -O2"""
    scope = 'TP_SCOPE("bench", "event{i}", "a", a, "b", b);'
    tracepoint = "lttng_ust_tracepoint(bench, event{i}, a, b);"
    for title, compiler in COMPILERS.items():
        with bench.optional():
            require(compiler)
            lttng = None
            with bench.optional():
                peers.require_lttng()
                lttng = _site_ms(bench, [compiler], LTTNG_HEAD, tracepoint, 16)
            for lane, flags in LANES.items():
                head = "#include <traceprobe.h>\n"
                ours = _site_ms(bench, [compiler, *flags], head, scope, 100)
                row = f"{title}, {lane} lane"
                yield Figure(row, "ms", ours, target=Target("value", at_most=3))
                peer = "LTTng-UST, an event of its own"
                yield Figure(f"{row}, beside LTTng", "ms", ours, peer, lttng, Target("ratio", at_most=1))


ALL = [compile_time]
