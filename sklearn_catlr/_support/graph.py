"""Writing an ONNX graph as plain calls."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .extras import require

if TYPE_CHECKING:
    from onnx import GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto

Port = tuple[str, DTypeLike, Sequence[int | str]]  # a name, a type and a shape

OPSET, IR_VERSION = 20, 9  # the first with GELU, which ONNX Runtime has from 1.18


class Graph:
    """A value is its name. Anything else that an operator gets becomes a constant."""

    def __init__(self, name: str) -> None:
        self._onnx, self._name = require("onnx", "onnx"), name
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def _constant(self, value: ArrayLike) -> str:
        name = f"{self._name}_constant_{len(self._constants)}"
        self._constants.append(
            self._onnx.numpy_helper.from_array(np.asarray(value), name)
        )
        return name

    def several(
        self, count: int, op: str, *inputs: ArrayLike, **attributes: object
    ) -> list[str]:
        """Add an operator that has ``count`` outputs."""
        names = [
            each if isinstance(each, str) else self._constant(each) for each in inputs
        ]
        outputs = [f"{self._name}_{len(self._nodes)}_{i}" for i in range(count)]
        self._nodes.append(
            self._onnx.helper.make_node(op, names, outputs, **attributes)
        )
        return outputs

    def __call__(self, op: str, *inputs: ArrayLike, **attributes: object) -> str:
        return self.several(1, op, *inputs, **attributes)[0]

    def _type(self, dtype: DTypeLike) -> int:
        return self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))

    def cast(self, value: str, dtype: DTypeLike) -> str:
        return self("Cast", value, to=self._type(dtype))

    def _port(
        self, name: str, dtype: DTypeLike, shape: Sequence[int | str]
    ) -> ValueInfoProto:
        return self._onnx.helper.make_tensor_value_info(name, self._type(dtype), shape)

    def closed(self, source: Port, outputs: dict[str, Port]) -> GraphProto:
        """Return the graph from ``source`` to these values, each at its port."""
        helper = self._onnx.helper
        ends = [
            helper.make_node("Identity", [v], [port[0]]) for v, port in outputs.items()
        ]
        ports = [self._port(*source)], [self._port(*port) for port in outputs.values()]
        return helper.make_graph(
            self._nodes + ends, self._name, *ports, self._constants
        )

    def model(self, source: Port, outputs: dict[str, Port]) -> ModelProto:
        return self._onnx.helper.make_model(
            self.closed(source, outputs),
            opset_imports=[self._onnx.helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
            producer_name="sklearn-catlr",
        )
