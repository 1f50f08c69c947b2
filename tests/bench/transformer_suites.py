"""Our transformer kernels beside PyTorch, ggml and the roofline. The sizes are Llama-3-8B's."""

import shlex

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


def decode(bench: Bench) -> None:
    keys = [
        f"attention:heads=32,kv_heads=8,q_len=1,kv_len={tokens},head_dim=128"
        for tokens in (1024, 4096, 16384)
    ]
    show_beside_pytorch(bench, bench.run_keys(keys, *BESIDE_PYTORCH, "--cache", "cold"), "0.6")


def plain_linear(bench: Bench) -> None:
    keys = [f"linear:m=1,n={n},k={k}" for n, k in LINEARS]
    show_beside_pytorch(bench, bench.run_keys(keys, *BESIDE_PYTORCH, "--cache", "cold"), "none")


def block_linear(bench: Bench) -> None:
    library = (HERE / "../../build/ggml").resolve()
    if not library.exists():
        raise SystemExit("This suite needs ggml. scripts/build-ggml builds it.")
    flags = [f"-I{library}", f"-L{library}", f"-Wl,-rpath,{library}", "-lggml-cpu", "-lggml-base"]
    chosen = [f"--kernel-flags={shlex.join(flags)}", "--impl", "simd-q8,ggml-plain,ggml-repacked"]
    for name in ("ggml-plain.c", "ggml-repacked.c"):
        chosen += ["--kernel", str(HERE / "ggml" / name)]
    for m, cache, target in ((1, "cold", "1.1"), (512, "hot", "1, or 1.5 with VNNI")):
        for weights in ("q4_0", "q8_0"):
            keys = [f"linear:m={m},n={n},k={k},weights={weights}" for n, k in LINEARS]
            results = bench.run_keys(keys, *chosen, "--cache", cache)
            title = f"{weights}, m = {m}"
            bench.show(f"{title}, over ggml", speed_over(results, "simd-q8", case_of), target)
            if m == 1:
                bench.show(f"{title}, of the limit", share_of_limit(results, "simd-q8"), "or 0.8")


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
