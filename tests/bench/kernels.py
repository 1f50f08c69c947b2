#!/usr/bin/env python3
"""Our CPU kernels beside their peers, at one thread and at all of them.

Run it with an interpreter that has PyTorch, after scripts/build-ggml. PyTorch's pooling takes turns
with ours case by case. The other peers run inside the same opscope run as ours.
"""

import argparse
import os
import statistics
import time
import warnings
from collections.abc import Callable

from conv_suites import grouped, int8, int16
from kernel_suite import Bench
from program import Record, opscope, summary
from transformer_suites import (
    block_linear,
    decode,
    experts,
    long_block_linear,
    long_prefill,
    plain_linear,
    prefill,
    rows,
)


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


def pooling(bench: Bench) -> None:
    groups: dict[str, list[float]] = {}
    for case in opscope("cases", "cpu", "--preset", "pytorch-qpool")["cases"]:
        if case["bytes"] < 20_000:
            continue
        peer = median_us(pytorch_launch(case, bench.threads), 0.1)
        ours = bench.run("--shape", case["key"], "--fill", "pytorch-integers", "--max-time", "0.1")
        ratio = peer / ours[0]["median_us"]
        for group in ("all", f"{case['op']} {case['layout']}"):
            groups.setdefault(group, []).append(ratio)
        if bench.prints_each:
            print(f"    {case['op']} {case['name']} {case['dtype']} {case['layout']}: {ratio:.2f}")
    for group, ratios in groups.items():
        print(f"  times PyTorch's speed, {group}: {summary(ratios)}")
    print("  target: geomean at least 15, none below 0.9")


def rowwise(bench: Bench) -> None:
    results = bench.run("--preset", "caffe2-rowwise", "--filter", "^1024x1024", "--max-time", "0.5")
    baseline = next(r["median_us"] for r in results if r["op"] == "sub_scale_sum")
    for op, random, target in (("encode", 0, 0.6), ("encode", 1, 1.0), ("decode", 0, 0.4)):
        ratios = [
            f"{r['shape']['bitwidth']}-bit {r['median_us'] / baseline:.2f}"
            for r in results
            if r["op"] == f"rowwise_{op}" and r["shape"]["random"] == random
        ]
        name = f"stochastic {op}" if random else op
        print(f"  {name}, of the baseline's time: {', '.join(ratios)}; target: at most {target}")


def scaling(bench: Bench) -> None:
    layer = "n=1,c=128,h=28,w=28,k=128,r=3,s=3,pad_h=1,pad_w=1,impl=simd"
    keys = [f"conv_fwd:{layer},dtype=s8", f"conv_fwd:{layer},groups=128,dtype=s8"]
    keys += [f"{op}:{layer},dtype=s16" for op in ("conv_fwd", "conv_bwd_data", "conv_bwd_weights")]
    keys += [
        "attention:heads=4,q_len=256,head_dim=64,impl=simd",
        "attention:heads=32,kv_heads=8,q_len=1,kv_len=1024,head_dim=128,impl=simd",
        "linear:m=12,n=2048,k=2048,weights=q4_0,impl=simd-q8",
    ]
    for key in keys:
        small, large = bench.run("--shape", key, "--batch", "8,80", "--max-time", "2")
        print(
            f"  {small['op']} {small['dtype']} {small['algorithm']}, batch 80 over batch 8: "
            f"time {large['median_us'] / small['median_us']:.1f}, "
            f"scratch {large['workspace_bytes'] / large['bytes']:.3f} of the tensors"
        )


def main() -> None:
    integers = (int8, grouped, int16, pooling, rowwise)
    floats = (prefill, long_prefill, decode, rows)
    linears = (block_linear, long_block_linear, plain_linear, experts)
    suites = {suite.__name__: suite for suite in (*integers, *floats, *linears, scaling)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", nargs="+", choices=suites, default=list(suites))
    parser.add_argument("--threads", nargs="+", type=int, default=[1, len(os.sched_getaffinity(0))])
    parser.add_argument("--max-time", type=float, default=1, help="seconds for each case")
    parser.add_argument("--isa", help="holds oneDNN and our kernels to it, without VNNI")
    parser.add_argument("--batch", help="for the convolutions, in place of the presets' own")
    parser.add_argument("--each", action="store_true", help="print every case")
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # PyTorch says that its quantized tensors are deprecated.
    for name in options.suite:
        for threads in options.threads:
            print(f"{name}, {threads} thread(s)", flush=True)
            suites[name](Bench(threads, options.max_time, options.isa, options.batch, options.each))


if __name__ == "__main__":
    main()
