#!/usr/bin/env python3
"""Our CPU kernels beside their peers, at one thread and at all of them.

Pooling is compared with PyTorch, which only this benchmark needs. The two take turns on each case.
The other peers run inside the same opscope run as ours.
"""

import argparse
import os
import statistics
import time
import warnings
from collections.abc import Callable

from program import Record, opscope, summary


def run(threads: int, *arguments: str) -> list[Record]:
    results: list[Record] = opscope("run", "cpu", "--threads", str(threads), *arguments)["results"]
    return results


def pytorch_launch(case: Record, threads: int) -> Callable[[], object]:
    """The call that PyTorch's own benchmark makes, on data drawn as it draws it."""
    import torch

    torch.set_num_threads(threads)
    shape = case["shape"]
    data = (torch.rand(shape["n"], shape["c"], shape["h"], shape["w"]) - 0.5) * 256
    dtype = {"u8": torch.quint8, "s8": torch.qint8, "s32": torch.qint32}[case["dtype"]]
    x = torch.quantize_per_tensor(data, 1.0, 0, dtype)
    if case["layout"] == "nhwc":
        x = x.permute(0, 2, 3, 1).contiguous().permute(0, 3, 1, 2)
    functional = torch.nn.functional
    if case["op"] == "adaptive_avg_pool":
        return lambda: functional.adaptive_avg_pool2d(x, (shape["out_h"], shape["out_w"]))
    pool = functional.max_pool2d if case["op"] == "max_pool" else functional.avg_pool2d
    window = [
        (shape[h], shape[w]) for h, w in (("r", "s"), ("stride_h", "stride_w"), ("pad_h", "pad_w"))
    ]
    return lambda: pool(x, *window)


def median_us(launch: Callable[[], object], seconds: float) -> float:
    times: list[float] = []
    while sum(times) < seconds or len(times) < 2:
        start = time.perf_counter()
        launch()
        times.append(time.perf_counter() - start)
    return 1e6 * statistics.median(times[1:])


def pooling(threads: int, options: argparse.Namespace) -> None:
    groups: dict[str, list[float]] = {}
    for case in opscope("cases", "cpu", "--preset", "pytorch-qpool")["cases"]:
        if case["bytes"] < 20_000:
            continue
        peer = median_us(pytorch_launch(case, threads), 0.1)
        ours = run(
            threads, "--shape", case["key"], "--fill", "pytorch-integers", "--max-time", "0.1"
        )
        ratio = peer / ours[0]["median_us"]
        for group in ("all", f"{case['op']} {case['layout']}"):
            groups.setdefault(group, []).append(ratio)
        if options.each:
            print(f"    {case['op']} {case['name']} {case['dtype']} {case['layout']}: {ratio:.2f}")
    for group, ratios in groups.items():
        print(f"  times PyTorch's speed, {group}: {summary(ratios)}")
    print("  target: geomean at least 15, none below 0.9")


def rowwise(threads: int, _options: argparse.Namespace) -> None:
    results = run(
        threads, "--preset", "caffe2-rowwise", "--filter", "^1024x1024", "--max-time", "0.5"
    )
    baseline = next(r["median_us"] for r in results if r["op"] == "sub_scale_sum")
    for op, random, target in (("encode", 0, 0.6), ("encode", 1, 1.0), ("decode", 0, 0.4)):
        ratios = [
            f"{r['shape']['bitwidth']}-bit {r['median_us'] / baseline:.2f}"
            for r in results
            if r["op"] == f"rowwise_{op}" and r["shape"]["random"] == random
        ]
        name = f"stochastic {op}" if random else op
        print(f"  {name}, of the baseline's time: {', '.join(ratios)}; target: at most {target}")


def rate_against_onednn(results: list[Record], each: bool) -> str:
    peer = {(r["op"], r["name"]): r["median_us"] for r in results if r["impl"] == "onednn"}
    ratios = {
        (r["op"], r["name"]): peer[r["op"], r["name"]] / r["median_us"]
        for r in results
        if r["impl"] == "simd"
    }
    if each:
        for (op, name), ratio in ratios.items():
            print(f"    {op} {name}: {ratio:.2f}")
    return summary(list(ratios.values()))


def batch_option(options: argparse.Namespace) -> list[str]:
    return ["--batch", options.batch] if options.batch else []


def int8(threads: int, options: argparse.Namespace) -> None:
    results = run(
        threads,
        "--preset",
        "mxnet-int8",
        "--op",
        "conv_fwd",
        "--dtype",
        "s8",
        *batch_option(options),
    )
    peer = next(r["status"] for r in results if r["impl"] == "onednn")
    print(f"  rate over oneDNN's s8 ({peer}): {rate_against_onednn(results, options.each)}")
    print("  target, on a CPU without VNNI: geomean at least 0.65")


def int16(threads: int, options: argparse.Namespace) -> None:
    results = run(threads, "--preset", "nervana-int16", *batch_option(options))
    print(f"  rate over oneDNN's f32: {rate_against_onednn(results, options.each)}")
    print("  target: geomean at least 0.4")


def scaling(threads: int, _options: argparse.Namespace) -> None:
    layer = "n=1,c=128,h=28,w=28,k=128,r=3,s=3,pad_h=1,pad_w=1,impl=simd"
    keys = [f"conv_fwd:{layer},dtype=s8"]
    keys += [f"{op}:{layer},dtype=s16" for op in ("conv_fwd", "conv_bwd_data", "conv_bwd_weights")]
    for key in keys:
        small, large = run(threads, "--shape", key, "--batch", "8,80", "--max-time", "2")
        print(
            f"  {small['op']} {small['dtype']}, batch 80 over batch 8: "
            f"time {large['median_us'] / small['median_us']:.1f}, "
            f"scratch {large['workspace_bytes'] / small['workspace_bytes']:.1f}"
        )


def main() -> None:
    suites = {suite.__name__: suite for suite in (pooling, rowwise, int8, int16, scaling)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", nargs="+", choices=suites, default=list(suites))
    parser.add_argument("--threads", nargs="+", type=int, default=[1, len(os.sched_getaffinity(0))])
    parser.add_argument("--batch", help="for the convolutions, in place of the presets' own")
    parser.add_argument("--each", action="store_true", help="print every case")
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # PyTorch says that its quantized tensors are deprecated.
    for name in options.suite:
        for threads in options.threads:
            print(f"{name}, {threads} thread(s)", flush=True)
            suites[name](threads, options)


if __name__ == "__main__":
    main()
