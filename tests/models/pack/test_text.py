"""The tokenisers' expected output and the rewritten text networks, against Hugging Face's."""

from pathlib import Path

import numpy as np
import torch
from transformers import (
    AutoModelForQuestionAnswering,
    AutoModelForSequenceClassification,
    AutoTokenizer,
)

from models.pack import text
from models.pack.graph import Session

QUESTION = "Where is the canoe stored?"
PASSAGES = ["The canoe is stored behind the garage for the winter.", "We need more marmalade."]


def load(kind, source):
    return kind.from_pretrained(source.repository, revision=source.revision)


def test_the_expected_tokens_are_the_reference_tokenisers():
    """The C++ tokenisers are tested against the same file."""
    tokenisers = [load(AutoTokenizer, source) for source in (text.ENCODER, text.READER)]
    for line in (Path(__file__).parents[1] / "tokens.tsv").read_text().splitlines():
        escaped, *expected = line.split("\t")
        sample = escaped.encode("latin-1", "backslashreplace").decode("unicode_escape")
        for tokeniser, ids in zip(tokenisers, expected, strict=True):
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


def test_the_reader_matches_transformers(pack):
    tokeniser = load(AutoTokenizer, text.READER)
    model = load(AutoModelForQuestionAnswering, text.READER)
    session = Session(pack / "reader/network.onnx")
    for passage in PASSAGES:
        ids = tokeniser(QUESTION, passage, return_tensors="pt").input_ids
        with torch.no_grad():
            output = model(ids)
        expected = torch.stack([output.start_logits, output.end_logits], dim=2).numpy()
        actual = session(ids.numpy())[0]
        assert np.abs(actual - expected).mean() < 0.25
        assert (actual.argmax(1) == expected.argmax(1)).all()
