"""The reader, for training on a CPU: frozen int8 products, each with a low-rank change (LoRA).

The frozen products run in ONNX Runtime both ways, which is twice as fast as in floats.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import sentencepiece
import torch
from torch import Tensor, nn
from torch.nn import functional

from models.pack.graph import FLOAT, Array, Graph, Session
from models.pack.reader import (
    HEADS,
    LAYERS,
    PIECES,
    REACH,
    SYMBOLS,
    VOCABULARY,
    WIDTH,
    Base,
    Rows,
)
from models.training.reader.examples import Example

FROZEN_LAYERS = 4
RANKS = {"encoder": 16, "decoder": 8}


def _session(weight: Array, mix: bool, gains: Array | None = None) -> Session:
    g = Graph()
    x = g.input("x", FLOAT, [1, "rows", len(weight)])
    rows = Rows(g, x if gains is None else g("Mul", x, gains), len(weight), mix=mix)
    g.output("y", rows.times(weight))
    return Session(g.model())


class _Frozen(torch.autograd.Function):  # type: ignore[misc]  # mypy.ini skips PyTorch's types.
    @staticmethod
    def forward(context: Any, x: Tensor, dense: "Dense") -> Tensor:  # noqa: ANN401
        context.dense = dense
        return torch.from_numpy(dense.ahead(x.detach().numpy()[None])[0][0])

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:  # noqa: ANN401
        return torch.from_numpy(context.dense.back(gradient.contiguous().numpy()[None])[0][0]), None


class Dense(nn.Module):  # type: ignore[misc]
    def __init__(self, base: Base, name: str) -> None:
        super().__init__()
        stack, layer, kind = name.split(".")
        matrices = base.matrices(name)
        weight = np.concatenate(matrices)
        self.ahead = _session(weight.T, mix=kind == "wo")
        self.rank = 0 if stack == "encoder" and int(layer) < FROZEN_LAYERS else RANKS[stack]
        if self.rank:
            gains = weight.std(1) + 1e-6
            self.back = _session(weight / gains[:, None], mix=kind == "wi", gains=gains)
            # T5's matrices differ a hundredfold in size, so a change is learned as a share of it.
            self.sizes = torch.cat([torch.full([len(m)], float(m.std())) for m in matrices])
            self.gain = weight.shape[1] ** 0.5
            self.down = nn.Parameter(torch.randn(self.rank, weight.shape[1]) / self.gain)
            self.up = nn.Parameter(torch.zeros(self.rank, len(weight)))

    def forward(self, x: Tensor) -> Tensor:
        y = _Frozen.apply(x, self)
        return y.addmm(x @ self.down.T, self.up * (self.gain * self.sizes)) if self.rank else y


def _norm(x: Tensor, scale: Tensor) -> Tensor:
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-6) * scale


def _attend(q: Tensor, k: Tensor, v: Tensor, bias: Tensor | None) -> Tensor:
    q, k, v = (x.unflatten(1, (HEADS, -1)).transpose(0, 1)[None] for x in (q, k, v))
    mixed = functional.scaled_dot_product_attention(q, k, v, bias, scale=1)
    return mixed[0].transpose(0, 1).flatten(1)


class Network(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        base = Base()
        kinds = {"encoder": ["qkv", "o", "wi", "wo"]}
        kinds["decoder"] = [*kinds["encoder"], "cross_q", "cross_kv", "cross_o"]
        layers = [(stack, layer) for stack in kinds for layer in range(LAYERS)]
        self.names = [f"{stack}.{layer}.{kind}" for stack, layer in layers for kind in kinds[stack]]
        self.products = nn.ModuleList(Dense(base, name) for name in self.names)
        self.dense = dict(zip(self.names, self.products, strict=True))
        self.norms = {
            (stack, layer): [
                torch.tensor(base.norm(stack, layer, part))
                for part in range(2 if stack == "encoder" else 3)
            ]
            for stack, layer in layers
        }
        self.last_norms = {s: torch.tensor(base[f"{s}.final_layer_norm"]) for s in kinds}
        self.biases = {stack: torch.tensor(base.position_bias(stack)) for stack in kinds}
        self.tables = {"in": torch.tensor(base["shared"]), "out": torch.tensor(base["lm_head"])}
        pieces = sentencepiece.SentencePieceProcessor(model_file=str(PIECES.fetch()))
        self.words = [pieces.piece_to_id(word) for word in SYMBOLS.values()]
        self.symbols = nn.ParameterDict({k: torch.zeros(len(SYMBOLS), WIDTH) for k in self.tables})
        self.symbol_bias = nn.Parameter(torch.zeros(len(SYMBOLS)))
        self.marks = nn.Parameter(torch.zeros(WIDTH, 2))
        self.marks_bias = nn.Parameter(torch.full([2], -1.0))

    def _symbol_rows(self, table: str) -> Tensor:
        rows = self.tables[table][self.words]
        return rows + 4 * self.symbols[table] * rows.std(1, keepdim=True)

    def _rows(self, table: str, ids: Tensor) -> Tensor:
        own = self._symbol_rows(table)[(ids - VOCABULARY).clamp(min=0)]
        return torch.where(ids[:, None] < VOCABULARY, self.tables[table][ids % VOCABULARY], own)

    def _stack(self, stack: str, x: Tensor, read: Tensor | None) -> Tensor:
        offset = torch.arange(len(x)) - torch.arange(len(x))[:, None]
        bias = self.biases[stack][None, :, offset.clamp(-REACH, REACH) + REACH]
        bias = bias.contiguous() if read is None else bias.masked_fill(offset > 0, -torch.inf)
        for layer in range(LAYERS):
            name, norms = f"{stack}.{layer}", self.norms[stack, layer]
            q, k, v = self.dense[f"{name}.qkv"](_norm(x, norms[0])).chunk(3, 1)
            x = x + self.dense[f"{name}.o"](_attend(q, k, v, bias))
            if read is not None:
                q = self.dense[f"{name}.cross_q"](_norm(x, norms[1]))
                k, v = self.dense[f"{name}.cross_kv"](read).chunk(2, 1)
                x = x + self.dense[f"{name}.cross_o"](_attend(q, k, v, None))
            gate, y = self.dense[f"{name}.wi"](_norm(x, norms[-1])).chunk(2, 1)
            x = x + self.dense[f"{name}.wo"](functional.gelu(gate, approximate="tanh") * y)
        return _norm(x, self.last_norms[stack])

    def forward(self, example: Example) -> tuple[Tensor, Tensor, bool]:
        """The loss of its short form, that of its marks, and whether all of the form is right."""
        read = self._stack("encoder", self.tables["in"][torch.tensor(example.tokens)], None)
        before = torch.tensor([0, *example.target[:-1]])
        written = self._stack("decoder", self._rows("in", before), read)
        choices = example.choices()
        ids = torch.tensor(sorted(set().union(*choices)))
        shifts = 10 * self.symbol_bias[(ids - VOCABULARY).clamp(min=0)] * (ids >= VOCABULARY)
        logits = written @ self._rows("out", ids).T + shifts
        barred = torch.tensor([[i not in step for i in ids.tolist()] for step in choices])
        logits = logits.masked_fill(barred, -torch.inf)
        target = torch.searchsorted(ids, torch.tensor(example.target))
        losses = functional.cross_entropy(logits, target, reduction="none")
        marks = read @ self.marks + self.marks_bias
        turns = torch.stack([marks[start:end].mean(0) for start, end, *_ in example.turns])
        truth = torch.tensor([turn[2:] for turn in example.turns], dtype=torch.float)
        return (
            losses @ torch.tensor(example.weights, dtype=torch.float),
            functional.binary_cross_entropy_with_logits(turns, truth, reduction="sum"),
            bool((logits.argmax(1) == target).all()),
        )

    def changes(self) -> dict[str, Array]:
        """What models/pack/reader.py needs, with the low-rank halves as int8."""
        with torch.no_grad():
            saved = {f"symbols.{table}": self._symbol_rows(table).half() for table in self.tables}
            saved |= {"symbols.bias": 10 * self.symbol_bias}
            saved |= {"marks": self.marks.clone(), "marks.bias": self.marks_bias.clone()}
            for name, dense in self.dense.items():
                halves = {"down": dense.down, "up": dense.up * dense.gain} if dense.rank else {}
                for half, matrix in halves.items():
                    step = matrix.abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
                    saved[f"{name}.{half}"] = (matrix / step).round().to(torch.int8)
                    saved[f"{name}.{half}.step"] = step
        return {name: tensor.numpy() for name, tensor in saved.items()}

    def restore(self, saved: Mapping[str, Array]) -> None:
        """Takes up what `changes` gave."""
        given = {name: torch.tensor(saved[name]).float() for name in saved}
        with torch.no_grad():
            for table in self.tables:
                rows = self.tables[table][self.words]
                change = given[f"symbols.{table}"] - rows
                self.symbols[table].copy_(change / (4 * rows.std(1, keepdim=True)))
            self.symbol_bias.copy_(given["symbols.bias"] / 10)
            self.marks.copy_(given["marks"])
            self.marks_bias.copy_(given["marks.bias"])
            for name, dense in self.dense.items():
                if dense.rank:
                    dense.down.copy_(given[f"{name}.down"] * given[f"{name}.down.step"])
                    dense.up.copy_(given[f"{name}.up"] * given[f"{name}.up.step"] / dense.gain)
