"""How far each element of a defined operator's output may be off. docs/appendix.md explains it."""

from __future__ import annotations

import math
from collections.abc import Callable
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
LEAST_SHARE_OF_STEPS = 0.005
"""An output is full of steps if the nudges carry this share of its elements over one."""

Pairs = list[tuple[Any, Any]]
"""An output with the inputs nudged one way, and with them nudged just the other way."""
Nudge = Callable[[float, range], Pairs]
"""Makes them for a size and seeds."""


def nudges(dtype: str, is_float: bool) -> tuple[float, range]:
    """Their size for such an output, and a seed for each pair of them.

    They stand out from the rounding of f32, in which they are run. For integers they must reach
    every step that rounding could.
    """
    rounding = ROUNDINGS.get(dtype, 0)
    return max(rounding if is_float else 16 * rounding, 2.0**-10), range(2 if is_float else 4)


def closer_nudges(dtype: str, is_float: bool) -> tuple[float, range]:
    """Further ones for an output that is full of steps.

    Where the steps' width follows a maximum, as in quantizing, both nudges of a pair may raise that
    and so carry an element the same way. Then they miss the step on its other side.
    """
    return nudges(dtype, is_float)[0] if dtype in ROUNDINGS else 2.0**-15, range(4, 10)


def uneven(values: Any, seed: int) -> Any:
    """Most are made small, so that both ends and a few others weigh as much as all of the rest."""
    if values.size < 1024:
        return values
    factors = np.full(values.size, max(math.sqrt(64 / values.size), 2.0**-6), np.float32)
    factors[np.random.default_rng(seed).integers(values.size, size=48)] = 1
    factors[:8] = factors[-8:] = 1
    return values * factors.reshape(values.shape)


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


def jumps(truth: Any, pairs: Pairs) -> Any:
    """Where one nudge of a pair has crossed a step, as in rounding: the height of that. Else 0."""
    highest = np.zeros(truth.shape, np.float32)
    for up, down in pairs:
        lopsided = distance(up + down, 2 * truth)
        is_step = 4 * lopsided > distance(up, truth) + distance(down, truth)
        highest = np.maximum(highest, lopsided * is_step)
    return highest


def of_floats(
    truth: Any, plain: Any, nudge: Nudge, dtypes: tuple[str, str], inputs: int
) -> tuple[Any, float]:
    """Each element's tolerance, and the most for the root mean square of errors in those units.

    `plain` is the reference in the case's dtype. `dtypes` are the case's and the output's, and
    `inputs` counts the elements of the largest input.
    """
    pairs = nudge(*nudges(dtypes[0], is_float=True))
    narrow = max(ROUNDINGS.get(dtype, 0) for dtype in dtypes)
    summing = F32_ROUNDING * math.sqrt(min(max(inputs, 256), LONGEST_SUM))
    share = 8 * summing + 4 * narrow
    is_large = truth.size >= LEAST_ELEMENTS_FOR_A_MEAN
    rounding = np.float32(narrow or F32_ROUNDING)
    moved = sum(distance(one, truth) for pair in pairs for one in pair) / (2 * len(pairs))
    # The mean distance of a normal variable is 0.8 of its deviation.
    sensitivity = moved / np.float32(0.8 * nudges(dtypes[0], is_float=True)[0])
    plain_error = distance(plain, truth)
    # A reference that loses its answer in this dtype must not excuse a kernel that has none. Where
    # all terms cancel, though, there is no answer to lose.
    if np.abs(truth).mean() > np.mean(moved):
        most_excused = (truth.std() if is_large else np.abs(truth).max()) / 8
        plain_error = np.minimum(plain_error, np.float32(most_excused * rounding / share))
    own = sensitivity + plain_error / rounding
    scale = np.maximum(own, usual_among_neighbours(own)) + np.abs(truth).astype(np.float32)
    tolerance = np.float32(share) * scale + np.float32(SMALLEST.get(dtypes[1], 2.0**-126))
    steps = jumps(truth, pairs)
    if np.mean(steps > tolerance) > LEAST_SHARE_OF_STEPS:
        steps = np.maximum(steps, jumps(truth, nudge(*closer_nudges(dtypes[0], is_float=True))))
    tolerance += steps
    if not is_large:
        return tolerance, 1
    plain_mean = math.sqrt(np.square(np.minimum(distance(plain, truth) / tolerance, 0.25)).mean())
    return tolerance, 2 * plain_mean + (summing + narrow / 2) / share


def of_integers(truth: Any, plain: Any, nudge: Nudge, dtype: str) -> tuple[Any, float]:
    """The same. Only those that a nudge changes may differ, and as few as rounding explains."""
    exact = truth.astype(np.float64)
    plain_error = distance(plain, exact)
    moves = [distance(one, exact) for pair in nudge(*nudges(dtype, is_float=False)) for one in pair]
    furthest = np.maximum.reduce([plain_error, *moves])
    changed = sum(np.count_nonzero(one) for one in moves) / len(moves)
    if changed > LEAST_SHARE_OF_STEPS * truth.size:
        for up, down in nudge(*closer_nudges(dtype, is_float=False)):
            furthest = np.maximum.reduce([furthest, distance(up, exact), distance(down, exact)])
    reach = 4 * ROUNDINGS.get(dtype, 8 * F32_ROUNDING) / nudges(dtype, is_float=False)[0]
    most_changed = 2 * max(np.count_nonzero(plain_error), reach * changed) + 8
    return (furthest > 0) * furthest.max(), math.sqrt(most_changed / truth.size)
