"""Each op in NumPy. `opscope kernel new` copies one function, with the helpers that it names."""

import numpy as np

arrays = "numpy"


def taps(x: np.ndarray, f: dict[str, int]) -> list[tuple[int, int, np.ndarray]]:
    """For each tap of the filter, the part of a padded image that it meets."""
    if x.ndim != 4 or f["groups"] != 1:
        raise NotImplementedError("only 2-D convolutions without groups")
    return [
        (
            r,
            s,
            x[:, :, r * f["dilation_h"] :: f["stride_h"], s * f["dilation_w"] :: f["stride_w"]][
                :, :, : f["out_h"], : f["out_w"]
            ],
        )
        for r, s in np.ndindex(f["r"], f["s"])
    ]


def padded(x: np.ndarray, f: dict[str, int]) -> np.ndarray:
    ends = [(f["pad_h"], f["pad_end_h"]), (f["pad_w"], f["pad_end_w"])]
    return np.pad(x, [(0, 0)] * (x.ndim - 2) + ends)


def conv_fwd(x: np.ndarray, weights: np.ndarray, **f: int) -> np.ndarray:
    y = np.zeros((f["n"], f["k"], f["out_h"] * f["out_w"]), x.dtype)
    for r, s, part in taps(padded(x, f), f):
        y += weights[:, :, r, s].copy() @ part.reshape(f["n"], f["c"], -1)
    return y.reshape(f["n"], f["k"], f["out_h"], f["out_w"])


def conv_bias_relu(x: np.ndarray, weights: np.ndarray, bias: np.ndarray, **f: int) -> np.ndarray:
    y = np.zeros((f["n"], f["k"], f["out_h"] * f["out_w"]), x.dtype)
    for r, s, part in taps(padded(x, f), f):
        y += weights[:, :, r, s].copy() @ part.reshape(f["n"], f["c"], -1)
    return np.maximum(y + bias[:, None], 0).reshape(f["n"], f["k"], f["out_h"], f["out_w"])


def conv_bwd_data(dy: np.ndarray, weights: np.ndarray, *, out: np.ndarray, **f: int) -> None:
    dx = padded(np.zeros_like(out), f)
    for r, s, part in taps(dx, f):
        part += (weights[:, :, r, s].T.copy() @ dy.reshape(f["n"], f["k"], -1)).reshape(part.shape)
    out[...] = dx[:, :, f["pad_h"] :, f["pad_w"] :][:, :, : f["h"], : f["w"]]


def conv_bwd_weights(x: np.ndarray, dy: np.ndarray, *, out: np.ndarray, **f: int) -> None:
    for r, s, part in taps(padded(x, f), f):
        out[:, :, r, s] = np.tensordot(dy, part, axes=([0, 2, 3], [0, 2, 3]))


