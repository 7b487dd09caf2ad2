"""A short way to write, edit, run and save ONNX graphs."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Array = NDArray[Any]
# A tensor's name, or a constant: an array, a float32, or int64s. None skips an optional input.
Operand = str | Array | float | int | Sequence[int] | None

FLOAT = onnx.TensorProto.FLOAT
INT64 = onnx.TensorProto.INT64
LAST = np.iinfo(np.int64).max
OPSET = 17
IR_VERSION = 9
RUNTIME_DOMAIN = "com.microsoft"
# Smaller tensors stay inside the graph file, where shape inference can read them.
MIN_MAPPED_BYTES = 16384


class Graph:
    """Collects nodes. An operator that ONNX Runtime adds to the standard is spelled `ort.Name`."""

    def __init__(self) -> None:
        self.proto = onnx.GraphProto(name="earwitness")
        self._constants: dict[object, str] = {}
        self._count = 0

    def _fresh_name(self) -> str:
        self._count += 1
        return f"own{self._count}"

    def input(self, name: str, kind: int, shape: Sequence[int | str]) -> str:
        self.proto.input.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def output(self, name: str, value: Operand) -> None:
        self.proto.node.append(helper.make_node("Identity", [self.constant(value)], [name]))
        self.proto.output.append(helper.make_tensor_value_info(name, FLOAT, None))

    def constant(self, value: Operand) -> str:
        if value is None or isinstance(value, str):
            return value or ""
        array = np.asarray(value)
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        # Equal constants are stored once: a tied table, and the many small axes and shapes.
        key = (array.dtype.str, array.shape, hashlib.sha256(array.tobytes()).digest())
        if key not in self._constants:
            self._constants[key] = self._fresh_name()
            self.proto.initializer.append(numpy_helper.from_array(array, self._constants[key]))
        return self._constants[key]

    def multi(self, kind: str, count: int, *inputs: Operand, **attributes: object) -> list[str]:
        """Adds a node with `count` outputs, and returns their names."""
        names = [self.constant(value) for value in inputs]
        outputs = [self._fresh_name() for _ in range(count)]
        node = helper.make_node(kind.removeprefix("ort."), names, outputs, outputs[0])
        node.domain = RUNTIME_DOMAIN if kind.startswith("ort.") else ""
        node.attribute.extend(helper.make_attribute(*item) for item in attributes.items())
        self.proto.node.append(node)
        return outputs

    def __call__(self, kind: str, *inputs: Operand, **attributes: object) -> str:
        return self.multi(kind, 1, *inputs, **attributes)[0]

    def size(self, x: str, axis: int) -> str:
        """The length of one axis, as a scalar."""
        return self("Gather", self("Shape", x), axis)

    def windows(self, x: str, length: int, hop: int) -> str:
        """Cuts [time, ...] into the whole windows that fit: [windows, length, ...]."""
        starts = self("Range", 0, self("Sub", self.size(x, 0), length - 1), hop)
        return self("Gather", x, self("Add", self("Unsqueeze", starts, [1]), np.arange(length)))

    def include(self, model: onnx.ModelProto, *inputs: str) -> list[str]:
        """Adds all of `model`, fed by `inputs`, and returns the names of its outputs."""
        if opset_of(model) != OPSET:
            model = onnx.version_converter.convert_version(model, OPSET)
        inner = model.graph
        constants = {tensor.name for tensor in inner.initializer}
        open_inputs = [value.name for value in inner.input if value.name not in constants]
        for outer, name in zip(inputs, open_inputs, strict=True):
            self.proto.node.append(helper.make_node("Identity", [outer], [name]))
        self.proto.node.extend(inner.node)
        self.proto.initializer.extend(inner.initializer)
        return [value.name for value in inner.output]

    def model(self) -> onnx.ModelProto:
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(RUNTIME_DOMAIN, 1)]
        return helper.make_model(self.proto, opset_imports=opsets, ir_version=IR_VERSION)


def opset_of(model: onnx.ModelProto) -> int:
    return int(next(opset.version for opset in model.opset_import if not opset.domain))


def constants_of(model: onnx.ModelProto) -> dict[str, Array]:
    """Every constant of the top graph by name, however the exporter chose to write it."""
    found = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type == "Constant" and node.attribute[0].name == "value":
            found[node.output[0]] = numpy_helper.to_array(node.attribute[0].t)
        elif node.op_type == "Identity" and node.input[0] in found:
            found[node.output[0]] = found[node.input[0]]
    return found


def save(model: onnx.ModelProto, path: Path) -> None:
    """Moves the large tensors of `model` to a file beside `path`, which ONNX Runtime can map."""
    weights = path.with_suffix(".weights")
    with weights.open("wb") as file:
        for tensor in model.graph.initializer:
            if len(tensor.raw_data) >= MIN_MAPPED_BYTES:
                file.write(bytes(-file.tell() % 64))
                onnx.external_data_helper.set_external_data(
                    tensor, weights.name, file.tell(), len(tensor.raw_data)
                )
                file.write(tensor.raw_data)
                tensor.ClearField("raw_data")
    path.write_bytes(model.SerializeToString())


class Session:
    """Runs a graph on one thread, with inputs and outputs in their declared order."""

    def __init__(self, model: onnx.ModelProto | Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        source = str(model) if isinstance(model, Path) else model.SerializeToString()
        self._session = onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])
        self.inputs: list[str] = [value.name for value in self._session.get_inputs()]
        self.outputs: list[str] = [value.name for value in self._session.get_outputs()]

    def __call__(self, *inputs: Array) -> list[Array]:
        return list(self._session.run(None, dict(zip(self.inputs, inputs, strict=True))))


def cosine(a: Array, b: Array) -> float:
    return float(np.vdot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b)))
