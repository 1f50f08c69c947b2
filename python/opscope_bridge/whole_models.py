"""A whole model in a real runtime, with random weights where it has none."""

from __future__ import annotations

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass
class Model:
    step: Callable[[], Any]
    """Runs it once, waits for the device, and returns the output."""
    is_finite: Callable[[Any], bool]
    is_on_gpu: bool


def random_array(dims: list[int], element_type: int) -> Any:
    """Weights that keep a signal's size. A vector is positive, since it may be a variance."""
    import numpy as np
    import onnx

    dtype = onnx.helper.tensor_dtype_to_np_dtype(element_type)
    if dtype.kind in "iub":
        return np.ones(dims, dtype)  # As a token, a mask or a scale, 1 is always valid.
    values = np.random.default_rng(1).random(dims, np.float32)
    if len(dims) < 2:
        return np.asarray(0.5 + values / 2, dtype)
    return np.asarray((values - 0.5) * math.sqrt(12 / max(math.prod(dims[1:]), 1)), dtype)


def fill_weights(graph: Any, folder: Path) -> bool:
    """Returns whether any were lacking. A file without weights has them as further inputs."""
    import onnx

    def drawn(name: str, dims: list[int], element_type: int) -> Any:
        return onnx.numpy_helper.from_array(random_array(dims, element_type), name)

    lacking = False
    for tensor in graph.initializer:
        files = [entry.value for entry in tensor.external_data if entry.key == "location"]
        if files and not (folder / files[0]).is_file():
            tensor.CopyFrom(drawn(tensor.name, list(tensor.dims), tensor.data_type))
            lacking = True
    if any(len(tensor.dims) > 1 for tensor in graph.initializer):
        return lacking
    known = {tensor.name for tensor in graph.initializer}
    for value in list(graph.input)[1:]:
        kind = value.type.tensor_type
        dims = [dim.dim_value for dim in kind.shape.dim]
        if all(dims) and value.name not in known and kind.elem_type != onnx.TensorProto.INT64:
            graph.initializer.append(drawn(value.name, dims, kind.elem_type))
            graph.input.remove(value)
            lacking = True
    return lacking


def input_dims(value: Any, sizes: dict[str, int], batch: int) -> list[int]:
    """A dynamic dimension that was given no size is the batch."""
    return [
        dim.dim_value or sizes.get(dim.dim_param or f"{value.name}.{axis}", batch or 1)
        for axis, dim in enumerate(value.type.tensor_type.shape.dim)
    ]


def load_onnx(wanted: dict[str, Any], device: str, threads: int) -> Model:
    import numpy as np
    import onnx
    import onnxruntime

    path = Path(wanted["onnx_path"])
    model = onnx.load(path, load_external_data=False)
    source = model.SerializeToString() if fill_weights(model.graph, path.parent) else str(path)
    weights = {tensor.name for tensor in model.graph.initializer}
    feed = {
        value.name: random_array(
            input_dims(value, wanted["dimensions"], wanted["batch"]),
            value.type.tensor_type.elem_type,
        )
        for value in model.graph.input
        if value.name not in weights
    }
    if wanted["batch"] and (own := len(next(iter(feed.values())))) != wanted["batch"]:
        raise RuntimeError(f"the file is made for a batch of {own}")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    kind, _, index = device.partition(":")
    provider = "CPUExecutionProvider" if kind == "cpu" else "CUDAExecutionProvider"
    settings = [{"device_id": index} if index else {}]
    session = onnxruntime.InferenceSession(source, options, [provider], settings)
    if provider not in session.get_providers():
        raise RuntimeError("this ONNX Runtime cannot use the GPU; install onnxruntime-gpu")

    def is_finite(outputs: list[Any]) -> bool:
        return all(np.isfinite(output).all() for output in outputs)

    if kind == "cpu":
        return Model(lambda: session.run(None, feed), is_finite, False)
    # The layers' times hold no copies between the host and the GPU either.
    binding = session.io_binding()
    for name, array in feed.items():
        on_gpu = onnxruntime.OrtValue.ortvalue_from_numpy(array, kind, int(index))
        binding.bind_ortvalue_input(name, on_gpu)
    for output in session.get_outputs():
        binding.bind_output(output.name, kind, int(index))

    def step() -> None:
        session.run_with_iobinding(binding)
        binding.synchronize_outputs()

    return Model(step, lambda _: is_finite(binding.copy_outputs_to_cpu()), True)


