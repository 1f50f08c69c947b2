#!/usr/bin/env python3
"""opscope on a GPU beside PyTorch, which only this benchmark needs, and beside a plain copy."""

import argparse
import statistics
import sys
from collections.abc import Callable
from typing import Any

import torch
from program import Record, opscope, summary

POOL = "n=256,c=64,h=112,w=112"
ROWS = "rows=32768,cols=1024"


def run(device: str, *arguments: str) -> list[Record]:
    results = opscope("run", device, *arguments)["results"]
    return [result for result in results if result["median_us"] is not None]


def gpu_us(launch: Callable[[], object]) -> float:
    """Replays a graph, so that PyTorch's launch gaps do not count either."""
    launches = 20
    for _ in range(3):
        launch()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(launches):
            launch()
    times: list[float] = []
    for _ in range(30):
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        times.append(1e3 * start.elapsed_time(end) / launches)
    return statistics.median(times)


def pytorch_convolution(case: Record) -> Callable[[], object]:
    shape = case["shape"]
    dtype = {"f32": torch.float32, "f16": torch.float16}[case["dtype"]]
    order = torch.channels_last if case["layout"] == "nhwc" else torch.contiguous_format

    def draw(*names: str) -> Any:
        values = 2 * torch.rand([shape[name] for name in names], device="cuda") - 1
        return values.to(dtype).contiguous(memory_format=order)

    x, w = draw("n", "c", "h", "w"), draw("k", "c", "r", "s")
    stride, pad = ([shape[f"{name}_{axis}"] for axis in "hw"] for name in ("stride", "pad"))
    return lambda: torch.nn.functional.conv2d(x, w, None, stride, pad)


def cudnn(device: str) -> None:
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    for dtype, layout in (("f32", "nchw"), ("f16", "nhwc")):
        selection = ["--preset", "quick", "--batch", "32", "--dtype", dtype, "--layout", layout]
        first = run(device, *selection)
        peer = [ours["median_us"] / gpu_us(pytorch_convolution(ours)) for ours in first]
        second = run(device, *selection)
        again = [b["median_us"] / a["median_us"] for a, b in zip(first, second, strict=True)]
        print(f"  {dtype} {layout}, time over PyTorch's: {summary(peer)}; target: at most 1.03")
        print(f"  {dtype} {layout}, second run over first: {summary(again)}; target: within 1%")


def traffic(result: Record) -> float:
    """The bytes that the op must move. Two ops pass over a tensor more than once by definition."""
    passes = {"sub_scale_sum": 8 / 3, "quantize_int8": 9 / 5}
    return float(result["bytes"]) * passes.get(result["op"], 1)


def bandwidth(device: str) -> None:
    source = torch.rand(1 << 27, device="cuda")
    target = torch.empty_like(source)
    copy = 2 * source.nbytes / gpu_us(lambda: torch.neg(source, out=target))
    copy = max(copy, 2 * source.nbytes / gpu_us(lambda: target.copy_(source)))
    print(f"  a copy moves {copy / 1e3:.0f} GB/s, read and written; target: 80% of that")
    window = "r=3,s=3,stride_h=2,stride_w=2"
    keys = [f"{op}:{POOL},{window}" for op in ("max_pool", "avg_pool")]
    keys += [f"adaptive_avg_pool:{POOL},out_h={size},out_w={size}" for size in (1, 7)]
    keys += [f"rowwise_encode:{ROWS},bitwidth={b},random={r}" for b in (1, 8) for r in (0, 1)]
    keys += [f"rowwise_decode:{ROWS},bitwidth={bits}" for bits in (1, 8)]
    keys += [f"sub_scale_sum:{ROWS}", f"quantize_int8:{POOL}"]
    shapes = [word for key in keys for word in ("--shape", key)]
    for result in run(device, *shapes, "--impl", "cuda", "--layout", "nchw,nhwc"):
        share = traffic(result) / result["median_us"] / copy
        print(f"  {result['op']} {result['name']} {result['layout']}: {share:.0%}")


def int16(device: str) -> None:
    results = run(device, "--preset", "nervana-int16")
    f32 = {(r["op"], r["name"]): r["median_us"] for r in results if r["dtype"] == "f32"}
    ratios = [f32[r["op"], r["name"]] / r["median_us"] for r in results if r["dtype"] == "s16"]
    print(f"  rate over cuDNN's true f32: {summary(ratios)}; target: at least 1")


def main() -> None:
    suites = {suite.__name__: suite for suite in (cudnn, bandwidth, int16)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", nargs="+", choices=suites, default=list(suites))
    parser.add_argument("--gpu", type=int, default=0)
    options = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no GPU here, so there is nothing to measure.")
    torch.cuda.set_device(options.gpu)
    print(f"{torch.cuda.get_device_name()}, PyTorch's cuDNN {torch.backends.cudnn.version()}")
    for name in options.suite:
        print(name, flush=True)
        suites[name](f"cuda:{options.gpu}")


if __name__ == "__main__":
    main()