def matmul(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a @ b


def matmul_bwd_data(dc: np.ndarray, b: np.ndarray) -> np.ndarray:
    return dc @ b.swapaxes(-1, -2)


def matmul_bwd_weights(a: np.ndarray, dc: np.ndarray) -> np.ndarray:
    return a.swapaxes(-1, -2) @ dc


def quantize_int8(x: np.ndarray, **f: float) -> np.ndarray:
    largest = np.float32(np.abs([f["min"], f["max"]] if f["given_range"] else x).max())
    if largest == 0:
        return np.zeros(x.shape, np.int8)
    steps = np.minimum(np.abs(x) * (np.float32(127) / largest) + np.float32(0.5), 127)
    return np.copysign(np.trunc(steps), x).astype(np.int8)


def windows(x: np.ndarray, f: dict[str, int], padding: float) -> np.ndarray:
    """Each output's window, along two more axes at the end."""
    ends = [(f["pad_h"], f["pad_h"] + f["stride_h"]), (f["pad_w"], f["pad_w"] + f["stride_w"])]
    x = np.pad(x, [(0, 0)] * (x.ndim - 2) + ends, constant_values=padding)
    every = np.lib.stride_tricks.sliding_window_view(x, (f["r"], f["s"]), axis=(-2, -1))
    return every[..., :: f["stride_h"], :: f["stride_w"], :, :][
        ..., : f["out_h"], : f["out_w"], :, :
    ]


def max_pool(x: np.ndarray, **f: int) -> np.ndarray:
    return windows(x, f, x.min()).max(axis=(-2, -1))


def avg_pool(x: np.ndarray, **f: int) -> np.ndarray:
    if f["ceil_mode"] or not f["count_include_pad"]:
        raise NotImplementedError("only whole windows that count their padding")
    sums = windows(x.astype(np.float32) - f["zero_point"], f, 0).sum(axis=(-2, -1))
    means = sums * np.float32(1 / (f["r"] * f["s"])) + f["zero_point"]
    return (means if x.dtype.kind == "f" else np.rint(means)).astype(x.dtype)


def adaptive_avg_pool(
    x: np.ndarray, *, out: np.ndarray, h: int, w: int, out_h: int, out_w: int
) -> None:
    for i, j in np.ndindex(out_h, out_w):
        rows = slice(i * h // out_h, -(-(i + 1) * h // out_h))
        columns = slice(j * w // out_w, -(-(j + 1) * w // out_w))
        cells = x[..., rows, columns]
        share = np.float32(1) / np.float32(cells.shape[-2]) / np.float32(cells.shape[-1])
        out[..., i, j] = np.rint(cells.sum(axis=(-2, -1)).astype(np.float32) * share)


def code_step(low: np.ndarray, high: np.ndarray, bitwidth: int) -> np.ndarray:
    return ((high - low) / np.float32(2**bitwidth - 1)).astype(np.float64) + 1e-8


def rowwise_encode(x: np.ndarray, *, out: np.ndarray, bitwidth: int, random: int) -> None:
    if random:
        raise NotImplementedError("only rounding to nearest")
    low, high = x.min(axis=1, keepdims=True) + 0, x.max(axis=1, keepdims=True) + 0
    inverse = (1 / code_step(low, high, bitwidth)).astype(np.float32)
    codes = np.clip(np.rint((x - low) * inverse), 0, 2**bitwidth - 1).astype(np.uint8)
    layers, payload = 8 // bitwidth, out.shape[1] - 10
    unused = layers * payload - x.shape[1]
    codes = np.pad(codes, [(0, 0), (0, unused)]).reshape(-1, layers, payload)
    out[:, :2] = bitwidth, unused
    out[:, 2:10] = np.hstack([low, high]).view(np.uint8)
    out[:, 10:] = sum(codes[:, layer] << layer * bitwidth for layer in range(layers))


def rowwise_decode(x: np.ndarray, *, cols: int, bitwidth: int) -> np.ndarray:
    low, high = np.hsplit(x[:, 2:10].copy().view(np.float32), 2)
    layers = [x[:, 10:] >> shift & 2**bitwidth - 1 for shift in range(0, 8, bitwidth)]
    return np.hstack(layers)[:, :cols] * code_step(low, high, bitwidth).astype(np.float32) + low


def sub_scale_sum(x1: np.ndarray, x2: np.ndarray) -> np.ndarray:
    return (x1 - x2) * np.float32(0.023) + x2


def masked_logits(q: np.ndarray, k: np.ndarray, f: dict[str, int]) -> np.ndarray:
    logits = q @ k.swapaxes(-1, -2) / f["head_dim"] ** 0.5
    if f["softcap"]:
        logits = f["softcap"] * np.tanh(logits / f["softcap"])
    # How far each key lies behind the last one that the query sees.
    behind = np.arange(f["kv_len"] - f["q_len"], f["kv_len"])[:, None] - np.arange(f["kv_len"])
    if f["causal"]:
        logits[..., (behind < 0) | (behind >= (f["window"] or f["kv_len"]))] = -np.inf
    return logits


def attention(
    q: np.ndarray, k: np.ndarray, v: np.ndarray, *sinks: np.ndarray, **f: int
) -> np.ndarray:
    k, v = (np.repeat(own, f["heads"] // f["kv_heads"], axis=1) for own in (k, v))
    logits = masked_logits(q, k, f)
    sink = sinks[0][:, None, None] if sinks else np.float32(-np.inf)
    largest = np.maximum(logits.max(axis=-1, keepdims=True), sink)
    shares = np.exp(logits - largest)
    return shares @ v / (shares.sum(axis=-1, keepdims=True) + np.exp(sink - largest))


def attention_bwd(*inputs: np.ndarray, **f: int) -> tuple[np.ndarray, ...]:
    if f["softcap"]:
        raise NotImplementedError("only without a cap")
    q, k, v, y, dy, lse = inputs
    k, v = (np.repeat(own, f["heads"] // f["kv_heads"], axis=1) for own in (k, v))
    shares = np.exp(masked_logits(q, k, f) - lse[..., None])
    gains = dy @ v.swapaxes(-1, -2) - (dy * y).sum(axis=-1, keepdims=True)
    of_products = shares * gains / f["head_dim"] ** 0.5
    dk, dv = (
        own.reshape(f["batch"], f["kv_heads"], -1, *own.shape[2:]).sum(axis=2)
        for own in (of_products.swapaxes(-1, -2) @ q, shares.swapaxes(-1, -2) @ dy)
    )
    return of_products @ k, dk, dv


def linear(x: np.ndarray, w: np.ndarray, *, weights: int) -> np.ndarray:
    if weights:
        raise NotImplementedError("only plain weights")
    return x @ w.T


def grouped_linear(x: np.ndarray, w: np.ndarray, *, weights: int) -> np.ndarray:
    if weights:
        raise NotImplementedError("only plain weights")
    return np.vstack([rows @ w[i].T for i, rows in enumerate(np.array_split(x, len(w)))])


def linear_bwd_data(dy: np.ndarray, w: np.ndarray) -> np.ndarray:
    return dy @ w


def linear_bwd_weights(dy: np.ndarray, x: np.ndarray) -> np.ndarray:
    return dy.T @ x


def rope(x: np.ndarray, cos: np.ndarray, sin: np.ndarray) -> np.ndarray:
    a, b = np.split(x, 2, axis=-1)
    return np.concatenate([a * cos - b * sin, b * cos + a * sin], axis=-1)


def rms_norm(x: np.ndarray, w: np.ndarray, *, eps: float) -> np.ndarray:
    return x / np.sqrt((x * x).mean(axis=1, keepdims=True) + eps) * w


def layer_norm(x: np.ndarray, w: np.ndarray, bias: np.ndarray, *, eps: float) -> np.ndarray:
    centred = x - x.mean(axis=1, keepdims=True)
    return centred / np.sqrt(x.var(axis=1, keepdims=True) + eps) * w + bias


def rms_norm_bwd(
    dy: np.ndarray, x: np.ndarray, w: np.ndarray, rstd: np.ndarray
) -> tuple[np.ndarray, ...]:
    normed, passed = x * rstd, dy * w
    dx = (passed - normed * (passed * normed).mean(axis=1, keepdims=True)) * rstd
    return dx, (dy * normed).sum(axis=0)


def layer_norm_bwd(
    dy: np.ndarray, x: np.ndarray, w: np.ndarray, rstd: np.ndarray, mean: np.ndarray
) -> tuple[np.ndarray, ...]:
    normed, passed = (x - mean) * rstd, dy * w
    stretch = (passed * normed).mean(axis=1, keepdims=True)
    dx = (passed - passed.mean(axis=1, keepdims=True) - normed * stretch) * rstd
    return dx, (dy * normed).sum(axis=0), dy.sum(axis=0)


def softmax(x: np.ndarray) -> np.ndarray:
    shares = np.exp(x - x.max(axis=1, keepdims=True))
    return shares / shares.sum(axis=1, keepdims=True)


def swiglu(x: np.ndarray, up: np.ndarray) -> np.ndarray:
    return x / (1 + np.exp(-x)) * up


def gelu_gate(x: np.ndarray, tanh: int) -> tuple[np.ndarray, np.ndarray]:
    """The share of x that passes, and that share's derivative."""
    if tanh:
        bent = np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x * x * x))
        return (1 + bent) / 2, (1 - bent * bent) * (1 + 0.134145 * x * x) / (2 * np.pi) ** 0.5
    # NumPy has no erf. This is formula 7.1.26 of Abramowitz and Stegun.
    t = 1 / (1 + 0.3275911 * np.abs(x) / 2**0.5)
    series = np.polyval([1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592, 0], t)
    bell = np.exp(-x * x / 2)
    tail = (series * bell / 2).astype(x.dtype)
    return np.where(x < 0, tail, 1 - tail), bell / (2 * np.pi) ** 0.5


def gelu(x: np.ndarray, *, tanh: int) -> np.ndarray:
    return x * gelu_gate(x, tanh)[0]


def geglu(x: np.ndarray, up: np.ndarray, *, tanh: int) -> np.ndarray:
    return x * gelu_gate(x, tanh)[0] * up


def gelu_bwd(dy: np.ndarray, x: np.ndarray, *, tanh: int) -> np.ndarray:
    gate, slope = gelu_gate(x, tanh)
    return dy * (gate + x * slope)


def geglu_bwd(
    dy: np.ndarray, x: np.ndarray, up: np.ndarray, *, tanh: int
) -> tuple[np.ndarray, ...]:
    gate, slope = gelu_gate(x, tanh)
    return dy * up * (gate + x * slope), dy * x * gate


def swiglu_bwd(dy: np.ndarray, x: np.ndarray, up: np.ndarray) -> tuple[np.ndarray, ...]:
    gate = 1 / (1 + np.exp(-x))
    return dy * up * gate * (1 + x * (1 - gate)), dy * x * gate


def silu_bwd(dy: np.ndarray, x: np.ndarray) -> np.ndarray:
    gate = 1 / (1 + np.exp(-x))
    return dy * gate * (1 + x * (1 - gate))


def relu_bwd(dy: np.ndarray, x: np.ndarray) -> np.ndarray:
    return dy * (x > 0)


def relu(x: np.ndarray) -> np.ndarray:
    return np.maximum(x, 0)


def silu(x: np.ndarray) -> np.ndarray:
    return x / (1 + np.exp(-x))


def add(x: np.ndarray, z: np.ndarray) -> np.ndarray:
    return x + z


def mul(x: np.ndarray, z: np.ndarray) -> np.ndarray:
    return x * z


def sigmoid(x: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-x))


def clip(x: np.ndarray, *, low: int, high: int) -> np.ndarray:
    return np.clip(x, low, high)


def broadcast_add(x: np.ndarray, z: np.ndarray) -> np.ndarray:
    return x + z[:, None]


def broadcast_mul(x: np.ndarray, z: np.ndarray) -> np.ndarray:
    return x * z[:, None]


def batch_norm(
    x: np.ndarray,
    w: np.ndarray,
    bias: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
    *,
    eps: float,
) -> np.ndarray:
    gain = w / np.sqrt(variance + eps)
    return (x - mean[:, None]) * gain[:, None] + bias[:, None]
