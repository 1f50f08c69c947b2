"""How far each element of a defined operator's output may be off. docs/operators.md explains it."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

F32_ROUNDING = 2.0**-24
ROUNDINGS = {"f16": 2.0**-11, "bf16": 2.0**-8}
"""The relative error of rounding once to a 16-bit type."""
SMALLEST = {"f16": 2.0**-24}
LONGEST_SUM = 2**16
"""A kernel may add this many terms one after another in f32."""
LEAST_POOLED_AXIS = 8
LEAST_ELEMENTS_FOR_A_MEAN = 32


def nudge_size(dtype: str) -> float:
    """Large enough to stand out from the rounding of f32, in which the nudged inputs are run."""
    return max(ROUNDINGS.get(dtype, 0), 2.0**-10)


def nudged(values: Any, size: float, random: Any) -> Any:
    """Each value times its own random factor near 1."""
    factors = 1 + size * random.standard_normal(min(values.size, 65521), np.float32)
    return np.asarray(values * np.resize(factors, values.shape), np.float32)


def usual_among_neighbours(scales: Any) -> Any:
    """The least of the usual scales along each axis. Exact elements take no part.

    That is the geometric mean, or where many are all but 0, as after GELU, a share of the mean.
    """
    is_rough = scales > 0
    logs = np.log(scales, where=is_rough, out=np.zeros_like(scales))
    axes: list[Any] = [axis for axis, size in enumerate(scales.shape) if size >= LEAST_POOLED_AXIS]
    least = np.float32(np.inf)
    for axis in axes or [None]:
        count = is_rough.sum(axis, keepdims=True, dtype=np.float32)
        geometric = np.exp(logs.sum(axis, keepdims=True) / np.maximum(count, 1))
        usual = np.maximum(geometric, scales.mean(axis, keepdims=True) / 6)
        least = np.minimum(least, np.where(count > 0, usual, np.float32(np.inf)))
    return np.where(np.isfinite(least), least, np.float32(0))


def distance(values: Any, truth: Any) -> Any:
    """0 where the values are not finite."""
    return np.nan_to_num(np.abs(values - truth).astype(np.float32), False, 0, 0)


def tolerance_of(
    truth: Any, plain: Any, nudged_outputs: list[Any], dtypes: tuple[str, str], inputs: int
) -> tuple[Any, float]:
    """Each element's tolerance, and the most for the root mean square of errors in those units.

    `plain` is the reference in the case's dtype. `dtypes` are the case's and the output's, and
    `inputs` counts the elements of the largest input.
    """
    narrow = max(ROUNDINGS.get(dtype, 0) for dtype in dtypes)
    summing = F32_ROUNDING * math.sqrt(min(max(inputs, 256), LONGEST_SUM))
    plain_error = distance(plain, truth)
    # The mean distance of a normal variable is 0.8 of its deviation.
    sensitivity = sum(distance(one, truth) for one in nudged_outputs) / np.float32(
        0.8 * len(nudged_outputs) * nudge_size(dtypes[0])
    )
    own = sensitivity + plain_error / np.float32(narrow or F32_ROUNDING)
    scale = np.maximum(own, usual_among_neighbours(own)) + np.abs(truth).astype(np.float32)
    share = 8 * summing + 4 * narrow
    tolerance = np.float32(share) * scale + np.float32(SMALLEST.get(dtypes[1], 2.0**-126))
    if truth.size < LEAST_ELEMENTS_FOR_A_MEAN:
        return tolerance, 1
    plain_mean = math.sqrt(np.square(plain_error / tolerance).mean())
    return tolerance, 2 * plain_mean + (summing + narrow / 2) / share