def plain_config(text: str, length: int) -> Any:
    """Without whatever would make transformers fetch or run code that is not its own."""
    import transformers

    fields = json.loads(text)
    fields = {**fields, **fields.pop("text_config", {})}
    banned = ("auto_map", "implementation", "quantization", "kernel", "custom_pipelines")
    fields = {
        name: value
        for name, value in fields.items()
        if not name.startswith("_") and not any(word in name for word in banned)
    }
    config = transformers.AutoConfig.for_model(fields.pop("model_type"), **fields)
    if hasattr(config, "max_position_embeddings"):
        config.max_position_embeddings = max(config.max_position_embeddings, length + 2)
    return config


def filled_cache(network: Any, words: Any, length: int) -> Any:
    """Random keys and values, since working them out would take a whole prefill."""
    import torch

    cache = network(words, use_cache=True).past_key_values
    for number, layer in enumerate(cache.layers if length > 1 else []):
        batch, heads, _, width = layer.keys.shape
        more = layer.keys.new_empty(batch, heads, length - 1, width)
        cache.update(torch.randn_like(more), torch.randn_like(more), number)
    return cache


def load_config(
    wanted: dict[str, Any], device: str, threads: int, free_bytes: int, networks: dict[str, Any]
) -> Model:
    """The phases of one model share its weights through `networks`."""
    import torch
    import transformers

    phase = wanted["phase"]
    if phase["weights"] not in ("float", wanted["dtype"]):
        raise RuntimeError(f"transformers does not run {phase['weights']} weights")
    dtype = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}[wanted["dtype"]]
    config = plain_config(wanted["config"], phase["length"])
    key = config.to_json_string() + wanted["dtype"]
    values = 2 * phase["cached_values"] + (0 if key in networks else phase["plain_weights"])
    # The layers need the rest.
    if (need := values * dtype.itemsize) > 0.6 * free_bytes:
        raise RuntimeError(f"it needs {need / 2**30:.1f} GiB, and the layers need room too")
    torch.set_grad_enabled(False)
    if threads:
        torch.set_num_threads(threads)
    if key not in networks:
        decodes = phase["name"] != "encode"
        maker = transformers.AutoModelForCausalLM if decodes else transformers.AutoModel
        with torch.device(device):
            networks[key] = maker.from_config(config, dtype=dtype, trust_remote_code=False).eval()
    network = networks[key]

    batch, length = phase["batch"], phase["length"]
    if network.main_input_name == "pixel_values":
        shape = (batch, config.num_channels, config.image_size, config.image_size)
        data = torch.rand(shape, dtype=dtype, device=device)
    else:
        tokens = 1 if phase["name"] == "decode" else length
        data = torch.randint(config.vocab_size, (batch, tokens), device=device)
    options: dict[str, Any] = {} if phase["name"] == "encode" else {"logits_to_keep": 1}
    states = []
    if phase["name"] == "decode" and length > 1:
        cache = options["past_key_values"] = filled_cache(network, data, length - 1)
        states = [(layer, dict(vars(layer))) for layer in cache.layers]

    def step() -> Any:
        for layer, state in states:
            vars(layer).update(state)  # Each step appends to the same cache.
        with torch.inference_mode():
            output = network(data, **options)[0]
        if device != "cpu":
            torch.cuda.synchronize(device)
        return output

    return Model(step, lambda output: bool(output.isfinite().all()), device != "cpu")
