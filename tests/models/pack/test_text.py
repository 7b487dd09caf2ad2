"""The tokenisers' expected output and the rewritten text networks, against Hugging Face's."""

from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from models.pack import text
from models.pack.graph import Session

QUESTION = "Where is the canoe stored?"
PASSAGES = ["The canoe is stored behind the garage for the winter.", "We need more marmalade."]


def load(kind, source):
    return kind.from_pretrained(source.repository, revision=source.revision)


def test_the_expected_tokens_are_the_reference_tokenisers():
    """The C++ tokeniser is tested against the same file."""
    tokeniser = load(AutoTokenizer, text.ENCODER)
    for line in (Path(__file__).parents[1] / "tokens.tsv").read_text().splitlines():
        escaped, ids = line.split("\t")
        sample = escaped.encode("latin-1", "backslashreplace").decode("unicode_escape")
        assert tokeniser.encode(sample, add_special_tokens=False) == [*map(int, ids.split())]


def test_the_reranker_matches_transformers(pack):
    tokeniser = load(AutoTokenizer, text.RERANKER)
    model = load(AutoModelForSequenceClassification, text.RERANKER)
    session = Session(pack / "reranker/network.onnx")
    for passage in PASSAGES:
        inputs = tokeniser(QUESTION, passage, return_tensors="pt")
        with torch.no_grad():
            expected = model(**inputs).logits.numpy()
        actual = session(inputs.input_ids.numpy(), inputs.token_type_ids.numpy())[0]
        np.testing.assert_allclose(actual, expected, atol=0.25)
