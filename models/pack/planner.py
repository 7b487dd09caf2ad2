"""The planner: the reranker's network, with the changes and heads of models/training/planner."""

from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from models.pack.graph import Graph, Session, save
from models.pack.linear import float_linear
from models.pack.part import Part, copy_licence, expect
from models.pack.text import RERANKER, WORD_PIECES, Bert, word_piece_inputs

WEIGHTS = Path(__file__).parents[1] / "weights/planner.npz"
# The upper layers serve ranking alone, and are left off.
LAYERS = 4
# The outputs, in order. Each holds chances: for the whole text, or at each token.
TEXT_HEADS = ("purpose", "form", "unit", "value_type")
WORD_HEADS = ("slot", "part", "read")

# Texts of whole tokens, to find the network's outsized channels. The first three are checked.
TEXTS = [
    "where is the ladder ?",
    "how did anna sound when she first mentioned the train ?",
    "we left the ladder behind the shed last night .",
    "turn on the kitchen light",
    "which did you hear more often last week , a dog or the rain ?",
    "in the talk where peter was shouting , what was the price ? i mean the one about the roof .",
    "who spoke just before susan did",
    "and how much was it before that ?",
]


def build(folder: Path) -> Part:
    own = dict(np.load(WEIGHTS))
    weights = {
        name: array + own[name] * own[f"step.{name}"] if name in own else array
        for name, array in load_file(RERANKER.fetch()).items()
    }
    bert = Bert(own | weights, "bert", layers=LAYERS)
    linear = bert.int8([word_piece_inputs(text)[:1] for text in TEXTS])
    g = Graph()
    states = bert.hidden(g, linear, segmented=False)
    pooled = g("ReduceMean", states, axes=[1])
    for head in (*TEXT_HEADS, *WORD_HEADS):
        logits = bert.dense(g, float_linear, states if head in WORD_HEADS else pooled, head)
        g.output(head, g("Softmax", logits))
    save(g.model(), folder / "network.onnx")
    (folder / "vocabulary.txt").write_bytes(WORD_PIECES.fetch().read_bytes())
    copy_licence("Apache-2.0.txt", folder)
    session = Session(folder / "network.onnx")
    purposes = [int(session(word_piece_inputs(text)[0])[0].argmax()) for text in TEXTS[:3]]
    expect(purposes == [0, 1, 5], "two kinds of question are told from each other and from a fact")
    credit = "ms-marco-MiniLM-L6-v2, by Sentence Transformers, fine-tuned for Earwitness"
    return Part("planner-minilm-l4", credit, "Apache-2.0", labels=own["forms"].tolist())
