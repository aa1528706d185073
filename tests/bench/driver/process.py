"""Child processes, and what they cost."""

import os
import re
import select
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

Word = str | int | Path
PATIENCE_S = 180
MIB = 1 << 20


class Failure(Exception):
    """The benchmark did not measure what it meant to."""


class Process:
    """A child with pipes for its input and output. Leaving its `with` block ends it."""

    def __init__(self, *argv: Word, quit_with: int = signal.SIGKILL, **options: Any) -> None:
        self.command = shlex.join(map(str, argv))
        self.wall_s = self.cpu_s = self.peak_mib = 0.0  # complete once it has ended
        self._quit_with = quit_with
        self._errors = tempfile.TemporaryFile()
        self.began_ns = time.monotonic_ns()
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, **options}
        self._child = subprocess.Popen(
            list(map(str, argv)), bufsize=0, stderr=self._errors, **options
        )
        self.pid = self._child.pid

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._child.poll() is None:
            self._child.send_signal(self._quit_with)
        with self._child, self._errors:
            pass

    def errors(self) -> str:
        return os.pread(self._errors.fileno(), MIB, 0).decode(errors="replace")

    def failure(self, what: str) -> Failure:
        return Failure(f"{self.command} {what}\n{self.errors()[-2000:]}".rstrip())

    def send(self, line: str) -> None:
        assert self._child.stdin
        self._child.stdin.write(f"{line}\n".encode())

    def read_line(self, patience_s: float = PATIENCE_S) -> str:
        assert self._child.stdout
        if not select.select([self._child.stdout], [], [], patience_s)[0]:
            raise self.failure("gave no answer")
        line: bytes = self._child.stdout.readline()
        if not line:
            raise self.failure("ended early")
        return line.decode().rstrip("\n")

    def read_rest(self) -> str:
        assert self._child.stdout
        rest: bytes = self._child.stdout.read()
        return rest.decode()

    def await_until(self, ready: Callable[[], bool], what: str, step_s: float = 0.001) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while not ready():
            if self._child.poll() is not None or time.monotonic() > deadline:
                raise self.failure(f"never {what}")
            time.sleep(step_s)

    def cpu_now_s(self) -> float:
        """Of all its threads so far. The clock's id is what clock_getcpuclockid would give."""
        return time.clock_gettime(~self.pid << 3 | 2)

    def note_peak(self) -> None:
        """ru_maxrss would include the memory of this driver, from before the exec."""
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())
        if peak:
            self.peak_mib = int(peak[1]) / 1024

    def finish(self, signal_number: int | None = None) -> Self:
        """Ends its input, or signals it, and waits for status 0."""
        self.note_peak()
        if signal_number:
            os.kill(self.pid, signal_number)
        if self._child.stdin:
            self._child.stdin.close()
        deadline = time.monotonic() + PATIENCE_S
        with os.fdopen(os.pidfd_open(self.pid), "rb") as ended:
            while not select.select([ended], [], [], 0.005)[0]:
                if time.monotonic() > deadline:
                    raise self.failure("did not end")
                self.note_peak()
        self.wall_s = (time.monotonic_ns() - self.began_ns) / 1e9
        _, status, usage = os.wait4(self.pid, 0)
        self.cpu_s = usage.ru_utime + usage.ru_stime
        self._child.returncode = os.waitstatus_to_exitcode(status)
        if self._child.returncode:
            raise self.failure(f"ended with status {self._child.returncode}")
        return self


def run(*argv: Word, **options: Any) -> Process:
    """Runs a command for its cost. Its output is dropped, unless `stdout` is given."""
    with Process(*argv, **{"stdout": subprocess.DEVNULL, **options}) as process:
        return process.finish()


def output_of(*argv: Word, **options: Any) -> str:
    with tempfile.TemporaryFile("w+") as output:
        run(*argv, stdout=output, **options)
        output.seek(0)
        return output.read()
