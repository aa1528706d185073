"""The Node.js package, whose own script measures it and prints a figure on each line."""

import json
import os

from ..bench import CLI, ROOT, Bench, Figures, require
from ..figure import Figure
from ..process import output_of


def node(bench: Bench) -> Figures:
    """Node.js"""
    require("node")
    path = os.pathsep.join([str(CLI.parent), os.environ["PATH"]])
    environment = {**os.environ, "TEST_CLI": str(CLI), "PATH": path}
    words = ["node", str(ROOT / "tests/node/bench.js"), *["--quick"] * bench.quick]
    for line in output_of(*words, cwd=bench.scratch, env=environment).splitlines():
        fields = json.loads(line)
        if "skipped" in fields:
            bench.skip(fields["skipped"])
        else:
            yield Figure.from_json(fields)
