"""The reader: flan-t5-base, with the changes that models/training/reader made to it.

The encoder takes the prompt's tokens, and returns two logits for each (its turn is cited; its turn
is needed), then the decoder's state: each layer's empty caches, then the encoded prompt.
The decoder takes the last token, the tokens that may come next, and that state. It returns the
logits of those tokens, and the longer caches.
"""

import shutil
from pathlib import Path

import numpy as np
import onnx
from safetensors import safe_open

from models.pack.graph import FLOAT, INT64, Array, Graph, Session, save
from models.pack.linear import int8_columns, int8_rows
from models.pack.part import Part, copy_licence, expect
from models.pack.sources import HubFile

_REPOSITORY = ("google/flan-t5-base", "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2")
WEIGHTS = HubFile(
    *_REPOSITORY,
    "model.safetensors",
    "1dfb70afdcedceb9f9fae2f9b68e004ad934361fb35b9b2bd50b45ea90790fc8",
)
PIECES = HubFile(
    *_REPOSITORY,
    "spiece.model",
    "d60acb128cf7b7f2536e8f38a5b18a05535c9e14c7a355904270e15b0945ea86",
)
CHANGES = Path(__file__).parent.parent / "weights" / "reader.npz"

LAYERS = 12
HEADS = 12
WIDTH = 768
VOCABULARY = 32128
# The tokens that follow the vocabulary, in the order of `Symbol` in models/text/reader.h. Each
# starts its training as the word beside it.
SYMBOLS = {
    **{"end": "</s>", "next": ";", "operand": ",", "replaced": "▁formerly", "join": "▁then"},
    **{"none": "▁un", "yes": "▁yes", "no": "▁no", "cancelled": "▁cancelled"},
    **{"nothing": "▁nothing", "quote": "▁summary", "now": "▁now"},
    **{"sum": "▁total", "minus": "▁difference", "times": "▁multiply", "divide": "▁divide"},
    **{"mean": "▁average", "percent": "▁percent", "count": "▁count", "between": "▁days"},
    **{"least": "▁cheapest", "most": "▁highest", "earliest": "▁first", "latest": "▁last"},
}
# The byte that stands for 0 in a rounded input.
ZERO = np.array(128, np.uint8)
# Relative positions further than this share one bias.
REACH = 128
# The tokens of "Ann said: The gate is not locked. Question from Ann: Is the gate locked?"
DENIAL = [6206, 243, 10, 37, 10530, 19, 59, 13249, 5]
DENIAL += [11860, 45, 6206, 10, 27, 7, 8, 10530, 13249, 58, 1]


