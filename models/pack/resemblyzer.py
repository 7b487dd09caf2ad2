"""Voices, in the basic pack: Resemblyzer."""

import io
import pickle
import struct
from collections import OrderedDict
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from models.pack import front_ends, voices
from models.pack.graph import FLOAT, Array, Graph, save
from models.pack.part import Part
from models.pack.sources import Wheel

WHEEL = Wheel(
    "resemblyzer==0.1.4", "8f12eb2f1a9982d32e8db7856de754709b59c93a77bcf0ff536584b619a9dd1f"
)
# Set on LibriSpeech, with six speakers enrolled from 10 s each and 135 strangers.
SETTINGS = {"dimension": 256, "different": 0.70, "match": 0.81, "sure": 0.88}
# What it was trained on: 1.6 s of speech at -30 dBFS.
WINDOW_FRAMES = 160
LEVEL = 10 ** (-30 / 20)


class _Checkpoint(pickle.Unpickler):
    """Reads PyTorch's older format without PyTorch. A tensor becomes (storage, offset, shape)."""

    def find_class(self, module: str, name: str) -> object:
        known: dict[str, object] = {
            "OrderedDict": OrderedDict,
            "FloatStorage": None,
            "_rebuild_tensor_v2": lambda *arguments: arguments[:3],
        }
        return known[name]

    def persistent_load(self, pid: tuple[object, ...]) -> object:
        return pid[2]


def read_weights() -> dict[str, Array]:
    file = io.BytesIO(WHEEL.read("resemblyzer/pretrained.pt"))
    # Three headers, the checkpoint, and the order of the storages that follow.
    pickles: list[Any] = [_Checkpoint(file).load() for _ in range(5)]
    storages = {}
    for key in pickles[4]:
        (count,) = struct.unpack("<q", file.read(8))
        storages[key] = np.frombuffer(file.read(4 * count), "<f4")
    return {
        name: storages[key][offset : offset + np.prod(shape)].reshape(shape)
        for name, (key, offset, shape) in pickles[3]["model_state"].items()
    }


def network() -> onnx.ModelProto:
    weights = read_weights()

    def gates(name: str) -> Array:
        # PyTorch orders them input, forget, cell, output; ONNX input, output, forget, cell.
        parts = np.split(weights[f"lstm.{name}"], 4)
        return np.concatenate([parts[i] for i in (0, 3, 1, 2)])[None]

    g = Graph()
    samples = g.input("samples", FLOAT, ["samples"])
    level = g("Sqrt", g("Add", g("ReduceMean", g("Mul", samples, samples)), 1e-12))
    mels = front_ends.librosa_mels(g, g("Mul", samples, g("Div", LEVEL, level)), 40, "constant")
    # Windows overlap by half, and the last one ends with the audio.
    length = g("Min", g.size(mels, 0), WINDOW_FRAMES)
    last, hop = g("Sub", g.size(mels, 0), length), WINDOW_FRAMES // 2
    starts = g("Min", g("Range", 0, g("Add", last, hop), hop), last)
    x = g("Gather", mels, g("Add", g("Unsqueeze", g("Range", 0, length, 1), [1]), starts))
    for layer in range(3):
        matrices = [gates(f"weight_{kind}_l{layer}") for kind in ("ih", "hh")]
        bias = np.concatenate([gates(f"bias_{kind}_l{layer}") for kind in ("ih", "hh")], axis=1)
        x = g("Squeeze", g("LSTM", x, *matrices, bias, hidden_size=256), [1])
    x = g("Gemm", g("Gather", x, -1), weights["linear.weight"], weights["linear.bias"], transB=1)
    g.output("voiceprint", g("ReduceMean", g("LpNormalization", g("Relu", x)), axes=[0]))
    return g.model()


def build(folder: Path) -> Part:
    save(network(), folder / "network.onnx")
    (folder / "LICENSE").write_bytes(WHEEL.read("Resemblyzer-0.1.4.dist-info/LICENSE"))
    voices.check(folder / "network.onnx")
    return Part("resemblyzer-0.1", "Resemblyzer, by Resemble AI", "Apache-2.0", SETTINGS)
