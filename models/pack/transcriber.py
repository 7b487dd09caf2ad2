"""The encoder-decoder transformer that both recognisers are, and its one calling convention.

The encoder takes samples and returns the decoder's state: each layer's empty caches, then what
the decoder reads of the audio. The decoder takes tokens and that state, and returns the next
token's log probabilities and the longer caches. Token 0 ends a transcript, and the tokens from 1
up are the prompt. The one after those may mean that there is no speech.
"""

from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np
import onnx

from models.pack.graph import FLOAT, INT64, LAST, Array, Graph, Session, save
from models.pack.linear import Linear, int8_rows

LAYERS = 6
HEADS = 8


def _for_each_query(g: Graph, frame_bias: str | None, queries: str) -> list[str | None]:
    """The inputs of MultiHeadAttention that follow its values."""
    if frame_bias is None:
        return []
    shape = g("Concat", [1], g("Shape", queries, end=2), [1], axis=0)
    return [None, None, g("Expand", frame_bias, shape)]


def _finished(g: Graph) -> onnx.ModelProto:
    # Any observed inputs go last, so that they do not move the other outputs.
    g.proto.output.sort(key=lambda value: value.name.startswith("input:"))
    return g.model()


class Transcriber(ABC):
    """Weights are named as in the Transformers library, less the leading `model.`."""

    # The names of a layer's parts.
    attention_norm: str
    audio_norm: str
    attention_output: str
    decoder_norm: str
    has_frame_bias = False

    def __init__(self, weights: dict[str, Array], spellings: list[str]) -> None:
        self.weights = weights
        self.spellings = spellings
        self.table = weights["decoder.embed_tokens.weight"]
        self.head_size = self.table.shape[1] // HEADS

    @abstractmethod
    def frames(self, g: Graph, linear: Linear, samples: str) -> tuple[str, str | None]:
        """The encoder's first states [1, frames, width], and any bias on attention to each."""

    @abstractmethod
    def feed_forward(self, g: Graph, linear: Linear, x: str, layer: str) -> str:
        """A layer's second half, with its normalisation."""

    def place_tokens(self, g: Graph, x: str, positions: str) -> str:
        return x

    def place_heads(self, g: Graph, x: str, positions: str) -> str:
        return x

    def vocabulary(self, g: Graph, linear: Linear, tokens: str) -> tuple[str, Linear]:
        """The tokens' vectors, and the product that gives the logits from the same table."""
        return int8_rows(g, self.table, tokens), linear

    def dense(self, g: Graph, linear: Linear, x: str, *names: str) -> str:
        """Applies several matrices to one input in one product, named after the first."""
        matrices = [self.weights[f"{name}.weight"] for name in names]
        bias = np.concatenate(
            [
                self.weights.get(f"{name}.bias", np.zeros(len(matrix), np.float32))
                for name, matrix in zip(names, matrices, strict=True)
            ]
        )
        return linear(g, names[0], x, np.concatenate(matrices).T, bias if bias.any() else None)

    def convolve(self, g: Graph, linear: Linear, x: str, name: str, stride: int) -> str:
        """A convolution over [time, channels] and a GELU, as a product that can be quantised."""
        kernel = self.weights[f"{name}.weight"]
        matrix = kernel.transpose(2, 1, 0).reshape(-1, len(kernel))
        patches = g("Reshape", g.windows(x, kernel.shape[2], stride), [-1, len(matrix)])
        return g("ort.Gelu", linear(g, name, patches, matrix, self.weights[f"{name}.bias"]))

    def norm(self, g: Graph, x: str, name: str) -> str:
        scale = self.weights[f"{name}.weight"]
        shift = self.weights.get(f"{name}.bias", np.zeros_like(scale))
        return g("LayerNormalization", x, scale, shift)

    def _heads(self, g: Graph, linear: Linear, x: str, layer: str, positions: str) -> list[str]:
        x = self.norm(g, x, f"{layer}.{self.attention_norm}")
        joined = self.dense(g, linear, x, *(f"{layer}.self_attn.{kind}_proj" for kind in "qkv"))
        query, key, value = g.multi("Split", 3, joined, axis=2)
        return [self.place_heads(g, query, positions), self.place_heads(g, key, positions), value]

    def _add_attended(self, g: Graph, linear: Linear, x: str, attended: str, name: str) -> str:
        return g("Add", x, self.dense(g, linear, attended, f"{name}.{self.attention_output}"))

    def encoder(self, linear: Linear) -> onnx.ModelProto:
        g = Graph()
        for index in range(2 * LAYERS):
            g.output(f"cache{index}", np.zeros((1, HEADS, 0, self.head_size), np.float32))
        x, frame_bias = self.frames(g, linear, g.input("samples", FLOAT, ["samples"]))
        bias = _for_each_query(g, frame_bias, x)
        positions = g("Unsqueeze", g("Range", 0, g.size(x, 1), 1), [0])
        for index in range(LAYERS):
            layer = f"encoder.layers.{index}"
            heads = self._heads(g, linear, x, layer, positions)
            attended = g("ort.MultiHeadAttention", *heads, *bias, num_heads=HEADS)
            x = self._add_attended(g, linear, x, attended, f"{layer}.self_attn")
            x = g("Add", x, self.feed_forward(g, linear, x, layer))
        x = self.norm(g, x, "encoder.layer_norm")
        names = [f"decoder.layers.{i}.encoder_attn.{k}_proj" for i in range(LAYERS) for k in "kv"]
        parts = g.multi("Split", len(names), self.dense(g, linear, x, *names), axis=2)
        for index, part in enumerate(parts):
            by_head = g("Reshape", part, [1, -1, HEADS, self.head_size])
            g.output(f"audio{index}", g("Transpose", by_head, perm=[0, 2, 1, 3]))
        if frame_bias:
            g.output("frame_bias", frame_bias)
        return _finished(g)

    def decoder(self, linear: Linear, every_token: bool = False) -> onnx.ModelProto:
        g = Graph()
        tokens = g.input("tokens", INT64, [1, "tokens"])
        caches, audio = (
            [g.input(f"{kind}{i}", FLOAT, [1, HEADS, kind, self.head_size]) for i in range(12)]
            for kind in ("cache", "audio")
        )
        frame_bias = g.input("frame_bias", FLOAT, ["audio"]) if self.has_frame_bias else None
        bias = _for_each_query(g, frame_bias, tokens)
        past = g.size(caches[0], 2)
        positions = g("Unsqueeze", g("Range", past, g("Add", past, g.size(tokens, 1)), 1), [0])
        x, to_logits = self.vocabulary(g, linear, tokens)
        x = self.place_tokens(g, x, positions)
        longer = []
        for index in range(LAYERS):
            layer, own = f"decoder.layers.{index}", slice(2 * index, 2 * index + 2)
            inputs = [*self._heads(g, linear, x, layer, positions), None, None, None, *caches[own]]
            attended, *cache = g.multi(
                "ort.MultiHeadAttention", 3, *inputs, num_heads=HEADS, unidirectional=1
            )
            longer += cache
            x = self._add_attended(g, linear, x, attended, f"{layer}.self_attn")
            query = self.norm(g, x, f"{layer}.{self.audio_norm}")
            query = self.dense(g, linear, query, f"{layer}.encoder_attn.q_proj")
            attended = g("ort.MultiHeadAttention", query, *audio[own], *bias, num_heads=HEADS)
            x = self._add_attended(g, linear, x, attended, f"{layer}.encoder_attn")
            x = g("Add", x, self.feed_forward(g, linear, x, layer))
        x = self.norm(g, x, self.decoder_norm)
        logits = to_logits(g, "logits", x, self.weights["logits.weight"].T, None)
        g.output(
            "next",
            g("LogSoftmax", logits if every_token else g("Slice", logits, [-1], [LAST], [1])),
        )
        for index, name in enumerate(longer):
            g.output(f"longer{index}", name)
        return _finished(g)

    def save(self, linear: Linear, folder: Path) -> None:
        save(self.encoder(linear), folder / "encoder.onnx")
        save(self.decoder(linear), folder / "decoder.onnx")
        (folder / "tokens.txt").write_text("".join(f"{text}\n" for text in self.spellings))


def greedy_tokens(decoder: Session, state: list[Array], prompt: int, limit: int) -> list[int]:
    """The prompt, and the likeliest tokens after it, without the end."""
    state, tokens = list(state), list(range(1, prompt + 1))
    pending = list(tokens)
    while len(tokens) < prompt + limit:
        scores, *caches = decoder(np.array([pending]), *state)
        state[: 2 * LAYERS] = caches[: 2 * LAYERS]
        pending = [int(scores.argmax())]
        if pending == [0]:
            break
        tokens += pending
    return tokens


def transcribe(folder: Path, prompt: int, samples: Array) -> str:
    """Plain greedy decoding of a saved recogniser, for checks."""
    state = Session(folder / "encoder.onnx")(samples)
    tokens = greedy_tokens(Session(folder / "decoder.onnx"), state, prompt, limit=60)
    spellings = (folder / "tokens.txt").read_text().split("\n")
    return "".join(spellings[token] for token in tokens).strip()
