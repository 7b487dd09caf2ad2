"""Rounds matrices to 2, 3 or 4 bits, for ONNX Runtime's MatMulNBits.

Each group of inputs is turned by a Hadamard matrix, which spreads outliers so that the weights are
near Gaussian. GPTQ (Frantar et al. 2023) then rounds one row at a time, and moves each row's error
onto the rows still to come, in the directions that real inputs do not excite.
"""

import functools
from dataclasses import dataclass

import numpy as np
import onnx

from models.pack.graph import FLOAT, Array, Graph

INT32 = onnx.TensorProto.INT32
GROUP = 128
# The kernel reads 4-bit integers from -8 to 7. Fewer bits choose among evenly spaced ones.
# They are widened as the model loads, since the
# runtime has no 3-bit kernel and its 2-bit one is many times slower.
LEVELS = {2: np.arange(-3, 4, 2), 3: np.arange(-7, 8, 2), 4: np.arange(-8, 8)}
# Of the inputs' mean energy. Calibration is short, so unseen directions must still count.
DAMPING = 0.1


@functools.cache
def hadamard() -> Array:
    """Orthogonal and symmetric, so it is its own inverse."""
    matrix = np.ones((1, 1), np.float32)
    while len(matrix) < GROUP:
        matrix = np.block([[matrix, matrix], [matrix, -matrix]])
    return matrix / np.float32(np.sqrt(GROUP))


def _turn_rows(matrix: Array) -> Array:
    return np.asarray(hadamard() @ matrix.reshape(-1, GROUP, matrix.shape[1])).reshape(matrix.shape)