class Base:
    """The hub's weights, read one at a time. Matrices with one input are joined side by side."""

    def __init__(self) -> None:
        self._file = safe_open(WEIGHTS.fetch(), "numpy")  # type: ignore[no-untyped-call]

    def __getitem__(self, name: str) -> Array:
        weight = self._file.get_tensor(f"{name}.weight")  # type: ignore[no-untyped-call]
        return np.asarray(weight)

    def matrices(self, name: str) -> list[Array]:
        """Those of a product such as `encoder.3.qkv`, each as [outputs, inputs]."""
        stack, layer, kind = name.split(".")
        last = 1 if stack == "encoder" else 2
        parts = {
            "qkv": [f"0.SelfAttention.{part}" for part in "qkv"],
            "o": ["0.SelfAttention.o"],
            "cross_q": ["1.EncDecAttention.q"],
            "cross_kv": [f"1.EncDecAttention.{part}" for part in "kv"],
            "cross_o": ["1.EncDecAttention.o"],
            "wi": [f"{last}.DenseReluDense.wi_{half}" for half in "01"],
            "wo": [f"{last}.DenseReluDense.wo"],
        }[kind]
        return [self[f"{stack}.block.{layer}.layer.{part}"] for part in parts]

    def norm(self, stack: str, layer: int, part: int) -> Array:
        return self[f"{stack}.block.{layer}.layer.{part}.layer_norm"]

    def position_bias(self, stack: str) -> Array:
        """[heads, key's position less the query's, from -REACH to REACH]."""
        offset = np.arange(-REACH, REACH + 1)
        both_ways = stack == "encoder"
        buckets = 16 if both_ways else 32
        distance = np.abs(offset) if both_ways else np.maximum(-offset, 0)
        exact = buckets // 2
        share = np.log(np.maximum(distance, 1) / exact) / np.log(REACH / exact)
        far = np.minimum(exact + (share * exact + 1e-6).astype(int), buckets - 1)
        bucket = np.where(distance < exact, distance, far) + both_ways * (offset > 0) * buckets
        table = self[f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias"]
        return np.ascontiguousarray(table[bucket].T)


class Rows:
    """The input of int8 products, whose rows differ in size by orders of magnitude.

    Each row is rounded on a scale of its own. With `mix`, a Hadamard matrix first spreads each
    outsized channel over 32, which halves the error of the feed-forward outputs.
    """

    def __init__(self, g: Graph, x: str, width: int, *, mix: bool, single: bool = False) -> None:
        self._g = g
        self._turn: Array = np.ones((1, 1), np.float32)
        if mix:
            pair: Array = np.array([[1, 1], [1, -1]], np.float32) / 2**0.5
            for _ in range(5):
                self._turn = np.kron(pair, self._turn)
            x = g("Reshape", g("MatMul", g("Reshape", x, [-1, 32]), self._turn), [1, -1, width])
        self._x, self._steps = x, None
        if not single:
            low, high = (g(reduce, x, axes=[-1]) for reduce in ("ReduceMin", "ReduceMax"))
            self._steps = g("Mul", g("Max", g("Neg", low), high, 1e-20), 1 / 127)
            steps = g("Reshape", self._steps, [-1])
            self._x = g("QuantizeLinear", x, steps, g("Expand", ZERO, g("Shape", steps)), axis=1)

    def times(self, weight: Array) -> str:
        groups = weight.reshape(-1, len(self._turn), weight.shape[1])
        turned = (self._turn @ groups).reshape(weight.shape) if len(self._turn) > 1 else weight
        integers, step = int8_columns(turned)
        if self._steps is None:
            return self._g("ort.DynamicQuantizeMatMul", self._x, integers, step)
        return self._g("ort.MatMulIntegerToFloat", self._x, integers, self._steps, step, ZERO)


class Reader:
    def __init__(self, changes: Path) -> None:
        self._base = Base()
        self._changes = dict(np.load(changes))

    def _weights(self, name: str) -> list[Array]:
        """The trained matrices of a product, each as [inputs, outputs]."""
        matrices = self._base.matrices(name)
        if f"{name}.down" not in self._changes:
            return [matrix.T for matrix in matrices]
        down, up = (
            self._changes[f"{name}.{half}"] * self._changes[f"{name}.{half}.step"]
            for half in ("down", "up")
        )
        ups = np.split(up, len(matrices), axis=1)
        return [m.T + down.T @ (one * m.std()) for m, one in zip(matrices, ups, strict=True)]

    def _dense(self, g: Graph, x: str, name: str) -> list[str]:
        weights = self._weights(name)
        single = name.startswith("decoder")
        rows = Rows(g, x, len(weights[0]), mix=name.endswith("wo"), single=single)
        return [rows.times(weight) for weight in weights]

    def _norm(self, g: Graph, x: str, scale: Array) -> str:
        return g("SimplifiedLayerNormalization", x, scale, epsilon=1e-6, axis=-1)

    def _feed_forward(self, g: Graph, x: str, stack: str, layer: int) -> str:
        y = self._norm(g, x, self._base.norm(stack, layer, 1 if stack == "encoder" else 2))
        gate, y = self._dense(g, y, f"{stack}.{layer}.wi")
        y = g("Mul", g("ort.FastGelu", gate), y)
        return g("Add", x, *self._dense(g, y, f"{stack}.{layer}.wo"))

    def _bias(self, g: Graph, stack: str, queries: str, keys: str) -> str:
        offset = g("Clip", g("Sub", keys, g("Unsqueeze", queries, [1])), -REACH, REACH)
        return g("Gather", self._base.position_bias(stack)[None], g("Add", offset, REACH), axis=2)

    def _look_back(self, g: Graph, query: str, read: str, name: str) -> str:
        """Attention to the prompt, with a row for each head.

        The matrices of keys and values act on those few rows, and not on each token of the prompt.
        That is less work for a short answer, and leaves no keys and values to hold.
        """
        keys, values = self._weights(f"{name}.cross_kv")
        own = np.repeat(np.eye(HEADS, dtype=np.float32), WIDTH // HEADS, axis=1)
        sought = Rows(g, g("Mul", query, own), WIDTH, mix=False).times(keys.T)
        shares = g("Softmax", g("ort.FusedMatMul", sought, read, transB=1), axis=-1)
        found = Rows(g, g("MatMul", shares, read), WIDTH, mix=False).times(values)
        return g("ReduceSum", g("Mul", found, own), [1])

    def _table(self, name: str, symbols: str) -> Array:
        return np.concatenate([self._base[name], self._changes[symbols].astype(np.float32)])

    def encoder(self) -> onnx.ModelProto:
        g = Graph()
        tokens = g.input("tokens", INT64, [1, "tokens"])
        places = g("Range", 0, g.size(tokens, 1), 1)
        bias = self._bias(g, "encoder", places, places)
        x = int8_rows(g, self._base["shared"], tokens)
        for layer in range(LAYERS):
            y = self._norm(g, x, self._base.norm("encoder", layer, 0))
            qkv = self._dense(g, y, f"encoder.{layer}.qkv")
            y = g("ort.MultiHeadAttention", *qkv, None, None, bias, num_heads=HEADS, scale=1.0)
            x = g("Add", x, *self._dense(g, y, f"encoder.{layer}.o"))
            x = self._feed_forward(g, x, "encoder", layer)
        x = self._norm(g, x, self._base["encoder.final_layer_norm"])
        marks = g("MatMul", x, self._changes["marks"])
        g.output("marks", g("Add", marks, self._changes["marks.bias"]))
        for index in range(2 * LAYERS):
            g.output(f"cache{index}", np.zeros((1, HEADS, 0, WIDTH // HEADS), np.float32))
        g.output("read", x)
        return g.model()

    def decoder(self) -> onnx.ModelProto:
        g = Graph()
        token = g.input("token", INT64, [1, 1])
        choices = g.input("choices", INT64, [1, "choices"])
        shape: list[int | str] = [1, HEADS, "written", WIDTH // HEADS]
        caches = [g.input(f"written{i}", FLOAT, shape) for i in range(2 * LAYERS)]
        read = g.input("read", FLOAT, [1, "tokens", WIDTH])
        place = g.size(caches[0], 2)
        places = g("Range", 0, g("Add", place, 1), 1)
        bias = self._bias(g, "decoder", g("Unsqueeze", place, [0]), places)
        x = int8_rows(g, self._table("shared", "symbols.in"), token)
        longer = []
        for layer in range(LAYERS):
            name, own = f"decoder.{layer}", slice(2 * layer, 2 * layer + 2)
            y = self._norm(g, x, self._base.norm("decoder", layer, 0))
            inputs = [*self._dense(g, y, f"{name}.qkv"), None, None]
            y, *cache = g.multi(
                "ort.MultiHeadAttention", 3, *inputs, bias, *caches[own], num_heads=HEADS, scale=1.0
            )
            longer += cache
            x = g("Add", x, *self._dense(g, y, f"{name}.o"))
            y = self._norm(g, x, self._base.norm("decoder", layer, 1))
            (query,) = self._dense(g, y, f"{name}.cross_q")
            y = self._look_back(g, query, read, name)
            x = g("Add", x, *self._dense(g, y, f"{name}.cross_o"))
            x = self._feed_forward(g, x, "decoder", layer)
        x = self._norm(g, x, self._base["decoder.final_layer_norm"])
        rows = int8_rows(g, self._table("lm_head", "symbols.out"), choices)
        logits = g("MatMul", x, g("Transpose", rows, perm=[0, 2, 1]))
        shifts = np.concatenate([np.zeros(VOCABULARY, np.float32), self._changes["symbols.bias"]])
        g.output("logits", g("Add", logits, g("Gather", shifts, choices)))
        for index, grown in enumerate(longer):
            g.output(f"longer{index}", grown)
        return g.model()


def build(folder: Path) -> Part:
    reader = Reader(CHANGES)
    save(reader.encoder(), folder / "encoder.onnx")
    save(reader.decoder(), folder / "decoder.onnx")
    shutil.copyfile(PIECES.fetch(), folder / "pieces.model")
    copy_licence("Apache-2.0.txt", folder)
    _, *state = Session(folder / "encoder.onnx")(np.array([DENIAL]))
    yes_or_no = VOCABULARY + np.array([[list(SYMBOLS).index(word) for word in ("yes", "no")]])
    logits = Session(folder / "decoder.onnx")(np.array([[0]]), yes_or_no, *state)[0]
    expect(logits.argmax() == 1, "the reader knows a denial")
    return Part("flan-t5-base-earwitness", "flan-t5-base, by Google, fine-tuned", "Apache-2.0")
