"""Our integer convolutions beside oneDNN."""

from kernel_suite import Bench, case_of, speed_over


def batch_option(bench: Bench) -> list[str]:
    return ["--batch", bench.batch] if bench.batch else []


def int8(bench: Bench) -> None:
    chosen = ("--preset", "mxnet-int8", "--op", "conv_fwd", "--dtype", "s8")
    results = bench.run(*chosen, *batch_option(bench))
    peer = next(r["status"] for r in results if r["impl"] == "onednn")
    bench.show(
        f"rate over oneDNN's s8 ({peer})",
        speed_over(results, "simd", case_of),
        "0.8, or 1.34 with VNNI",
    )


def grouped(bench: Bench) -> None:
    chosen = ("--dtype", "s8", "--impl", "simd,onednn", *batch_option(bench))
    results = bench.run("--preset", "mobilenet-v2", "--filter", "depthwise", *chosen)
    results = [result for result in results if result["op"] == "conv_fwd"]  # Not the quantizing.
    bench.show("depthwise, rate over oneDNN's", speed_over(results, "simd", case_of), "1.2")
    # ResNeXt-50's, since MobileNet has only groups of one channel.
    keys = [
        f"conv_fwd:n=1,c={c},h={side},w={side},k={c},r=3,s=3,pad_h=1,pad_w=1,groups=32"
        for c, side in ((128, 56), (256, 28), (512, 14), (1024, 7))
    ]
    results = bench.run_keys(keys, *chosen)
    bench.show("32 groups, rate over oneDNN's", speed_over(results, "simd", case_of), "0.5")


def int16(bench: Bench) -> None:
    results = bench.run("--preset", "nervana-int16", *batch_option(bench))
    bench.show(
        "rate over oneDNN's f32", speed_over(results, "simd", case_of), "0.9, or 1.35 with VNNI"
    )
