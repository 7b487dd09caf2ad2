"""Sounds: Google's YAMNet."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx

from models.pack import clips
from models.pack.graph import Session, save
from models.pack.part import Part, copy_licence, expect
from models.pack.sources import HubFile

NETWORK = HubFile(
    "audiomagic/yamnet-onnx",
    "f25b741c2f0bdc6d7e6db24b5fddda23347dbafd",
    "yamnet.onnx",
    "d3835ffbbd4a1bb3e777f0ca217b5007907f5171dd5d17c4236b95b2af8f908e",
)
CLASS_MAP = replace(
    NETWORK,
    name="yamnet_class_map.csv",
    sha256="cdf24d193e196d9e95912a2667051ae203e92a2ba09449218ccb40ef787c6df2",
)


def convert(published: onnx.ModelProto, class_map: str, folder: Path) -> Part:
    wanted = [
        o for name in ("output_0", "output_1") for o in published.graph.output if o.name == name
    ]
    del published.graph.output[:]
    published.graph.output.extend(wanted)
    save(published, folder / "network.onnx")
    copy_licence("Apache-2.0.txt", folder)
    labels = [row["display_name"] for row in csv.DictReader(class_map.splitlines())]
    session = Session(folder / "network.onnx")
    for label, samples in ("Speech", clips.speech()), ("Silence", np.zeros(15600, np.float32)):
        scores, embeddings = session(samples)
        expect(labels[scores.mean(0).argmax()] == label, f"YAMNet hears {label}")
        expect(embeddings.shape == (len(scores), 1024), "YAMNet embeds every frame")
    credit = "YAMNet, by Google, with the class names of AudioSet (CC BY 4.0)"
    return Part("yamnet-1", credit, "Apache-2.0", {"dimension": 1024}, labels)


def build(folder: Path) -> Part:
    return convert(onnx.load(NETWORK.fetch()), CLASS_MAP.fetch().read_text(), folder)
