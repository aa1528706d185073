"""The results file. A run replaces the entries of the benchmarks that it ran, and keeps the rest."""

import json
import os
import platform
import re
from dataclasses import asdict, dataclass
from pathlib import Path

from .figure import Figure


@dataclass(frozen=True)
class Result:
    heading: str
    machine: str
    figures: list[Figure]
    skips: list[str]
    failure: str | None
    seconds: float


def describe_machine() -> str:
    cpu = Path("/proc/cpuinfo").read_text()
    model = re.search(r"^model name\s*: (.*)", cpu, re.M)
    kind = "virtual machine" if " hypervisor" in cpu else "machine"
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / (1 << 30)
    kernel = ".".join(platform.release().split("-")[0].split(".")[:2])
    return (
        f"a {kind} with {os.cpu_count()} cores ({model[1] if model else platform.machine()}) "
        f"and {memory_gib:.0f} GiB, on Linux {kernel} and "
        f"{platform.freedesktop_os_release()['PRETTY_NAME']}"
    )


def load(path: Path) -> dict[str, Result]:
    entries = json.loads(path.read_text()) if path.exists() else {}
    return {
        name: Result(**(entry | {"figures": [Figure.from_json(f) for f in entry["figures"]]}))
        for name, entry in entries.items()
    }


def save(path: Path, results: dict[str, Result]) -> None:
    entries = {name: asdict(result) for name, result in results.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(entries, indent=1) + "\n")
