"""Voices: 3D-Speaker's CAM++."""

from pathlib import Path

import onnx

from models.pack import front_ends, voices
from models.pack.graph import FLOAT, Graph, save
from models.pack.part import Part, copy_licence
from models.pack.sources import HubFile

NETWORK = HubFile(
    "csukuangfj/speaker-embedding-models",
    "0743f301363dec56491a490f6d6cbc9d67f9a3bf",
    "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
    "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
)
# Set on LibriSpeech, with six speakers enrolled from 10 s each and 135 strangers.
SETTINGS = {"dimension": 192, "different": 0.40, "match": 0.57, "sure": 0.70}


def with_front_end(published: onnx.ModelProto) -> onnx.ModelProto:
    for node in published.graph.node:
        for attribute in node.attribute:
            # Otherwise ONNX Runtime divides the last, short segment by a whole one's length.
            if node.op_type == "AveragePool" and attribute.name == "count_include_pad":
                attribute.i = 0
    g = Graph()
    features = front_ends.kaldi_fbank(g, g.input("samples", FLOAT, ["samples"]))
    g.output("voiceprint", g.include(published, g("Unsqueeze", features, [0]))[0])
    return g.model()


def convert(published: onnx.ModelProto, folder: Path) -> Part:
    save(with_front_end(published), folder / "network.onnx")
    copy_licence("Apache-2.0.txt", folder)
    voices.check(folder / "network.onnx")
    return Part("campplus-zh-en-advanced", "CAM++, by 3D-Speaker (Alibaba)", "Apache-2.0", SETTINGS)


def build(folder: Path) -> Part:
    return convert(onnx.load(NETWORK.fetch()), folder)
