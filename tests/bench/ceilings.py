#!/usr/bin/env python3
"""The CPU's measured compute ceilings beside the best rates that any layer reaches."""

import subprocess

from program import opscope


def compare(isa: str, threads: int) -> None:
    layers = ["--preset", "quick,bert-base", "--dtype", "f32,s8,s16", "--fill", "zeros"]
    settings = ["--isa", isa, "--threads", str(threads), "--max-time", "0.1"]
    run = opscope("run", "cpu", *layers, *settings)
    for dtype, ceiling in run["ceilings"]["gflops"].items():
        best = max(one["gflops"] or 0 for one in run["results"] if one["dtype"] == dtype)
        print(
            f"{isa}, {threads} threads, {dtype}: ceiling {ceiling:.0f} GFLOP/s; "
            f"the best layer reaches {best / ceiling:.2f} of it (target: at most 1)"
        )


def main() -> None:
    for isa in ("sse4", "avx2", "avx512"):
        try:
            for threads in (1, 2):
                compare(isa, threads)
        except subprocess.CalledProcessError as refusal:
            print(refusal.stderr.decode().strip())


if __name__ == "__main__":
    main()
