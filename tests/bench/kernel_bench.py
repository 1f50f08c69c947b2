"""Runs KernelBench's level 1 and 2 problems as definitions, each with its own model as the kernel.

The argument is a checkout of KernelBench. Each problem runs at the smallest of the example sizes
that opscope finds for it.
"""

import argparse
import json
import subprocess
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from program import PROGRAM, Record


def call(folder: Path, *words: str) -> Record:
    line = [str(PROGRAM), *words, "--format", "json", "--db", str(folder / "history.db")]
    done = subprocess.run(line, capture_output=True, text=True)
    document: Record = json.loads(done.stdout) if done.stdout else {"refusal": done.stderr.strip()}
    return document


def outcomes(problems: list[Path], options: list[str]) -> list[tuple[str, str]]:
    """A status and a line for each. They share one run, to save starting PyTorch."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        common = ["--device", "cpu", "--threads", "1", *options]
        common += [word for problem in problems for word in ("--define", str(problem))]
        listed = call(folder, "cases", *common)
        if "refusal" in listed and len(problems) > 1:
            half = len(problems) // 2
            return outcomes(problems[:half], options) + outcomes(problems[half:], options)
        if "refusal" in listed:
            return [("refused", listed["refusal"])]
        smallest = {case["op"]: case["key"] for case in reversed(listed["cases"])}
        shapes = [word for key in smallest.values() for word in ("--shape", key)]
        results = call(folder, "run", *common, *shapes, "--max-time", "0.01")["results"]
        return [(one["status"], f"{one['name']}: {one['reason']}") for one in results]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--python", default="python3")
    parser.add_argument("--dtype", default="f32")
    arguments = parser.parse_args()
    options = ["--python", arguments.python, "--dtype", arguments.dtype]
    levels = [
        sorted((arguments.checkout / "KernelBench" / f"level{n}").glob("*.py")) for n in (1, 2)
    ]
    with ThreadPoolExecutor() as pool:
        found = [one for own in pool.map(outcomes, levels, [options] * 2) for one in own]
    for status, line in found:
        if status != "ok":
            print(f"{status}: {line}")
    print(dict(Counter(status for status, _ in found)))


if __name__ == "__main__":
    main()
