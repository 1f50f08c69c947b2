#!/usr/bin/env python3
"""The time and memory that opscope needs to read a profiler's trace of 1 GB, plain and gzipped."""

import json
import resource
import subprocess
import tempfile
import time
from pathlib import Path

from program import opscope

TRACE_BYTES = 10**9


def event(name: str, start: int, duration: int, tokens: int) -> str:
    linear = [[1, tokens, 768], [3072, 768], [3072]], [[768 * tokens, 768, 1], [768, 1], [1]]
    product = [[3072], [tokens, 768], [768, 3072]], [[1], [768, 1], [1, 768]]
    sizes, strides = product if name == "aten::addmm" else linear
    arguments = {
        "External id": start,
        "Concrete Inputs": ["", "", ""],
        "Input type": ["float", "float", "float"],
        "Input Strides": strides,
        "Input Dims": sizes,
    }
    record = {"ph": "X", "cat": "cpu_op", "name": name, "pid": 1, "tid": 1}
    return json.dumps({**record, "ts": 7e12 + start + 0.125, "dur": duration, "args": arguments})


def write_trace(path: Path) -> None:
    with path.open("w") as file:
        written = file.write('{"traceEvents": [')
        start = 0
        while written < TRACE_BYTES:
            start += 100
            calls = [("aten::linear", 0, 90), ("aten::t", 1, 5), ("aten::addmm", 10, 70)]
            for name, delay, duration in calls:
                written += file.write(event(name, start + delay, duration, 1 + start % 701) + ",")
        file.write("{}]}")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder) / "trace.json"
        write_trace(plain)
        subprocess.run(["gzip", "-1", "--keep", plain], check=True)
        for path in (plain, plain.with_suffix(".json.gz")):
            start = time.perf_counter()
            opscope("cases", "cpu", "--shapes", str(path))
            megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3
            print(f"{path.name}: {time.perf_counter() - start:.1f} s, {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
