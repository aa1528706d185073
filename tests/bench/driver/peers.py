"""The other tracers, each running the same workload."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from .bench import CACHE, Bench, Missing, require
from .floor import patched_at, site_offset
from .process import Failure, Process, Word, output_of, run
from .workload import Workload

LTTNG_FLAGS = ["-DWITH_LTTNG", "-llttng-ust", "-ldl"]
# The daemon of root has fixed places, and may be running already.
PRIVATE_PLACES = 'mount -t tmpfs none /run && mount -t tmpfs none /dev/shm && exec "$@"'


def require_lttng() -> None:
    require("lttng", "lttng-sessiond", "unshare", "nsenter", "pkg-config")
    if subprocess.run(["pkg-config", "--exists", "lttng-ust"], check=False).returncode:
        raise Missing("LTTng-UST's headers are not installed")


class Lttng:
    """A session daemon of our own, with no kernel tracing, and a workload that it knows."""

    def __init__(self, bench: Bench) -> None:
        require_lttng()
        home = Path(tempfile.mkdtemp(dir=bench.scratch))
        self.trace = home / "trace"
        self._environment = {**os.environ, "LTTNG_HOME": str(home)}
        daemon = Process(
            *("unshare", "--mount", "--net", "sh", "-c", PRIVATE_PLACES, "sh"),
            *("lttng-sessiond", "--no-kernel", "--pidfile", home / "pid"),
            quit_with=signal.SIGTERM,
            env=self._environment,
        )
        bench.stack.enter_context(daemon).await_until((home / "pid").exists, "started")
        self._enter: list[Word] = ["nsenter", "--mount", "--net", "--target", daemon.pid]
        daemon.await_until(self._answers, "answered", 0.02)
        self._control("create", "bench", "--output", self.trace)
        # Its default of 2 MiB for each CPU would drop events, which is cheaper than keeping them.
        self._control("enable-channel", "-u", "--subbuf-size=8M", "--num-subbuf=8", "events")
        self._control("enable-event", "-u", "--channel=events", "bench:*")
        program = bench.program("loops.c", "loops-lttng", *LTTNG_FLAGS)
        workload = Workload(program, *self._enter, env=self._environment)
        self.workload = bench.stack.enter_context(workload)

    def _control(self, *words: Word) -> str:
        return output_of(*self._enter, "lttng", "--no-sessiond", *words, env=self._environment)

    def _answers(self) -> bool:
        """The daemon writes its pid file before it listens."""
        try:
            self._control("list")
        except Failure:
            return False
        return True

    def start(self) -> None:
        self._control("start")

    def stop_whole(self) -> None:
        self._control("stop")
        dropped = re.search(r"Discarded events: (\d+)", self._control("list", "bench"))
        if not dropped or int(dropped[1]) or not any(self.trace.rglob("events_*")):
            raise Failure("LTTng did not record every event")


def tracy(bench: Bench) -> Workload:
    """conda-forge's client, with no viewer: it queues its events in memory."""
    prefix = CACHE / "tracy"
    if not (prefix / "lib/libTracyClient.so").exists():
        require("micromamba")
        shutil.rmtree(prefix, ignore_errors=True)
        try:
            channel = ["--override-channels", "-c", "conda-forge"]
            run("micromamba", "create", "-qy", "-p", prefix, *channel, "tracy-profiler-client")
        except Failure as failure:
            raise Missing("micromamba could not install tracy-profiler-client") from failure
    flags = ["-DWITH_TRACY", "-DTRACY_ENABLE", f"-I{prefix}/include/tracy", "-lTracyClient"]
    flags += [f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
    program = bench.program("loops.c", "loops-tracy", *flags, compiler="c++")
    # As root it would otherwise also trace the whole machine.
    switches = ["TRACY_ONLY_LOCALHOST", "TRACY_NO_SYS_TRACE", "TRACY_NO_SAMPLING"]
    environment = {**os.environ, **dict.fromkeys(switches, "1")}
    return bench.stack.enter_context(Workload(program, env=environment))


def xray(bench: Bench) -> Workload:
    """LLVM's patched nops, in basic mode: every call of one function goes to a file."""
    require("clang")
    try:
        flags = ["-DWITH_XRAY", "-fxray-instrument", "-fxray-instruction-threshold=1000000"]
        program = bench.program("loops.c", "loops-xray", *flags, compiler="clang")
    except Failure as failure:
        raise Missing("Clang's XRay run-time library is not installed") from failure
    environment = {
        **os.environ,
        "XRAY_OPTIONS": f"patch_premain=true xray_mode=xray-basic xray_logfile_base={program}.",
        "XRAY_BASIC_OPTIONS": "func_duration_threshold_us=0",
    }
    return bench.stack.enter_context(Workload(program, env=environment))


def bpftrace_script(program: Path) -> str:
    return f'usdt:{program}:event:instant {{ printf("%ld %ld\\n", arg0, arg1); }}'


def under_bpftrace(bench: Bench) -> Workload:
    """The direct lane's workload, with bpftrace printing each event to a file."""
    require("bpftrace")
    workload = bench.stack.enter_context(Workload(bench.loops("direct")))
    script, offset = bpftrace_script(workload.program), site_offset(workload.program, "event")
    printed = workload.program.with_name("printed")
    tracer = Process("bpftrace", "-p", workload.pid, "-o", printed, "-e", script)
    bench.stack.enter_context(tracer)
    tracer.await_until(lambda: patched_at(workload, offset) is not None, "attached", 0.05)
    return workload
