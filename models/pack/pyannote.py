"""Speaker change: pyannote's segmentation model."""

from pathlib import Path

import numpy as np
import onnx

from models.pack import clips
from models.pack.graph import FLOAT, Array, Graph, Session, constants_of, save
from models.pack.linear import int8_columns
from models.pack.part import Part, copy_licence, expect
from models.pack.sources import HubFile

NETWORK = HubFile(
    "onnx-community/pyannote-segmentation-3.0",
    "733a93b6473d019a773298e08cefa686894b1854",
    "onnx/model.onnx",
    "057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25",
)
DENSE_LAYERS = ("linear.0", "linear.1", "classifier")
# Which voices speak in each of the model's classes: none, A, B, C, AB, AC, BC.
VOICES = np.array([[0, 0, 0], *np.eye(3), [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32)


def original() -> onnx.ModelProto:
    return onnx.load(NETWORK.fetch())


def _int8_lstm(g: Graph, x: str, inward: Array, recurrent: Array, bias: Array) -> str:
    """Both directions of one layer: [frames, 1, inputs] to [frames, 1, 256]."""
    integers, grids = [], []
    for matrices in inward, recurrent:
        columns, steps = zip(*(int8_columns(matrix.T) for matrix in matrices), strict=True)
        integers.append(np.stack(columns))
        grids += [np.stack(steps), np.zeros(matrices.shape[:2], np.int8)]
    inputs = [x, *integers, bias, None, None, None, None, *grids]
    y = g("ort.DynamicQuantizeLSTM", *inputs, direction="bidirectional", hidden_size=128)
    return g("Reshape", y, [-1, 1, 256])


def network() -> onnx.ModelProto:
    """The published network with int8 recurrent layers, which are most of its cost."""
    published = original()
    weights = constants_of(published)

    def arguments(kind: str) -> list[list[Array]]:
        nodes = [node for node in published.graph.node if node.op_type == kind]
        return [[weights[name] for name in node.input if name in weights] for node in nodes]

    g = Graph()
    first_norm, *norms = arguments("InstanceNormalization")
    x = g("Reshape", g.input("samples", FLOAT, ["samples"]), [1, 1, -1])
    x = g("InstanceNormalization", x, *first_norm)
    x = g("Abs", g("Conv", x, weights["/sincnet/conv1d.0/Concat_2_output_0"], strides=[10]))
    for convolution, norm in zip([None, *arguments("Conv")], norms, strict=True):
        x = g("Conv", x, *convolution) if convolution else x
        x = g("MaxPool", x, kernel_shape=[3], strides=[3])
        x = g("LeakyRelu", g("InstanceNormalization", x, *norm))
    x = g("Transpose", x, perm=[2, 0, 1])
    for layer in arguments("LSTM"):
        x = _int8_lstm(g, x, *layer)
    x = g("Flatten", x)
    for (matrix,), name in zip(arguments("MatMul"), DENSE_LAYERS, strict=True):
        x = g("Gemm", x, matrix, weights[f"{name}.bias"])
        x = g("Softmax" if name == "classifier" else "LeakyRelu", x)
    g.output("voices", g("MatMul", x, VOICES))
    return g.model()


def build(folder: Path) -> Part:
    save(network(), folder / "network.onnx")
    copy_licence("pyannote.txt", folder)
    two_people = np.concatenate([clips.speech(), clips.other_speech()])
    first, second = np.array_split(Session(folder / "network.onnx")(two_people)[0], 2)
    expect(first.sum(0).argmax() != second.sum(0).argmax(), "two people are two voices")
    return Part("pyannote-segmentation-3.0", "pyannote segmentation 3.0, by CNRS", "MIT")
