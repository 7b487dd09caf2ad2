"""The text encoder and the reranker: two small BERT networks."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnx
from safetensors.numpy import load_file

from models.pack.graph import INT64, Array, Graph, Session, cosine, save
from models.pack.linear import Int8Linear, Linear, float_linear, int8_rows, observed_linear
from models.pack.part import Part, copy_licence, expect
from models.pack.sources import HubFile

ENCODER = HubFile(
    "Xenova/all-MiniLM-L6-v2",
    "751bff37182d3f1213fa05d7196b954e230abad9",
    "onnx/model_quantized.onnx",
    "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
)
RERANKER = HubFile(
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "model.safetensors",
    "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae",
)
WORD_PIECES = replace(
    ENCODER,
    name="vocab.txt",
    sha256="07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3",
)

# Questions and passages of whole tokens, for checks and to find the networks' outsized channels.
QUESTION = "where is the ladder ?"
ANSWERING = "we left the ladder behind the shed last night ."
UNRELATED = "the train to the coast takes about two hours ."
CALIBRATION = [
    (QUESTION, ANSWERING),
    (QUESTION, UNRELATED),
    ("when does the museum close ?", "it used to close at five , but now it is open until 9 ."),
    ("who paid for the paint ?", "i think my brother did . no , wait , it was the neighbour !"),
    ("how many chairs do we need ?", "there will be twelve of us , so bring 4 more if you can ."),
]


@dataclass
class Bert:
    """Layers of twelve heads, as the reranker and the planner have."""

    weights: dict[str, Array]
    prefix: str
    layers: int = 6

    def dense(self, g: Graph, linear: Linear, x: str, *names: str) -> str:
        weight = np.concatenate([self.weights[f"{name}.weight"] for name in names]).T
        bias = np.concatenate([self.weights[f"{name}.bias"] for name in names])
        return linear(g, names[0], x, weight, bias)

    def add_and_norm(self, g: Graph, x: str, y: str, name: str) -> str:
        scale, shift = (self.weights[f"{name}.LayerNorm.{kind}"] for kind in ("weight", "bias"))
        return g("LayerNormalization", g("Add", x, y), scale, shift, epsilon=1e-12)

    def hidden(self, g: Graph, linear: Linear, segmented: bool) -> str:
        def table(kind: str) -> Array:
            return self.weights[f"{self.prefix}.embeddings.{kind}_embeddings.weight"]

        ids = g.input("tokens", INT64, [1, "tokens"])
        places = g("Slice", table("position"), [0], g("Shape", ids, start=1))
        segments = g.input("segments", INT64, [1, "tokens"]) if segmented else 0
        places = g("Add", places, g("Gather", table("token_type"), segments))
        words = int8_rows(g, table("word"), ids)
        x = self.add_and_norm(g, words, places, f"{self.prefix}.embeddings")
        for index in range(self.layers):
            layer = f"{self.prefix}.encoder.layer.{index}"
            names = (f"{layer}.attention.self.{kind}" for kind in ("query", "key", "value"))
            qkv = g.multi("Split", 3, self.dense(g, linear, x, *names), axis=2)
            y = g("ort.MultiHeadAttention", *qkv, num_heads=12)
            y = self.dense(g, linear, y, f"{layer}.attention.output.dense")
            x = self.add_and_norm(g, x, y, f"{layer}.attention.output")
            y = g("ort.Gelu", self.dense(g, linear, x, f"{layer}.intermediate.dense"))
            y = self.dense(g, linear, y, f"{layer}.output.dense")
            x = self.add_and_norm(g, x, y, f"{layer}.output")
        return x

    def int8(self, examples: list[list[Array]]) -> Int8Linear:
        g = Graph()
        self.hidden(g, observed_linear, segmented=len(examples[0]) == 2)
        session = Session(g.model())
        seen = zip(*(session(*example) for example in examples), strict=True)
        return Int8Linear(
            peaks={
                name.removeprefix("input:"): np.abs(np.concatenate(rows)).max(0)
                for name, rows in zip(session.outputs, seen, strict=True)
            }
        )


def word_piece_inputs(*texts: str) -> list[Array]:
    pieces = {piece: i for i, piece in enumerate(WORD_PIECES.fetch().read_text().split("\n"))}
    ids, segments = [pieces["[CLS]"]], [0]
    for segment, text in enumerate(texts):
        ids += [pieces[word] for word in [*text.split(), "[SEP]"]]
        segments += [segment] * (len(ids) - len(segments))
    return [np.array([ids]), np.array([segments])]


def encoder_network() -> onnx.ModelProto:
    g = Graph()
    ids = g.input("tokens", INT64, [1, "tokens"])
    ones, zeros = (g("Expand", value, g("Shape", ids)) for value in (1, 0))
    g.output("hidden", g.include(onnx.load(ENCODER.fetch()), ids, ones, zeros)[0])
    return g.model()


def build_encoder(folder: Path) -> Part:
    save(encoder_network(), folder / "network.onnx")
    (folder / "vocabulary.txt").write_bytes(WORD_PIECES.fetch().read_bytes())
    copy_licence("Apache-2.0.txt", folder)
    session = Session(folder / "network.onnx")
    question, answering, unrelated = (
        session(word_piece_inputs(text)[0])[0].mean(1) for text in (QUESTION, ANSWERING, UNRELATED)
    )
    expect(cosine(question, answering) > cosine(question, unrelated) + 0.2, "like texts are near")
    credit = "all-MiniLM-L6-v2, by Sentence Transformers, in Xenova's ONNX export"
    return Part("minilm-l6-v2-mean", credit, "Apache-2.0", {"dimension": 384})


def build_reranker(folder: Path) -> Part:
    bert = Bert(load_file(RERANKER.fetch()), "bert")
    linear = bert.int8([word_piece_inputs(*pair) for pair in CALIBRATION])
    g = Graph()
    first = g("Gather", bert.hidden(g, linear, segmented=True), 0, axis=1)
    pooled = g("Tanh", bert.dense(g, float_linear, first, "bert.pooler.dense"))
    g.output("score", bert.dense(g, float_linear, pooled, "classifier"))
    save(g.model(), folder / "network.onnx")
    (folder / "vocabulary.txt").write_bytes(WORD_PIECES.fetch().read_bytes())
    copy_licence("Apache-2.0.txt", folder)
    session = Session(folder / "network.onnx")
    good, bad = (session(*word_piece_inputs(QUESTION, p))[0] for p in (ANSWERING, UNRELATED))
    expect(good > bad + 5, "the passage that answers ranks first")
    credit = "ms-marco-MiniLM-L6-v2, by Sentence Transformers"
    return Part("ms-marco-minilm-l6-v2", credit, "Apache-2.0")
