"""DINOv2 as an ONNX graph, written from its safetensors."""

from typing import NamedTuple

import numpy as np

from .._images.rendering import Size
from .._support.extras import require
from .._support.graph import Graph
from .checkpoint import Checkpoint, Settings

FAMILY = ("dinov2", "dinov2_with_registers")
# Seven bits. With eight, sums saturate on processors that lack VNNI.
LARGEST_INTEGER = 63
LEAST_RANGE = np.float32(1e-20)


def is_served(checkpoint: Checkpoint) -> bool:
    """Tell whether `Dinov2` can run a network. The giant is past ONNX's 2 GB."""
    model = checkpoint.model_settings()
    if model["model_type"] not in FAMILY:
        return False
    processor = checkpoint.processor_settings()
    is_usual = model.get("hidden_act", "gelu") == "gelu" and not model.get(
        "use_swiglu_ffn"
    )
    is_plain = processor.get("image_processor_type", "").startswith("Bit")
    has_statistics = {"image_mean", "image_std"} <= processor.keys()
    return is_usual and is_plain and has_statistics


class Linear(NamedTuple):
    weight: np.ndarray  # (outputs, inputs)
    bias: np.ndarray

    def times(self, factor: np.ndarray | float) -> Linear:
        return Linear((self.weight.T * factor).T, self.bias * factor)


