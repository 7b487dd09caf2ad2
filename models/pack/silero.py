"""Voice activity: Silero VAD."""

from pathlib import Path

import numpy as np
import onnx

from models.pack import clips
from models.pack.graph import Array, Session, save
from models.pack.part import Part, expect
from models.pack.sources import Wheel

WHEEL = Wheel("silero-vad==6.3", "4ac390372ab796e13051684f3f61bb87e2ee49ed947626285f4d55a19e6a3b90")


def original() -> onnx.ModelProto:
    return onnx.load_from_string(WHEEL.read("silero_vad/data/silero_vad_16k_sequence.onnx"))


def probabilities(session: Session, samples: Array) -> Array:
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, (64, 0)), 576)[::512]
    state = np.zeros((1, 1, 128), np.float32)
    return session(frames.copy(), state, state)[0]


def build(folder: Path) -> Part:
    save(original(), folder / "network.onnx")
    (folder / "LICENSE").write_bytes(WHEEL.read("silero_vad-6.3.dist-info/licenses/LICENSE"))
    session = Session(folder / "network.onnx")
    expect(np.median(probabilities(session, clips.speech())) > 0.5, "speech is speech")
    expect(probabilities(session, clips.noise(2)).max() < 0.5, "noise is not speech")
    return Part("silero-vad-6", "Silero VAD, by the Silero Team", "MIT")
