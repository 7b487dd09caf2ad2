"""The planner's network in PyTorch. models/pack/planner.py writes the same one for the daemon."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from models.pack.graph import Array
from models.pack.planner import LAYERS

ATTENTION_HEADS = 12
WIDTH = 384
# A matrix's change is stored in whole steps of this many of its standard deviations.
STEP = 0.7


class Network:
    def __init__(self, base: dict[str, Array], classes: dict[str, list[str]]) -> None:
        """`classes` gives those of each head. A `form` is a field and a reduction."""
        self.base = {
            name.removeprefix("bert."): torch.tensor(array)
            for name, array in base.items()
            if name.startswith(("bert.embeddings", "bert.encoder"))
        }
        self.tuned = {
            name: nn.Parameter(tensor.clone())
            for name, tensor in self.base.items()
            if name.startswith("encoder") and int(name.split(".")[2]) < LAYERS
        }
        self.weights = self.base | self.tuned
        self.heads = {name: nn.Linear(WIDTH, len(names)) for name, names in classes.items()}
        # A form's weights are its own, plus those of its field and of its reduction.
        parts = sorted({part for form in classes["form"] for part in form.split()})
        self.membership = torch.tensor(
            [[float(part in form.split()) for part in parts] for form in classes["form"]]
        )
        self.shared = nn.Parameter(torch.zeros(len(parts), WIDTH))

    def load(self, arrays: dict[str, Array]) -> None:
        """Takes on what `export` gave. The lower half then stays as it is, to save time."""
        with torch.no_grad():
            for name, tensor in self.tuned.items():
                tensor += torch.tensor(arrays[f"bert.{name}"] * arrays[f"step.bert.{name}"])
                tensor.requires_grad = int(name.split(".")[2]) >= LAYERS // 2
            for name, head in self.heads.items():
                head.weight.copy_(torch.tensor(arrays[f"{name}.weight"]))
                head.bias.copy_(torch.tensor(arrays[f"{name}.bias"]))

    def head_parameters(self) -> list[Tensor]:
        return [self.shared, *(p for head in self.heads.values() for p in head.parameters())]

    def _head(self, name: str) -> tuple[Tensor, Tensor]:
        head = self.heads[name]
        return head.weight + (self.membership @ self.shared if name == "form" else 0), head.bias

    def _dense(self, x: Tensor, name: str) -> Tensor:
        return functional.linear(x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def _norm(self, x: Tensor, name: str) -> Tensor:
        scale, shift = (self.weights[f"{name}.LayerNorm.{kind}"] for kind in ("weight", "bias"))
        return functional.layer_norm(x, [WIDTH], scale, shift, 1e-12)

    def hidden(self, ids: Tensor) -> Tensor:
        """The state at each token, for a batch of texts of one length."""
        words, places, segments = (
            self.weights[f"embeddings.{kind}_embeddings.weight"]
            for kind in ("word", "position", "token_type")
        )
        x = self._norm(words[ids] + places[: ids.shape[1]] + segments[0], "embeddings")
        for index in range(LAYERS):
            layer = f"encoder.layer.{index}"
            query, key, value = (
                self._dense(x, f"{layer}.attention.self.{kind}")
                .unflatten(2, (ATTENTION_HEADS, -1))
                .transpose(1, 2)
                for kind in ("query", "key", "value")
            )
            # For texts this short, PyTorch's fused attention is many times slower on a CPU.
            y = (query @ key.mT * query.shape[-1] ** -0.5).softmax(-1) @ value
            y = self._dense(y.transpose(1, 2).flatten(2), f"{layer}.attention.output.dense")
            x = self._norm(x + y, f"{layer}.attention.output")
            y = functional.gelu(self._dense(x, f"{layer}.intermediate.dense"))
            x = self._norm(x + self._dense(y, f"{layer}.output.dense"), f"{layer}.output")
        return x

    def logits(self, name: str, states: Tensor) -> Tensor:
        return functional.linear(states, *self._head(name))

    def export(self) -> dict[str, Array]:
        """The heads, and the changes to the base. The network takes on their rounding."""
        arrays = {}
        with torch.no_grad():
            for name, tensor in self.tuned.items():
                change = tensor - self.base[name]
                step = change.std() * (STEP if change.dim() == 2 else 0.1) + 1e-12
                steps = (change / step).round().clamp(-127, 127)
                tensor.copy_(self.base[name] + steps * step)
                arrays[f"bert.{name}"] = steps.numpy().astype(np.int8)
                arrays[f"step.bert.{name}"] = step.numpy()
            for name in self.heads:
                weight, bias = self._head(name)
                arrays[f"{name}.weight"] = weight.detach().numpy()
                arrays[f"{name}.bias"] = bias.detach().numpy()
        return arrays
