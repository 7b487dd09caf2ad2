"""CAM++ written again in int8, from the weights of its published graph, at under half the cost."""

from collections import deque

import numpy as np
import onnx

from models.pack import front_ends
from models.pack.graph import FLOAT, Array, Graph, Session, constants_of
from models.pack.linear import Int8Linear, float_linear, int8_columns

# Layers and dilation of each densely connected block.
BLOCKS = ((12, 1), (24, 2), (16, 2))
SEGMENT_FRAMES = 100


class _Weights:
    """The graph's convolutions and normalisations, each in the order that they run."""

    def __init__(self, published: onnx.ModelProto) -> None:
        constants = constants_of(published)
        self.convolutions: deque[tuple[Array, Array]] = deque()
        self.norms: deque[tuple[Array, Array]] = deque()
        for node in published.graph.node:
            if node.op_type == "Conv":
                kernel, *bias = (constants[name] for name in node.input[1:])
                self.convolutions.append((kernel, bias[0] if bias else np.zeros(len(kernel))))
            elif node.op_type == "BatchNormalization":
                gain, shift, mean, variance = (constants[name] for name in node.input[1:])
                scale = gain / np.sqrt(variance + 1e-5)
                self.norms.append((scale, shift - mean * scale))

    def matrix(self) -> tuple[Array, Array]:
        """The next convolution, for rows that hold each tap's channels in turn."""
        kernel, bias = self.convolutions.popleft()
        return kernel.transpose(2, 1, 0).reshape(-1, len(kernel)), bias


