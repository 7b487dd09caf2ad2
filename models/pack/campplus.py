"""Voices: 3D-Speaker's CAM++."""

from pathlib import Path

import onnx

from models.pack import campplus_int8, clips, front_ends, voices
from models.pack.graph import FLOAT, Graph, Session, cosine, save
from models.pack.part import MIN_COSINE, Part, copy_licence
from models.pack.sources import HubFile, say

NETWORK = HubFile(
    "csukuangfj/speaker-embedding-models",
    "0743f301363dec56491a490f6d6cbc9d67f9a3bf",
    "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
    "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
)
# Set on LibriSpeech: 11 speakers enrolled from 10 s each, and 135 strangers, who reach 0.43.
# Two readers through one narrow codec reach 0.6.
SETTINGS = {"dimension": 192, "different": 0.30, "match": 0.42, "sure": 0.60}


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


def cheapest(published: onnx.ModelProto) -> onnx.ModelProto:
    """The int8 network, if it gives the published one's voiceprints on speech it has not seen."""
    exact = with_front_end(published)
    calibration = [clips.clip(name, 0, 4) for name in clips.NAMES]
    unseen = [clips.clip("two_cities", 20, 3.3), clips.clip("endgame_nagg_nell", 12, 4.5)]
    try:
        cheap = campplus_int8.network(published, calibration)
        run_exact, run_cheap = Session(exact), Session(cheap)
        if all(cosine(run_exact(x)[0], run_cheap(x)[0]) > MIN_COSINE for x in unseen):
            return cheap
        reason = "its voiceprints differ"
    except Exception as error:  # ONNX Runtime's errors have no narrower class in common.
        reason = f"{type(error).__name__}: {error}"
    say(f"CAM++ does not hold up in int8 here ({reason}), so it stays in float, at twice the CPU")
    return exact


def convert(published: onnx.ModelProto, folder: Path) -> Part:
    save(cheapest(published), folder / "network.onnx")
    copy_licence("Apache-2.0.txt", folder)
    voices.check(folder / "network.onnx")
    return Part("campplus-zh-en-advanced", "CAM++, by 3D-Speaker (Alibaba)", "Apache-2.0", SETTINGS)


def build(folder: Path) -> Part:
    return convert(onnx.load(NETWORK.fetch()), folder)
