"""The command line: runs benchmarks, prints and saves their figures, and redraws the docs."""

import argparse
import os
import signal
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from . import chart, page, results
from .bench import CACHE, CLI, ROOT, Bench
from .benchmarks import BENCHMARKS, ONLY_BY_NAME
from .figure import Figure
from .process import Failure
from .results import Result


def _parse() -> argparse.Namespace:
    names = "".join(f"  {name:15}{b.__doc__}\n" for name, b in BENCHMARKS.items())
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description="Measures traceprobe beside its peers.",
        epilog=f"benchmarks ({', '.join(ONLY_BY_NAME)} runs only when named):\n{names}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="the default is all of them")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--quick", action="store_true", help="short runs, to see that they work")
    mode.add_argument("--docs", action="store_true", help="then redraw docs/performance.md")
    mode.add_argument("--redraw", action="store_true", help="only redraw it, from saved results")
    arguments = parser.parse_intermixed_args()
    for name in arguments.names:
        if name not in BENCHMARKS:
            parser.error(f'there is no benchmark "{name}" (there are: {", ".join(BENCHMARKS)})')
    return arguments


def _show(figure: Figure) -> None:
    title, value, peer, compared, target, verdict = figure.cells()
    details = [value, peer, compared, target and f"target {target}"]
    mark = "MISSED" if verdict == "missed" else verdict
    print(f"  {mark:7}{title}: {'; '.join(filter(None, details))}".replace("`", ""), flush=True)


def _measure(name: str, quick: bool) -> Result:
    benchmark, began = BENCHMARKS[name], time.monotonic()
    heading, figures, failure = benchmark.__doc__ or name, [], None
    print(f"{name}: {heading}".replace("`", ""), flush=True)
    # Not in /tmp, which may be memory: a capture takes gigabytes.
    with tempfile.TemporaryDirectory(prefix="traceprobe-bench-", dir="/var/tmp") as scratch:
        bench = Bench(Path(scratch), ExitStack(), quick)
        try:
            with bench.stack, bench.optional():
                for figure in benchmark(bench):
                    figures.append(figure)
                    _show(figure)
        except (Failure, OSError) as error:
            failure = str(error)
            print(f"  FAILED {failure}", file=sys.stderr)
    seconds = round(time.monotonic() - began, 1)
    return Result(heading, results.describe_machine(), figures, bench.skips, failure, seconds)


def _run(names: list[str], quick: bool, path: Path) -> bool:
    """False if a benchmark failed. A missed target is a result like any other."""
    if os.geteuid() or not CLI.exists():
        sys.exit("bench: this needs root and a build; run ./dev bench")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    ran: dict[str, Result] = {}
    for name in names:
        ran[name] = _measure(name, quick)
        results.save(path, results.load(path) | ran)
    verdicts = [figure.verdict() for result in ran.values() for figure in result.figures]
    failed = [name for name, result in ran.items() if result.failure]
    print(
        f"\n{verdicts.count('met')} met, {verdicts.count('missed')} missed, "
        f"{sum(len(result.skips) for result in ran.values())} skipped, {len(failed)} failed, "
        f"in {sum(result.seconds for result in ran.values()):.0f} s; see {path}"
    )
    return not failed


def _redraw(path: Path) -> None:
    saved = results.load(path)
    absent = [name for name in BENCHMARKS if name not in saved and name not in ONLY_BY_NAME]
    if absent:
        sys.exit(f"bench: the docs need every result; run ./dev bench --docs {' '.join(absent)}")
    ordered = {name: saved[name] for name in BENCHMARKS if name in saved}
    page.redraw(ROOT / "docs/performance.md", ordered)
    chart.redraw(ROOT / "docs/images/performance.svg", ordered)
    print("redrew docs/performance.md and docs/images/performance.svg")


def main() -> int:
    arguments = _parse()
    path = CACHE / ("quick.json" if arguments.quick else "results.json")
    names = arguments.names or [name for name in BENCHMARKS if name not in ONLY_BY_NAME]
    try:
        succeeded = arguments.redraw or _run(names, arguments.quick, path)
        if arguments.docs or arguments.redraw:
            _redraw(path)
    except Failure as failure:
        sys.exit(f"bench: {failure}")
    except KeyboardInterrupt:
        return 130
    return 0 if succeeded else 1
