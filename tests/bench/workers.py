#!/usr/bin/env python3
"""What running kernels in workers costs: a run's length beside another build's, the peak memory of
all processes together, and the time to stop a hung launch."""

import argparse
import contextlib
import os
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
OURS = str(BUILD / "bin" / "opscope")
BUDGET_GIB = 4
HANGING_COLUMNS = 108  # Fault::hang in tests/support/planted_faults.h.


def start(program: str, folder: str, *arguments: str, **variables: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [program, "run", "--device", "cpu", "--db", "history.db", *arguments],
        cwd=folder,
        env=os.environ | variables,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def seconds_for_quick(program: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        began = time.monotonic()
        if start(program, folder, "--preset", "quick").wait() != 0:
            raise SystemExit(f"{program} failed")
        return time.monotonic() - began


def proportional_kib(process: int) -> int:
    """Of a process and its children. Memory that they share counts once."""
    with contextlib.suppress(OSError, StopIteration):
        lines = Path(f"/proc/{process}/smaps_rollup").read_text().splitlines()
        own = int(next(line for line in lines if line.startswith("Pss:")).split()[1])
        children = Path(f"/proc/{process}/task/{process}/children").read_text().split()
        return own + sum(proportional_kib(int(child)) for child in children)
    return 0


def peak_gib() -> float:
    with tempfile.TemporaryDirectory() as folder:
        selection = ("--preset", "mxnet-int8", "--max-time", "0.1")
        run = start(OURS, folder, *selection, "--memory-budget", f"{BUDGET_GIB}GiB")
        peak = 0
        while run.poll() is None:
            peak = max(peak, proportional_kib(run.pid))
            time.sleep(0.02)
        return peak / 2**20


def seconds_to_stop() -> float:
    with tempfile.TemporaryDirectory() as folder:
        hanging = ("--impl", "faulty", "--shape", f"sub_scale_sum:rows=1,cols={HANGING_COLUMNS}")
        run = start(OURS, folder, *hanging, OPSCOPE_WORKER=str(BUILD / "tests" / "faulty_worker"))
        while not Path(folder, "hanging").exists() and run.poll() is None:
            time.sleep(0.01)
        began = time.monotonic()
        run.send_signal(signal.SIGINT)
        run.wait()
        return time.monotonic() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", help="the opscope of another build")
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    if options.beside:
        ratios = [
            seconds_for_quick(OURS) / seconds_for_quick(options.beside)
            for _ in range(options.turns)
        ]
        print(f"quick takes {statistics.median(ratios):.3f} of the other's time; target: 1.1")
    print(f"mxnet-int8 peaks at {peak_gib():.2f} GiB; target: under {BUDGET_GIB}")
    print(f"Ctrl+C ends a hung launch in {seconds_to_stop():.3f} s; target: under 1")


if __name__ == "__main__":
    main()
