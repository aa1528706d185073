"""Every benchmark, in the order of docs/performance.md. Its docstring is its heading there."""

from collections.abc import Callable
from importlib import import_module
from pkgutil import iter_modules

from ..bench import Bench, Figures
from . import collector, control, node, probes, reading, stack

Benchmark = Callable[[Bench], Figures]

_ALL: list[Benchmark] = [
    probes.disabled,
    probes.direct,
    probes.buffered,
    probes.string,
    probes.scope,
    probes.slowdown,
    probes.pauses,
    probes.code_size,
    collector.direct_json,
    collector.buffered_json,
    collector.buffered_tpr,
    collector.startup,
    collector.attach,
    control.ctl_add,
    control.ctl_churn,
    control.flight,
    control.soak,
    control.listener,
    stack.syscall,
    stack.kernel_load,
    stack.function,
    stack.pgbench,
    reading.convert_json,
    reading.analyse,
    reading.read_json,
    node.node,
]
# A module may instead list its own, as ALL.
for _module in iter_modules(__path__):
    _ALL += getattr(import_module(f".{_module.name}", __name__), "ALL", [])

BENCHMARKS = {benchmark.__name__.replace("_", "-"): benchmark for benchmark in _ALL}
ONLY_BY_NAME = {"soak", "soak-fleet"}
