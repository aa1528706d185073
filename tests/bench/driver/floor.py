"""The floor of the direct lane: an empty BPF program, where traceprobe puts its own."""

import re
from pathlib import Path

from .bench import Bench, Missing
from .process import Failure, Process, output_of
from .workload import Workload

SITE_BYTES = 11
ONE_BYTE_NOP = 0x90


def site_offset(program: Path, category: str) -> int:
    """Where in the file the only site of that category lies."""
    text = output_of("readelf", "--notes", "--segments", "--wide", program)
    sites = re.findall(rf"Provider: {category}\s+Name: instant\s+Location: (\w+)", text)
    if len(sites) != 1:
        raise Failure(f"{program} has {len(sites)} sites of {category}, and not one")
    for segment in re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+)", text):
        offset, start, size = (int(word, 16) for word in segment)
        if start <= int(sites[0], 16) < start + size:
            return int(sites[0], 16) - start + offset
    raise Failure(f"{program} does not load its site")


def patched_at(workload: Workload, offset: int) -> int | None:
    """The file offset of that one of the site's nops which has a probe on it in that process."""
    original = workload.program.read_bytes()[offset : offset + SITE_BYTES]
    maps = Path(f"/proc/{workload.pid}/maps").read_text()
    code = re.search(rf"^(\w+)-\w+ r-xp (\w+) .*{re.escape(str(workload.program))}$", maps, re.M)
    if not code:
        raise workload.failure("has not mapped its code")
    with open(f"/proc/{workload.pid}/mem", "rb", buffering=0) as memory:
        memory.seek(int(code[1], 16) + offset - int(code[2], 16))
        now = memory.read(SITE_BYTES)
    if now == original:
        return None
    return offset + 1 if now[0] == original[0] == ONE_BYTE_NOP else offset


def under_empty_probe(bench: Bench, model: Workload, category: str) -> Workload:
    """A twin of the recorded `model`, probed at the same one of the site's two nops."""
    offset = patched_at(model, site_offset(model.program, category))
    if offset is None:
        raise model.failure("is not being probed")
    twin = bench.stack.enter_context(Workload(bench.loops("direct")))
    probe = Process(bench.program("empty_probe.c", "empty-probe"), twin.program, offset, twin.pid)
    if bench.stack.enter_context(probe).read_line() != "attached":
        raise Missing("the empty probe needs uprobe_multi, from Linux 6.6")
    return twin
