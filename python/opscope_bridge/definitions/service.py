"""Answers the supervisor's requests about definitions. Tensors are in its shared memory."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import math
import platform
from collections.abc import Iterator
from typing import Any

from opscope_bridge.arrays import ELEMENT_TYPES
from opscope_bridge.definitions.definition import Definition, Instance
from opscope_bridge.definitions.description import ACTIVATION, STRUCTURED, describe, outputs_in
from opscope_bridge.definitions.loading import load_definition
from opscope_bridge.failures import Refusal, reply_for

Request = dict[str, Any]

SHOWN_TYPES = {1: "int64", 2: "bool"}
LARGEST = {"f16": 65504.0, "f32": 3.38e38, "bf16": 3.38e38, "s32": 2**31 - 1}


@contextlib.contextmanager
def attached(number: int, size: int) -> Iterator[Any]:
    """The bytes of a segment. Nothing that lies over them may be used afterwards."""
    libc = ctypes.CDLL(None)
    libc.shmat.restype = ctypes.c_ssize_t
    address = libc.shmat(number, None, 0)
    if address == -1:
        raise MemoryError("opscope's shared memory cannot be attached")
    try:
        yield (ctypes.c_char * size).from_address(address)
    finally:
        libc.shmdt(ctypes.c_void_p(address))


class Service:
    def __init__(self) -> None:
        self.definitions: dict[str, Definition] = {}
        self.place = ("", 1)
        self.last: tuple[object, Instance] | None = None
        self.repeatable: set[object] = set()

    def answer(self, request: Request) -> dict[str, Any]:
        try:
            if request["call"] == "load":
                self.place = (request["files"][-1]["path"], 1)
                require_modules_apart(request["files"])
                return {"result": [self.load(file) for file in request["files"]]}
            definition = self.definitions[request["op"]]
            self.place = (definition.path, definition.line)
            with contextlib.ExitStack() as self.segments:
                return {"result": getattr(self, request["call"])(definition, request)}
        except BaseException as error:
            (text,) = reply_for(error, *self.place).values()
            return {"error": text, "kind": "input"}

    def load(self, file: dict[str, Any]) -> dict[str, Any]:
        self.place = (file["path"], 1)
        definition = self.definitions[file["name"]] = load_definition(file)
        import numpy  # noqa: F401  The tolerances need it, and its lack is best said now.

        module = definition.arrays.module
        python = f"Python {platform.python_version()}"
        return {
            "name": file["name"],
            "hash": file["hash"],
            "sizes": [[name.lower(), size] for name, size in definition.sizes.items()],
            "dtypes": definition.dtypes,
            "for_cuda": "cuda" in definition.arrays.devices(),
            "version": str(module.__version__),
            "runtime": f"{python}, {module.__name__} {module.__version__}",
        }

    def describe(self, definition: Definition, request: Request) -> dict[str, Any]:
        return describe(definition, definition.sizes_in(request["fields"]), request["dtype"])

    def instance(self, definition: Definition, request: Request) -> Instance:
        key = (request["op"], request["fields"])
        if self.last is None or self.last[0] != key:
            self.last = None  # Its weights may be large.
            self.last = key, definition.at(definition.sizes_in(request["fields"]))
        return self.last[1]

    def views(self, definition: Definition, request: Request) -> dict[str, Any]:
        views = {}
        for handle in request["inputs"]:
            spec = handle["spec"]
            element = ELEMENT_TYPES[spec["dtype"]]
            size = math.prod(spec["dims"]) * int("".join(filter(str.isdigit, element))) // 8
            memory = self.segments.enter_context(attached(handle["number"], size))
            views[spec["name"]] = definition.package.over(memory, element, spec["dims"])
        return views

    def make_inputs(self, definition: Definition, request: Request) -> None:
        package = definition.package
        views = self.views(definition, request)
        for handle in request["inputs"] if request["uneven"] else []:
            from opscope_bridge.definitions.tolerance import uneven

            view = views[handle["spec"]["name"]]
            if handle["spec"]["role"] == ACTIVATION and package.is_float(view):
                view[...] = package.from_numpy(uneven(package.to_numpy(view), request["seed"]))
        for name, array in self.instance(definition, request).make(views, request["seed"]).items():
            is_wide = package.element_of(array) == "int64"
            if is_wide and abs(package.to_numpy(array)).max() > LARGEST["s32"]:
                raise Refusal(f"{name} has a value past the limit of 2^31 for integers")
            views[name][...] = array

    def expect(self, definition: Definition, request: Request) -> list[float]:
        """Writes each element's value and tolerance. Returns each output's limit for their mean."""
        import numpy as np

        from opscope_bridge.definitions import tolerance

        package, dtype = definition.package, request["dtype"]
        instance = self.instance(definition, request)
        views = list(self.views(definition, request).values())
        shown = [SHOWN_TYPES.get(one["spec"].get("shown_as")) for one in request["inputs"]]
        # Floats that stand for indices or flags are exact.
        are_rough = [
            package.is_float(view)
            and (one["spec"]["role"] != STRUCTURED or (package.to_numpy(view) % 1).any())
            for view, one in zip(views, request["inputs"], strict=True)
        ]

        def run(floats: str, nudge: float = 0, seed: int = 0) -> list[Any]:
            random = np.random.default_rng(seed)
            arrays = []
            for view, element, is_rough in zip(views, shown, are_rough, strict=True):
                if not package.is_float(view):
                    arrays.append(package.copy(view, element or package.element_of(view)))
                elif nudge and is_rough:
                    values = tolerance.nudged(package.to_numpy(view), nudge, random)
                    arrays.append(package.from_numpy(values))
                else:
                    arrays.append(package.copy(view, floats))
            with package.making_floats_in("float64" if floats == "float64" else "float32"):
                outputs = outputs_in(instance.compute(arrays), package)
            if [list(one.shape) for one in outputs] != [one["dims"] for one in request["outputs"]]:
                raise Refusal("the shapes of the reference's outputs depend on its inputs' values")
            return [np.atleast_1d(package.to_numpy(one)) for one in outputs]

        @functools.cache
        def nudged_pair(nudge: float, seed: int) -> list[tuple[Any, Any]]:
            """For each output: with the inputs nudged one way, and just the other way."""
            return list(zip(run("float32", nudge, seed), run("float32", -nudge, seed), strict=True))

        def pairs_of_output(number: int, size: float, seeds: range) -> tolerance.Pairs:
            return [nudged_pair(size, seed)[number] for seed in seeds]

        with np.errstate(all="ignore"):
            truths, plains = run("float64"), run(ELEMENT_TYPES[dtype])
            for spec, truth, plain in zip(request["outputs"], truths, plains, strict=True):
                require_finite(spec, truth, plain, dtype)
            if (key := (request["op"], str(request["fields"]))) not in self.repeatable:
                require_alike(truths, run("float64"))
                self.repeatable.add(key)
            largest = max(math.prod(view.shape) for view in views)
            limits = []
            for i, (spec, truth) in enumerate(zip(request["outputs"], truths, strict=True)):
                memory = self.segments.enter_context(
                    attached(request["answers"][i], 16 * truth.size)
                )
                answers = np.frombuffer(memory, np.float64).reshape(*truth.shape, 2)
                answers[..., 0] = truth
                nudge = functools.partial(pairs_of_output, i)
                answers[..., 1], limit = (
                    tolerance.of_floats(truth, plains[i], nudge, (dtype, spec["dtype"]), largest)
                    if truth.dtype.kind == "f"
                    else tolerance.of_integers(truth, plains[i], nudge, dtype)
                )
                limits.append(limit)
        return limits


def require_modules_apart(files: list[dict[str, Any]]) -> None:
    """One process has one module of each name."""
    seen: dict[str, tuple[str, str]] = {}
    for file in files:
        for name, source in file["companions"].items():
            path, first = seen.setdefault(name, (file["path"], source))
            if first != source:
                raise Refusal(f"{path} and {file['path']} each have a {name}, so rename one")


def require_finite(spec: dict[str, Any], truth: Any, plain: Any, dtype: str) -> None:
    import numpy as np

    for values, words in ((truth, "in float64"), (plain, f"in {dtype}")):
        fits = np.abs(values.astype(np.float64, copy=False)) <= LARGEST.get(spec["dtype"], np.inf)
        if not fits.all():
            place = np.unravel_index(fits.argmin(), fits.shape)
            raise Refusal(
                f"{words}, the reference gives {spec['name']}{list(map(int, place))} as "
                f"{values[place]}, which is no finite {spec['dtype']}. Keep the inputs where it "
                "is defined, with `positive` or `make_inputs`"
            )


def require_alike(first: list[Any], second: list[Any]) -> None:
    import numpy as np

    for one, other in zip(first, second, strict=True):
        # A sum on several threads may come in another order.
        if not np.allclose(one, other, 1e-5, 1e-6 * float(np.abs(one).max())):
            raise Refusal(
                "the reference is random: it gave two answers for the same inputs. Make its random "
                "numbers an input, or leave out its dropout"
            )
