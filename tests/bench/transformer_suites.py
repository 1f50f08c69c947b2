"""Our transformer kernels beside PyTorch, ggml and the roofline. The sizes are Llama-3-8B's."""

import shlex
from pathlib import Path

from kernel_suite import Bench, case_of, share_of_limit, speed_over, typed_case_of
from program import HERE, Record

BESIDE_PYTORCH = ("--dtype", "f32,bf16", "--impl", "simd,torch")
# The outputs and terms of its linears.
LINEARS = ((4096, 4096), (1024, 4096), (14336, 4096), (4096, 14336))


def show_beside_pytorch(bench: Bench, results: list[Record], share: str) -> None:
    for dtype in ("f32", "bf16"):
        own = [result for result in results if result["dtype"] == dtype]
        bench.show(f"{dtype}, of the limit", share_of_limit(own, "simd"), share)
        bench.show(f"{dtype}, over PyTorch", speed_over(own, "simd", typed_case_of), "1")


def prefill(bench: Bench) -> None:
    keys = [
        f"attention:heads=8,kv_heads=2,q_len={tokens},head_dim={size},causal={causal}"
        for tokens in (512, 1024, 4096)
        for size, causal in ((128, 1), (64, 0))
    ]
    show_beside_pytorch(bench, bench.run_keys(keys, *BESIDE_PYTORCH), "0.6")


def long_prefill(bench: Bench) -> None:
    keys = [
        f"attention:heads=8,kv_heads=2,q_len=2048,head_dim={size},causal={causal}"
        for size in (64, 128)
        for causal in (0, 1)
    ]
    results = bench.run_keys(keys, "--impl", "simd")
    bench.show("f32, of the ceiling", share_of_limit(results, "simd"), "0.8")


def decode(bench: Bench) -> None:
    keys = [
        f"attention:heads=32,kv_heads=8,q_len=1,kv_len={tokens},head_dim=128"
        for tokens in (1024, 4096, 16384)
    ]
    show_beside_pytorch(bench, bench.run_keys(keys, *BESIDE_PYTORCH, "--cache", "cold"), "0.6")


def plain_linear(bench: Bench) -> None:
    keys = [f"linear:m=1,n={n},k={k}" for n, k in LINEARS]
    show_beside_pytorch(bench, bench.run_keys(keys, *BESIDE_PYTORCH, "--cache", "cold"), "none")


def ggml_options(headers: Path, libraries: Path, *kernels: str) -> list[str]:
    flags = [f"-I{headers}", f"-L{libraries}", f"-Wl,-rpath,{libraries}"]
    options = [f"--kernel-flags={shlex.join([*flags, '-lggml-cpu', '-lggml-base'])}"]
    return options + [f"--kernel={HERE / 'ggml' / name}.c" for name in kernels]


def beside_ggml(bench: Bench, formats: tuple[str, ...], targets: tuple[str, str]) -> None:
    library = (HERE / "../../build/ggml").resolve()
    if not library.exists():
        raise SystemExit("This suite needs ggml. scripts/build-ggml builds it.")
    chosen = ggml_options(library, library, "ggml-plain", "ggml-repacked")
    chosen += ["--impl", "simd-q8,ggml-plain,ggml-repacked"]
    for m, cache, target in ((1, "cold", targets[0]), (512, "hot", targets[1])):
        for weights in formats:
            keys = [f"linear:m={m},n={n},k={k},weights={weights}" for n, k in LINEARS]
            results = bench.run_keys(keys, *chosen, "--cache", cache)
            title = f"{weights}, m = {m}"
            bench.show(f"{title}, over ggml", speed_over(results, "simd-q8", case_of), target)
            if m == 1:
                bench.show(f"{title}, of the limit", share_of_limit(results, "simd-q8"), "none")


def block_linear(bench: Bench) -> None:
    beside_ggml(bench, ("q4_0", "q8_0"), ("1.1, or 0.8 of the limit", "1, or 1.5 with VNNI"))


def long_block_linear(bench: Bench) -> None:
    beside_ggml(bench, ("q4_k", "q6_k", "mxfp4"), ("1.3", "1.3"))


def experts(bench: Bench) -> None:
    """Qwen3-30B-A3B's down matrices, 8 of 128 for each token.

    At one token, the dense linear reads as many weights. At 512, it does as much arithmetic.
    """
    for tokens, dense in ((1, "m=1,n=16384"), (512, "m=4096,n=2048")):
        for types in ("dtype=bf16,impl=simd", "weights=q4_k,impl=simd-q8"):
            keys = [f"grouped_linear:experts=128,m={8 * tokens},n=2048", f"linear:{dense}"]
            results = bench.run_keys((f"{key},k=768,{types}" for key in keys), "--cache", "cold")
            times = {result["op"]: result["median_us"] for result in results}
            ratio = {types: times["linear"] / times["grouped_linear"]}
            bench.show(f"{tokens} tokens, {types}, of a dense linear's rate", ratio, "0.8")


def rows(bench: Bench) -> None:
    """With tensors of about 8 MB in all, which a cache may hold, and of about 256 MB."""
    tensors = {"rms_norm": 2, "layer_norm": 2, "softmax": 2, "gelu": 2, "silu": 2, "swiglu": 3}
    for megabytes in (8, 256):
        for dtype, size in (("f32", 4), ("bf16", 2)):
            count = (megabytes << 20) // size // 4096
            keys = [f"{op}:rows={-(-count // own)},cols=4096" for op, own in tensors.items()]
            keys += [f"gelu:rows={count // 2},cols=4096,tanh=1"]
            keys += [f"rope:heads=32,len={count // 2},head_dim=128"]
            results = bench.run_keys(keys, "--dtype", dtype, "--impl", "simd")
            bench.show(
                f"{megabytes} MB of {dtype}, of the limit", share_of_limit(results, "simd"), "0.7"
            )
