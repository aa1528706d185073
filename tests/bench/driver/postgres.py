"""A PostgreSQL server of our own, on a Unix socket alone, with pgbench's tables."""

import os
import pwd
import re
import shutil
import signal
from pathlib import Path
from typing import Any

from .bench import Bench, Missing
from .process import Failure, Process, output_of, run


class Postgres:
    def __init__(self, bench: Bench) -> None:
        found = sorted(Path("/usr/lib/postgresql").glob("*/bin/pgbench"))
        if not found:
            raise Missing("PostgreSQL is not installed")
        self._tools = found[-1].parent
        self._folder = bench.scratch / "postgres"
        self._folder.mkdir()
        user = pwd.getpwnam("nobody")  # the server refuses to run as root
        os.chown(self._folder, user.pw_uid, user.pw_gid)
        bench.scratch.chmod(0o711)
        self._options: dict[str, Any] = {
            "user": user.pw_uid,
            "group": user.pw_gid,
            "extra_groups": [],
            "cwd": self._folder,
            "env": {"PGHOST": str(self._folder), "PGDATABASE": "postgres"},
        }
        run(self._tools / "initdb", "--no-sync", "--auth=peer", "data", **self._options)
        # bpftrace probes every process that runs a file, so no other server may run this one.
        self.program = Path(shutil.copy(self._tools / "postgres", self._folder))
        words = ["-D", "data", "-c", "listen_addresses=", "-k", str(self._folder)]
        self.server = Process(self.program, *words, quit_with=signal.SIGQUIT, **self._options)
        bench.stack.enter_context(self.server)
        self.server.await_until(lambda: "ready to accept" in self.server.errors(), "started", 0.05)
        run(self._tools / "pgbench", "--initialize", **self._options)

    def throughput(self, transactions: int) -> float:
        """Transactions a second of pgbench's default workload."""
        said = output_of(self._tools / "pgbench", "-t", transactions, **self._options)
        rate = re.search(r"^tps = ([\d.]+)", said, re.M)
        if not rate:
            raise Failure(f"pgbench printed no rate:\n{said}")
        return float(rate[1])