@dataclass
class Rounded:
    """A matrix [inputs, outputs] in few bits."""

    bits: int
    # Indices into LEVELS[bits], in the matrix's shape, and a step for each group of a column.
    codes: Array
    steps: Array
    # What multiplies each input before it is turned. None if the matrix was not turned.
    gains: Array | None

    def restored(self) -> Array:
        """The float matrix that this one acts as."""
        steps = np.repeat(self.steps.astype(np.float32), GROUP, axis=0)
        matrix = LEVELS[self.bits].astype(np.float32)[self.codes] * steps
        return np.asarray(
            matrix if self.gains is None else _turn_rows(matrix) * self.gains[:, None]
        )

    def _nibbles(self, g: Graph) -> str:
        """Two 4-bit weights a byte, a column at a time: [outputs, groups, GROUP / 2]."""
        by_column = self.codes.T.reshape(self.codes.shape[1], -1, GROUP)
        pairs = by_column[..., 0::2] | by_column[..., 1::2] << self.bits
        if self.bits == 4:
            return g.constant(pairs)
        # A pair leaves 4 or 2 bits of its byte spare. The last plane of pairs is spread over them.
        used, spare = 2 * self.bits, 8 - 2 * self.bits
        *hosts, guest = pairs.reshape(used // spare + 1, -1)
        packed = np.stack(
            [host | (guest >> spare * i) % 2**spare << used for i, host in enumerate(hosts)]
        )
        whole, radix = g("Cast", packed, to=INT32), np.array([2**used], np.int32)
        high = g("Div", whole, radix)
        low = g("Sub", whole, g("Mul", high, radix))
        places = (2 ** (spare * np.arange(len(hosts)))).astype(np.int32)[:, None]
        joined = g("Concat", low, g("ReduceSum", g("Mul", high, places), [0]), axis=0)
        nibbles = LEVELS[self.bits] + 8
        widened = np.add.outer(16 * nibbles, nibbles).astype(np.uint8).ravel()
        return g("Reshape", g("GatherElements", widened, g("Reshape", joined, [-1])), pairs.shape)

    def add_to(self, g: Graph) -> "LowBitMatrix":
        return LowBitMatrix(self, self._nibbles(g), g("Cast", self.steps.T, to=FLOAT))


@dataclass
class LowBitMatrix:
    """A rounded matrix within one graph."""

    rounded: Rounded
    nibbles: str
    steps: str

    def _turned(self, g: Graph, x: str) -> str:
        groups = g("MatMul", g("Reshape", x, [-1, GROUP]), hadamard())
        return g("Reshape", groups, g("Shape", x))

    def product(self, g: Graph, x: str, bias: Array | None) -> str:
        if self.rounded.gains is not None:
            x = self._turned(g, g("Mul", x, self.rounded.gains))
        inputs, outputs = self.rounded.codes.shape
        shape = {"K": inputs, "N": outputs, "bits": 4, "block_size": GROUP}
        # Accuracy level 4 rounds each group of inputs to int8.
        y = g("ort.MatMulNBits", x, self.nibbles, self.steps, accuracy_level=4, **shape)
        return y if bias is None else g("Add", y, bias)

    def columns(self, g: Graph, indices: str) -> str:
        """Looks up columns, so that one table can both embed tokens and score them."""
        values = np.stack([np.arange(256) % 16, np.arange(256) // 16], axis=1) - 8.0
        x = g("Gather", values, g("Cast", g("Gather", self.nibbles, indices), to=INT32))
        x = g("Mul", x, g("Unsqueeze", g("Gather", self.steps, indices), [-2, -1]))
        x = g("Reshape", x, [1, -1, len(self.rounded.codes)])
        return x if self.rounded.gains is None else g("Mul", self._turned(g, x), self.rounded.gains)


def _nearest(values: Array, step: Array, levels: Array) -> tuple[Array, Array]:
    """The index of the level nearest to each value, and what is left over."""
    spacing = levels[1] - levels[0]
    places = values / (step * spacing) - levels[0] / spacing
    codes = np.rint(places).clip(0, len(levels) - 1)
    return codes, (places - codes) * (step * spacing)


def _best_steps(group: Array, levels: Array) -> Array:
    """For each column, the step with the least error. A smaller one clips the largest weights."""
    largest = np.take_along_axis(group, np.abs(group).argmax(0)[None], 0)[0]
    tried = np.outer(np.linspace(0.5, 1, 8), largest / levels[0]).astype(np.float16)
    tried[tried == 0] = np.finfo(np.float16).smallest_subnormal
    left_over = (_nearest(group, step, levels)[1] for step in tried.astype(np.float32))
    errors = [np.einsum("ij,ij->j", error, error) for error in left_over]
    return np.asarray(np.take_along_axis(tried, np.argmin(errors, axis=0)[None], 0)[0])


def quantise(
    weight: Array, moments: Array, bits: int, *, rotate: bool = True, gptq: bool = True
) -> Rounded:
    """Rounds `weight` [inputs, outputs], given the mean of x^T x over real inputs x."""
    energy = np.diag(moments)
    moments = moments + DAMPING * np.diag(energy + np.median(energy) + 1e-9) / 2
    weight, gains = np.array(weight, np.float32, order="C"), None
    if rotate:
        # Loud inputs are turned down and their weights up, and random signs break up patterns.
        loudness = np.diag(moments) / np.median(np.diag(moments))
        signs = np.random.default_rng(0).choice([-1, 1], len(weight))
        gains = (signs * np.maximum(loudness, 0.5) ** -0.25).astype(np.float32)
        weight = _turn_rows(weight / gains[:, None])
        moments = _turn_rows(_turn_rows(moments * np.outer(gains, gains)).T)

    # Row i says how the error of row i is best made up by the rows after it.
    spread = np.eye(len(weight), dtype=np.float32)
    if gptq:
        upper = np.linalg.cholesky(np.linalg.inv(moments.astype(np.float64)), upper=True)
        spread = (upper / np.diag(upper)[:, None]).astype(np.float32)
    levels = LEVELS[bits].astype(np.float32)
    codes, errors, steps = np.empty(weight.shape, np.uint8), np.empty_like(weight), []
    for start in range(0, len(weight), GROUP):
        rows = slice(start, start + GROUP)
        group = weight[rows] - spread[:start, rows].T @ errors[:start]
        steps.append(_best_steps(group, levels))
        step = steps[-1].astype(np.float32)
        for i, row in enumerate(group, start):
            wanted = row - spread[start:i, i] @ errors[start:i]
            codes[i], errors[i] = _nearest(wanted, step, levels)
    return Rounded(bits, codes, np.stack(steps), gains)


def stored_bytes(weights: int, bits: int) -> int:
    """Of a matrix with this many weights, with its steps."""
    return weights * bits // 8 + 2 * weights // GROUP


def choose_bits(
    sizes: dict[str, int], harm: dict[str, float], choices: dict[str, list[int]], budget: int
) -> dict[str, int]:
    """Spends `budget` bytes where they do most good.

    `harm` is what each matrix costs in accuracy at one common width; each further bit leaves a
    quarter of it. `choices` are each one's widths, narrowest first.
    """
    bits = {name: widths[0] for name, widths in choices.items()}
    left = budget - sum(stored_bytes(sizes[name], width) for name, width in bits.items())
    if left < 0:
        raise ValueError(f"the matrices need {budget - left} bytes at least, not {budget}")
    while True:
        offers = []
        for name, now in bits.items():
            if wider := [width for width in choices[name] if width > now]:
                cost = stored_bytes(sizes[name], wider[0]) - stored_bytes(sizes[name], now)
                gain = harm[name] * (4.0**-now - 4.0 ** -wider[0])
                if cost <= left:
                    offers.append((gain / cost, name, wider[0], cost))
        if not offers:
            return bits
        _, name, bits[name], cost = max(offers)
        left -= cost