class Dinov2:
    """The network for one image of this size, from uint8 pixels to its class token."""

    def __init__(
        self, checkpoint: Checkpoint, processor: Settings, size: Size, is_int8: bool
    ) -> None:
        self._checkpoint, self._is_int8 = checkpoint, is_int8
        self._processor, self._size = processor, size
        self._settings, self._graph = checkpoint.model_settings(), Graph("dinov2")
        load_file, self._tensors = require("safetensors.numpy", "embed").load_file, {}
        for file in checkpoint.weight_files(self._settings.get("transformers_weights")):
            for name, tensor in load_file(file).items():
                self._tensors[name.removeprefix(f"{self._settings['model_type']}.")] = (
                    tensor
                )
        self._width = self._tensor("embeddings.cls_token").shape[-1]

    def _tensor(self, name: str) -> np.ndarray:
        if name not in self._tensors:
            raise self._checkpoint.refusal(f"lacks some weights, such as {name}")
        return self._tensors[name].astype(np.float32, copy=False)

    def _linear(self, name: str) -> Linear:
        weight = self._tensor(f"{name}.weight")
        if ".attention.attention." in name and not self._settings.get("qkv_bias", True):
            return Linear(weight, np.zeros(len(weight), np.float32))
        return Linear(weight, self._tensor(f"{name}.bias"))

    def _apply(self, x: str, linear: Linear) -> str:
        op, (weight, bias) = self._graph, linear
        if not self._is_int8:
            return op("Add", op("MatMul", x, weight.T), bias)
        steps = np.abs(weight).max(axis=1) / LARGEST_INTEGER + LEAST_RANGE
        integers = np.rint(weight / steps[:, None]).astype(np.int8).T
        # Each token gets the whole range, as a few are far larger than the rest.
        ranges = op("Add", op("ReduceMax", op("Abs", x), [-1]), LEAST_RANGE)
        rounded, step, zero = op.several(
            3, "DynamicQuantizeLinear", op("Div", x, ranges)
        )
        product = op.cast(op("MatMulInteger", rounded, integers, zero), np.float32)
        scaled = op("Mul", product, op("Mul", step, steps))
        return op("Add", op("Mul", scaled, ranges), bias)

    def _norm(self, x: str, name: str) -> str:
        epsilon = self._settings.get("layer_norm_eps", 1e-6)
        return self._graph(
            "LayerNormalization", x, *self._linear(name), epsilon=epsilon
        )

    def _positions(self, table: np.ndarray, grid: Size) -> str:
        """Stretch the trained positions over this grid of patches, as PyTorch does."""
        side, options = round(len(table) ** 0.5), {}
        if self._settings["model_type"] == "dinov2_with_registers":
            options = {"antialias": 1, "cubic_coeff_a": -0.5, "exclude_outside": 1}
        square, shape = table.T.reshape(1, -1, side, side), [1, self._width, *grid]
        return self._graph("Resize", square, "", "", shape, mode="cubic", **options)

    def _tokens(self, image: str) -> str:
        op, recipe = self._graph, self._processor
        x = op.cast(image, np.float32)
        if recipe.get("do_rescale", True):
            x = op("Mul", x, np.float32(recipe.get("rescale_factor", 1 / 255)))
        if recipe.get("do_normalize", True):
            x = op("Sub", x, np.float32(recipe["image_mean"]))
            x = op("Div", x, np.float32(recipe["image_std"]))
        x = op("Unsqueeze", op("Transpose", x, perm=[2, 0, 1]), [0])
        projection = self._linear("embeddings.patch_embeddings.projection")
        patch, (height, width) = projection.weight.shape[-1], self._size
        (table,) = self._tensor("embeddings.position_embeddings")
        x = op("Conv", x, *projection, strides=[patch, patch])
        x = op("Add", x, self._positions(table[1:], (height // patch, width // patch)))
        patches = op("Transpose", op("Reshape", x, [self._width, -1]))
        first = self._tensor("embeddings.cls_token")[0] + table[0]
        if self._settings["model_type"] == "dinov2_with_registers":
            first = np.vstack((first, self._tensor("embeddings.register_tokens")[0]))
        return op("Concat", first, patches, axis=0)

    def _attention(self, x: str, name: str, n_asking: int | None) -> str:
        op, n_heads = self._graph, self._settings.get("num_attention_heads", 12)
        depth = self._width // n_heads
        query, key, value = (
            self._linear(f"{name}.{part}") for part in ("query", "key", "value")
        )
        parts = zip(query.times(depth**-0.5), key, value, strict=True)
        x = self._apply(x, Linear(*map(np.concatenate, parts)))
        heads = op(
            "Transpose", op("Reshape", x, [-1, 3 * n_heads, depth]), perm=[1, 0, 2]
        )
        q, k, v = op.several(3, "Split", heads, num_outputs=3)
        q = op("Slice", q, [0], [n_asking], [1]) if n_asking else q
        shares = op("Softmax", op("MatMul", q, op("Transpose", k, perm=[0, 2, 1])))
        mixed = op("Transpose", op("MatMul", shares, v), perm=[1, 0, 2])
        return op("Reshape", mixed, [-1, self._width])

    def _layer(self, x: str, name: str, n_kept: int | None) -> str:
        op = self._graph
        scales = [self._tensor(f"{name}.layer_scale{i}.lambda1") for i in (1, 2)]
        y = self._attention(
            self._norm(x, f"{name}.norm1"), f"{name}.attention.attention", n_kept
        )
        y = self._apply(
            y, self._linear(f"{name}.attention.output.dense").times(scales[0])
        )
        x = op("Add", op("Slice", x, [0], [n_kept]) if n_kept else x, y)
        y = self._apply(self._norm(x, f"{name}.norm2"), self._linear(f"{name}.mlp.fc1"))
        y = self._apply(op("Gelu", y), self._linear(f"{name}.mlp.fc2").times(scales[1]))
        return op("Add", x, y)

    def add_to(self, graph: Graph, images: str) -> str:
        """Return the images' features. Each is rounded alone, whatever its batch."""
        x, n_layers = self._tokens("image"), self._settings.get("num_hidden_layers", 12)
        for number in range(n_layers):  # of the last, only the class token is used
            x = self._layer(
                x, f"encoder.layer.{number}", 1 if number == n_layers - 1 else None
            )
        x = self._graph("Squeeze", self._norm(x, "layernorm"), [0])
        source = "image", np.uint8, (*self._size, 3)
        body = self._graph.closed(source, {x: ("token", np.float32, [self._width])})
        return graph("Scan", images, body=body, num_scan_inputs=1)
