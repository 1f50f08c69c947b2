#!/usr/bin/env python3
"""What the plug-in interface costs: an empty kernel, oneDNN through it beside the built-in one, and
`--impl torch` beside torch.utils.benchmark. Run it with an interpreter that has PyTorch."""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
from program import HERE, opscope, summary
from torch.utils.benchmark import Timer

# The least work that passes the check.
EMPTY_KERNELS = {
    "in_c.c": """#include <opscope/kernel.h>
OPSCOPE_KERNEL(matmul) {
  *(float*)call->output.data = *(float*)call->inputs[0].data * *(float*)call->inputs[1].data;
  return OPSCOPE_OK;
}""",
    "in_numpy.py": "arrays = 'numpy'\ndef matmul(a, b): return a * b",
    "in_torch.py": "def matmul(a, b): return a * b",
}
MATMULS = [(64, 256, 256), (128, 768, 768), (512, 768, 768), (128, 3072, 768)]
# Images, channels, side, filters and taps.
CONVOLUTIONS = [(1, 64, 28, 64, 3), (1, 256, 56, 64, 1), (4, 64, 56, 64, 3), (8, 256, 14, 256, 3)]
KEYS = [f"matmul:m={m},n={n},k={k}" for m, n, k in MATMULS] + [
    f"conv_fwd:n={n},c={c},h={h},w={h},k={k},r={r},s={r},layout=nhwc"
    for n, c, h, k, r in CONVOLUTIONS
]
PYTHON = ("--python", sys.executable)


def empty_kernels() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, source in EMPTY_KERNELS.items():
            file = Path(folder, name)
            file.write_text(source)
            chosen = ("--kernel", str(file), "--impl", file.stem, "--shape", "m=1,n=1,k=1")
            us = opscope("run", "cpu", *chosen, *PYTHON)["results"][0]["median_us"]
            print(
                f"empty kernel {file.stem}: {us:.3f} µs; target: {1 if file.suffix == '.c' else 20}"
            )


def onednn_through_c(seconds: float) -> None:
    library = HERE / "../../build/tests/through_onednn.so"
    sides = ("--a=--impl onednn --onednn /usr", f"--b=--kernel {library}", "--threshold", "3")
    shapes = [word for key in KEYS for word in ("--shape", key)]
    rows = opscope("ab", "cpu", *sides, *shapes, "--max-time", str(seconds))["rows"]
    for row in rows:
        print(f"  {row['name']}: {row['ratio']:.3f}, {row['verdict']}")
    print(
        f"oneDNN through C over built-in: {summary([row['ratio'] for row in rows])}; target: 1.03"
    )


def peer_timers() -> list[Any]:
    last = torch.channels_last
    operands = [("a @ b", torch.rand(m, k), torch.rand(k, n)) for m, n, k in MATMULS] + [
        (
            "torch.conv2d(a, b)",
            torch.rand(n, c, h, h).contiguous(memory_format=last),
            torch.rand(k, c, r, r).contiguous(memory_format=last),
        )
        for n, c, h, k, r in CONVOLUTIONS
    ]
    threads = torch.get_num_threads()
    return [Timer(code, globals={"a": a, "b": b}, num_threads=threads) for code, a, b in operands]


def torch_beside_its_timer(turns: int) -> None:
    """The two take turns, and a case's figure is the ratio of their medians over the turns."""
    timers = {
        key: timer
        for key, timer in zip(KEYS, peer_timers(), strict=True)
        if timer.blocked_autorange(min_run_time=0.3).median >= 1e-3
    }
    chosen = ["--impl", "torch", "--threads", str(torch.get_num_threads()), "--max-time", "0.3"]
    chosen += [word for key in timers for word in ("--shape", key)]
    times: dict[str, list[tuple[float, float]]] = {key: [] for key in timers}
    for _ in range(turns):
        results = opscope("run", "cpu", *chosen, *PYTHON)["results"]
        for (key, timer), result in zip(timers.items(), results, strict=True):
            peer_us = 1e6 * timer.blocked_autorange(min_run_time=0.3).median
            times[key].append((result["median_us"], peer_us))
    ratios = []
    for key, pairs in times.items():
        ours, theirs = zip(*pairs, strict=True)
        ratios.append(statistics.median(ours) / statistics.median(theirs))
        print(f"  {key}: {ratios[-1]:.3f}; of the fastest turns, {min(ours) / min(theirs):.3f}")
    print(f"torch {torch.__version__} over torch.utils.benchmark: {summary(ratios)}; target: 1.05")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=25, help="beside torch.utils.benchmark")
    parser.add_argument("--seconds", type=float, default=4, help="for each side of oneDNN")
    parser.add_argument("--only", choices=["empty", "onednn", "torch"])
    options = parser.parse_args()
    if options.only in (None, "empty"):
        empty_kernels()
    if options.only in (None, "onednn"):
        onednn_through_c(options.seconds)
    if options.only in (None, "torch"):
        torch_beside_its_timer(options.turns)


if __name__ == "__main__":
    main()
