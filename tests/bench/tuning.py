"""Sets the search over 64 combinations beside measuring each in full, in turns."""

import argparse
import os
import tempfile
import time
from pathlib import Path

from program import Record, opscope

KERNEL = """#include <opscope/kernel.h>
OPSCOPE_KERNEL(matmul) {
  const int64_t m = opscope_size(call, "m", 0), n = opscope_size(call, "n", 0);
  const int64_t k = opscope_size(call, "k", 0);
  if (m % ROWS || n % COLS || k % DEPTH) return OPSCOPE_UNSUPPORTED("a tile does not fit");
  const float *a = call->inputs[0].data, *b = call->inputs[1].data;
  float* c = call->output.data;
  for (int64_t start = 0; start < k; start += DEPTH)
    for (int64_t j = 0; j < n; j += COLS)
      for (int64_t i = 0; i < m; i += ROWS) {
        float sums[ROWS][COLS] = {{0}};
        for (int64_t l = start; l < start + DEPTH; ++l)
          for (int r = 0; r < ROWS; ++r)
#pragma omp simd
            for (int s = 0; s < COLS; ++s) sums[r][s] += a[(i + r) * k + l] * b[l * n + j + s];
        for (int r = 0; r < ROWS; ++r)
          for (int s = 0; s < COLS; ++s)
            c[(i + r) * n + j + s] = sums[r][s] + (start ? c[(i + r) * n + j + s] : 0);
      }
  return OPSCOPE_OK;
}
"""
TUNING = ["--tune", "ROWS=1:8:x2", "--tune", "COLS=16:128:x2", "--tune", "DEPTH=32:256:x2"]


def timed_run(kernel: Path, shape: str, *more: str) -> tuple[float, Record]:
    """With an empty cache, so that compiling counts."""
    with tempfile.TemporaryDirectory() as cache:
        os.environ["XDG_CACHE_HOME"] = cache
        start = time.perf_counter()
        options = ["--kernel", str(kernel), "--impl", "tiled", "--threads", "1", "--shape", shape]
        document = opscope("run", "cpu", *options, *TUNING, *more)
    return time.perf_counter() - start, document["tuning"][0]["shapes"][0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", default="matmul:m=256,n=256,k=256")
    parser.add_argument("--searches", type=int, default=2, help="Before and after the full run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        kernel = Path(folder) / "tiled.c"
        kernel.write_text(KERNEL)
        searches = [timed_run(kernel, arguments.shape) for _ in range(arguments.searches)]
        full_s, full = timed_run(kernel, arguments.shape, "--explore")
        searches += [timed_run(kernel, arguments.shape) for _ in range(arguments.searches)]
    losses = {one["combination"]: one["loss"] for one in full["combinations"]}
    print(f"In full: {full_s:.1f} s, and the best is {full['best']['combination']}")
    for seconds, searched in searches:
        choice = searched["best"]["combination"]
        print(
            f"Search: {seconds:.1f} s, {seconds / full_s:.2f} of that (target: under 0.25); "
            f"{choice} is {100 * losses[choice]:.1f}% behind (target: 3%)"
        )


if __name__ == "__main__":
    main()
