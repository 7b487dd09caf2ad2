"""Ways to write a matrix product, so that one description of a network serves every precision."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from models.pack.graph import Array, Graph


class Linear(Protocol):
    """Adds `x @ weight + bias` to a graph. `name` is unique within the network."""

    def __call__(self, g: Graph, name: str, x: str, weight: Array, bias: Array | None) -> str: ...


def float_linear(g: Graph, name: str, x: str, weight: Array, bias: Array | None) -> str:
    product = g("MatMul", x, weight)
    return product if bias is None else g("Add", product, bias)


def observed_linear(g: Graph, name: str, x: str, weight: Array, bias: Array | None) -> str:
    """A float product whose input also leaves the graph, as rows, in the output `input:NAME`."""
    g.output(f"input:{name}", g("Reshape", x, [-1, len(weight)]))
    return float_linear(g, name, x, weight, bias)


def int8_columns(weight: Array, min_step: Array | float = 1e-12) -> tuple[Array, Array]:
    """Rounds each column to int8, and returns the integers and each column's step.

    AVX2 without VNNI adds two neighbouring products in 16 bits, with saturation. The step is
    therefore the finest at which no pair of rows sums past 128, which no input can overflow.
    """
    pairs = np.add.reduceat(weight, np.arange(0, len(weight), 2))
    reach = np.maximum(np.abs(weight).max(0), np.abs(pairs).max(0))
    step = np.maximum(reach / 127, min_step).astype(np.float32)
    return np.round(weight / step).astype(np.int8), step


@dataclass
class Int8Linear:
    """int8 weights, with inputs rounded to 8 bits as they arrive."""

    # For weights that were rounded before: their step, so that most are not rounded twice.
    steps: dict[str, Array] = field(default_factory=dict)
    # The largest size seen in each input channel. Transformers have a few huge channels, which
    # would leave no precision for the rest; half of that spread moves into the weights
    # (SmoothQuant, Xiao et al. 2023).
    peaks: dict[str, Array] = field(default_factory=dict)

    def __call__(self, g: Graph, name: str, x: str, weight: Array, bias: Array | None) -> str:
        if name in self.peaks:
            peaks = np.maximum(self.peaks[name], np.median(self.peaks[name]) + 1e-6)
            x = g("Mul", x, peaks**-0.5)
            weight = weight * peaks[:, None] ** 0.5
        integers, step = int8_columns(weight, self.steps.get(name, 1e-12))
        return g("ort.DynamicQuantizeMatMul", x, integers, step, None, bias)


def int8_rows(g: Graph, table: Array, indices: str) -> str:
    """Looks up rows of a table kept as int8. Only the rows in use become resident."""
    step = np.maximum(np.abs(table).max(1, keepdims=True) / 127, 1e-12)
    rows = g("Cast", g("Gather", np.round(table / step).astype(np.int8), indices), to=1)
    return g("Mul", rows, g("Gather", step, indices))
