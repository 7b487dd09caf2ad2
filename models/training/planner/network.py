"""The heads: a small two-way LSTM over the frozen encoder's word vectors. ../heads.cc runs it."""

import base64
from collections.abc import Iterator

import torch
from torch import Tensor, nn

PROJECTED = 96
EMBEDDED = 48
HIDDEN = 96
# Weights are stored as 16-bit integers, in these steps.
STEP = 1 / 2048


class Heads(nn.Module):  # type: ignore[misc]  # mypy.ini skips the types of PyTorch.
    def __init__(
        self, dimension: int, vocabulary: int, of_word: dict[str, int], of_question: dict[str, int]
    ) -> None:
        """`of_word` and `of_question` give the name and the number of classes of each head."""
        super().__init__()
        self.project = nn.Linear(dimension, PROJECTED)
        self.embed = nn.Embedding(vocabulary, EMBEDDED)
        nn.init.normal_(self.embed.weight, std=0.3)
        self.lstm = nn.LSTM(
            PROJECTED + EMBEDDED, HIDDEN, 2, batch_first=True, bidirectional=True, dropout=0.15
        )
        self.word = nn.ModuleDict({k: nn.Linear(2 * HIDDEN, n) for k, n in of_word.items()})
        self.question = nn.ModuleDict({k: nn.Linear(2 * HIDDEN, n) for k, n in of_question.items()})

    def forward(self, vectors: Tensor, ids: Tensor) -> dict[str, Tensor]:
        """The logits of each head, for a batch of questions of one length."""
        projected = self.project(nn.functional.dropout(vectors, 0.15, self.training))
        states, _ = self.lstm(torch.cat([projected, self.embed(ids)], -1))
        states = nn.functional.dropout(states, 0.1, self.training)
        pooled = states.amax(1)
        logits = {name: head(states) for name, head in self.word.items()}
        return logits | {name: head(pooled) for name, head in self.question.items()}

    def lines(self) -> Iterator[str]:
        """Each tensor as its name and its little-endian values in base 64, row by row."""
        for name, tensor in self.state_dict().items():
            steps = (tensor / STEP).round().clamp(-32767, 32767).numpy().astype("<i2")
            yield f"{name} {base64.b64encode(steps.tobytes()).decode()}"
