"""Calls opscope for the benchmarks that set a peer beside it."""

import json
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

Record = dict[str, Any]

HERE = Path(__file__).resolve().parent
PROGRAM = HERE / "../../build/bin/opscope"


def opscope(command: str, device: str, *arguments: str) -> Record:
    with tempfile.TemporaryDirectory() as folder:
        line = [str(PROGRAM), command, *arguments, "--device", device, "--format", "json"]
        done = subprocess.run(
            [*line, "--db", f"{folder}/history.db"], capture_output=True, check=True
        )
    document: Record = json.loads(done.stdout)
    return document


def summary(ratios: list[float]) -> str:
    return (
        f"geomean {statistics.geometric_mean(ratios):.3f}, "
        f"from {min(ratios):.3f} to {max(ratios):.3f}, over {len(ratios)} cases"
    )