class _Head:
    """The two-dimensional convolutions. Without `ranges` it is float, and reports them."""

    def __init__(self, g: Graph, weights: _Weights, ranges: list[Array] | None) -> None:
        self._g = g
        self._weights = weights
        self._ranges = deque(ranges or [])
        self._float = ranges is None
        # The step and zero of each uint8 tensor.
        self._grids: dict[str, tuple[Array, Array]] = {}

    def _observed(self, x: str, relu: bool) -> str:
        x = self._g("Relu", x) if relu else x
        self._g.output(f"range:{x}", x)
        return x

    def _next_grid(self) -> tuple[Array, Array]:
        # After a ReLU the range starts at 0, so rounding to it is the ReLU.
        low, high = self._ranges.popleft()
        step = (high - low) / 255
        return np.array(step, np.float32), np.array(round(-low / step), np.uint8)

    def _convolve(self, x: str, stride: int, relu: bool) -> str:
        kernel, bias = self._weights.convolutions.popleft()
        shape = {"strides": [stride, 1], "pads": [kernel.shape[2] // 2] * 4}
        if self._float:
            return self._observed(self._g("Conv", x, kernel, bias, **shape), relu)
        by_tap = kernel.transpose(2, 3, 1, 0)
        integers, steps = int8_columns(by_tap.reshape(-1, len(kernel)), 1e-6)
        integers = integers.reshape(by_tap.shape).transpose(3, 2, 0, 1)
        bias = np.round(bias / steps / self._grids[x][0]).astype(np.int32)
        grid, zeros = self._next_grid(), np.zeros(len(kernel), np.int8)
        y = self._g("QLinearConv", x, *self._grids[x], integers, steps, zeros, *grid, bias, **shape)
        self._grids[y] = grid
        return y

    def _add(self, a: str, b: str) -> str:
        if self._float:
            return self._observed(self._g("Add", a, b), relu=True)
        grid = self._next_grid()
        y = self._g("ort.QLinearAdd", a, *self._grids[a], b, *self._grids[b], *grid)
        self._grids[y] = grid
        return y

    def __call__(self, features: str) -> str:
        """[frames, 80] to [frames, 320]."""
        g = self._g
        x = g("Unsqueeze", g("Transpose", features), [0, 1])
        # The first has one input channel: cheap in float, and the features stay exact.
        x = g("Conv", x, *self._weights.convolutions.popleft(), pads=[1] * 4)
        if self._float:
            x = self._observed(x, relu=True)
        else:
            grid = self._next_grid()
            x = g("QuantizeLinear", x, *grid)
            self._grids[x] = grid
        for stride in (2, 1, 2, 1):
            y = self._convolve(self._convolve(x, stride, relu=True), 1, relu=False)
            x = self._add(y, x if stride == 1 else self._convolve(x, stride, relu=False))
        x = self._convolve(x, 2, relu=True)
        if not self._float:
            x = g("DequantizeLinear", x, *self._grids[x])
        return g("Transpose", g("Reshape", x, [320, -1]))


def _head_ranges(published: onnx.ModelProto, calibration: list[Array]) -> list[Array]:
    g = Graph()
    features = front_ends.kaldi_fbank(g, g.input("samples", FLOAT, ["samples"]))
    _Head(g, _Weights(published), None)(features)
    session = Session(g.model())
    ranges = np.array([[(y.min(), y.max()) for y in session(clip)] for clip in calibration])
    return list(np.stack([ranges[..., 0].min(0), ranges[..., 1].max(0)], axis=1))


def _body(g: Graph, weights: _Weights, x: str) -> str:
    """The time-delay layers, over [frames, channels], and the pooling."""
    int8 = Int8Linear()

    def normalised(x: str) -> str:
        scale, shift = weights.norms.popleft()
        return g("Relu", g("Add", g("Mul", x, scale), shift))

    patches = g("Flatten", g.windows(g("Pad", x, [2, 0, 2, 0]), 5, 2))
    x = g("Relu", int8(g, "", patches, *weights.matrix()))

    # These two Squeezes change no tensor, but hide all later shapes from ONNX Runtime, whose search
    # for buffers to reuse is quadratic in the shapes it knows, and would slow every start.
    x = g("Squeeze", x)
    frames = g("Squeeze", g("Range", 0, g.size(x, 0), 1))
    segment_of = g("Div", frames, SEGMENT_FRAMES)
    segments = g("Range", 0, g("Add", g("Gather", segment_of, -1), 1), 1)
    member = g("Cast", g("Equal", g("Unsqueeze", segments, [1]), segment_of), to=FLOAT)
    # Times the frames, this gives each segment's mean plus the mean of all.
    context = g("Div", member, g("ReduceSum", member, [1]))
    context = g("Add", context, g("Reciprocal", g("ReduceSum", member)))

    for block, (layers, dilation) in enumerate(BLOCKS):
        taps = g("Add", g("Unsqueeze", frames, [1]), dilation * np.arange(3))
        for _ in range(layers):
            y = g("Relu", int8(g, "", normalised(x), *weights.matrix()))
            patches = g("Flatten", g("Gather", g("Pad", y, [dilation, 0, dilation, 0]), taps))
            local = int8(g, "", patches, *weights.matrix())
            gate = g("Relu", g("Gemm", g("MatMul", context, y), *weights.matrix()))
            gate = g("Sigmoid", g("Gemm", gate, *weights.matrix()))
            x = g("Concat", x, g("Mul", local, g("Gather", gate, segment_of)), axis=1)
        x = int8(g, "", normalised(x), *weights.matrix())
        if block == len(BLOCKS) - 1:
            x = g("Relu", x)

    mean = g("ReduceMean", x, axes=[0])
    squares = g("ReduceSumSquare", g("Sub", x, mean), axes=[0])
    deviation = g("Sqrt", g("Div", squares, g("Cast", g("Gather", frames, -1), to=FLOAT)))
    (matrix, bias), (scale, shift) = weights.matrix(), weights.norms.popleft()
    pooled = g("Concat", mean, deviation, axis=1)
    return float_linear(g, "", pooled, matrix * scale, bias * scale + shift)


def network(published: onnx.ModelProto, calibration: list[Array]) -> onnx.ModelProto:
    """Raises LookupError or ValueError if the graph is not laid out as PyTorch exports CAM++."""
    ranges = _head_ranges(published, calibration)
    g, weights = Graph(), _Weights(published)
    features = front_ends.kaldi_fbank(g, g.input("samples", FLOAT, ["samples"]))
    g.output("voiceprint", _body(g, weights, _Head(g, weights, ranges)(features)))
    return g.model()
