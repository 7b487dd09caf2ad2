"""Speaker change: pyannote's segmentation model."""

from pathlib import Path

import numpy as np
import onnx

from models.pack import clips
from models.pack.graph import FLOAT, Graph, Session, save
from models.pack.part import Part, copy_licence, expect
from models.pack.sources import HubFile

NETWORK = HubFile(
    "onnx-community/pyannote-segmentation-3.0",
    "733a93b6473d019a773298e08cefa686894b1854",
    "onnx/model.onnx",
    "057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25",
)
# Which voices speak in each of the model's classes: none, A, B, C, AB, AC, BC.
VOICES = np.array([[0, 0, 0], *np.eye(3), [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32)


def network() -> onnx.ModelProto:
    g = Graph()
    samples = g("Reshape", g.input("samples", FLOAT, ["samples"]), [1, 1, -1])
    (log_probabilities,) = g.include(onnx.load(NETWORK.fetch()), samples)
    g.output("voices", g("MatMul", g("Exp", g("Squeeze", log_probabilities, [0])), VOICES))
    return g.model()


def build(folder: Path) -> Part:
    save(network(), folder / "network.onnx")
    copy_licence("pyannote.txt", folder)
    two_people = np.concatenate([clips.speech(), clips.other_speech()])
    first, second = np.array_split(Session(folder / "network.onnx")(two_people)[0], 2)
    expect(first.sum(0).argmax() != second.sum(0).argmax(), "two people are two voices")
    return Part("pyannote-segmentation-3.0", "pyannote segmentation 3.0, by CNRS", "MIT")
