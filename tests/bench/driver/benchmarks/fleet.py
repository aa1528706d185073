"""Outputs for a fleet: OTLP and rows."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from typing import Any

from ..bench import LANES, Bench, Figures, Missing
from ..figure import Figure, Target, lost
from ..process import Failure, Process, Word, output_of
from ..recorder import Recorder

RATE = 1_000_000
FLEET, FLEET_RATE = "So for 1,000 hosts of 10,000 spans a second", 10_000_000
SDK_LIBRARIES = ("trace", "common", "resources", "exporter_otlp_http")


class _Discard(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    received = 0

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_POST(self) -> None:
        _Discard.received += len(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()


@contextmanager
def _receiver() -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), _Discard) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@contextmanager
def _session(bench: Bench, output: str, *words: Word) -> Iterator[tuple[Process, Recorder]]:
    program = bench.program("../fleet/spans.c", "fleet-spans", *LANES["buffered"])
    with Process(program) as workload:
        workload.read_line()
        with Recorder(workload.pid, "http", output, *words) as recorder:
            yield workload, recorder


def _costs(bench: Bench, count: int, output: str, *words: Word) -> tuple[float, float, float]:
    """For a span: the seconds of CPU of the collector and of the program, and the bytes sent."""
    with _session(bench, output, *words) as (workload, recorder):
        before_s, _Discard.received = recorder.cpu_now_s(), 0
        workload.send(f"{count} {RATE}")
        program_s = float(workload.read_line())
        if recorder.stop(0 if "--slow-requests" in words else 2 * count).lost:
            raise recorder.failure("lost events")
    return (recorder.cpu_s - before_s) / count, program_s / count, _Discard.received / count


def _sdk_program(bench: Bench) -> Path:
    prefix = Path(os.environ.get("TEST_CONDA", "/nowhere"))
    if not (prefix / "include/opentelemetry").exists():
        raise Missing("conda-forge's libopentelemetry-cpp is not installed")
    flags = ["-std=c++17", f"-isystem{prefix}/include"]
    flags += [f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
    flags += [f"-lopentelemetry_{name}" for name in SDK_LIBRARIES]
    return bench.program("../fleet/spans_otel.cc", "fleet-spans-otel", *flags, compiler="c++")


def _sdk_rate(program: Path, url: str, count: int) -> float:
    _Discard.received = 0
    cpu_s = float(output_of(program, f"{url}/v1/traces", count))
    if _Discard.received < 50 * count:
        raise Failure("the SDK did not send every span")
    return count / cpu_s / 1e6


def _median_costs(bench: Bench, output: str, *words: Word) -> tuple[float, float, float]:
    runs = sorted(_costs(bench, bench.count(1_000_000), output, *words) for _ in bench.rounds(3))
    return runs[len(runs) // 2]


def otlp(bench: Bench) -> Figures:
    """Spans to an OTLP receiver"""
    with _receiver() as url:
        collector_s, program_s, size = _median_costs(bench, url)
        slow_s, _, _ = _median_costs(bench, url, "--slow-requests", "1s")
        sdk = {}
        with bench.optional():
            side = partial(_sdk_rate, _sdk_program(bench), url, bench.count(200_000))
            sdk = bench.medians(3, {"sdk": side})
    title, target = "Spans a second of the collector's CPU", Target("value", at_least=1)
    yield Figure(f"{title}, gzipped", "million", 1e-6 / collector_s, target=target)
    yield Figure(
        "The same with the program's CPU",
        "million",
        1e-6 / (collector_s + program_s),
        "OpenTelemetry's C++ SDK, not gzipped",
        sdk.get("sdk"),
        Target("ratio", at_least=5),
    )
    yield Figure(f"{title}, none slow enough for `--slow-requests`", "million", 1e-6 / slow_s)
    yield Figure("Sent for a span", "bytes", size)
    yield Figure(f"{FLEET}: cores in all", "", FLEET_RATE * collector_s)
    yield Figure(f"{FLEET}: sent", "MB/s", FLEET_RATE * size / 1e6)
    # The one request in a hundred that is kept is also encoded and sent.
    kept = "with `--slow-requests` keeping 1%"
    yield Figure(f"{FLEET}, {kept}: cores", "", FLEET_RATE * (slow_s + collector_s / 100))
    yield Figure(f"{FLEET}, {kept}: sent", "MB/s", FLEET_RATE * size / 1e8)


def rows(bench: Bench) -> Figures:
    """Spans as rows"""
    file_s, _, _ = _median_costs(bench, "/dev/null", "--format", "rows")
    with _receiver() as url:
        http_s, _, size = _median_costs(bench, url, "--format", "rows")
    title, target = "Spans a second of the collector's CPU", Target("value", at_least=2)
    yield Figure(f"{title}, to /dev/null", "million", 1e-6 / file_s, target=target)
    yield Figure(f"{title}, gzipped over HTTP", "million", 1e-6 / http_s)
    yield Figure("Sent for a span", "bytes", size)


def soak_fleet(bench: Bench) -> Figures:
    """OTLP and rows for ten minutes"""
    rate, seconds = 100_000, bench.count(60)
    with _receiver() as url:
        words = ("--format", "otlp", "-o", url, "--format", "rows")
        with _session(bench, url, *words) as (workload, recorder):
            peaks = []
            for _ in range(10):
                workload.send(f"{rate * seconds} {rate}")
                workload.read_line()
                recorder.note_peak()
                peaks.append(recorder.peak_mib)
            recorder.stop(2 * 10 * rate * seconds)
    flat = Target("excess", at_most=2)
    yield Figure("Memory at the end", "MiB", peaks[-1], "after a fifth of the time", peaks[1], flat)
    yield lost("Events", recorder.lost)


ALL = [otlp, rows, soak_fleet]
