"""The sound separator: the network of models/training/separator, which takes speech out of audio.

It takes the power spectra of 512 samples, every 256: [frames, 257]. It returns the share of each
bin's amplitude that is not speech.
"""

from pathlib import Path

import numpy as np
import onnx

from models.pack import clips
from models.pack.graph import FLOAT, Array, Graph, Session, save
from models.pack.part import Part, copy_licence, expect

WEIGHTS = Path(__file__).parents[1] / "weights/sound_separator.npz"
WINDOW = 512
BINS = WINDOW // 2 + 1


def power_spectra(samples: Array) -> Array:
    frames = np.lib.stride_tricks.sliding_window_view(samples, WINDOW)[:: WINDOW // 2]
    window = np.sin(np.pi * np.arange(WINDOW) / WINDOW)
    return np.asarray(np.abs(np.fft.rfft(frames * window)) ** 2, np.float32)


def _features(g: Graph, powers: str) -> str:
    """Each band's level against the mean frame, and its height over the band's lowest fifth."""
    mean = g("Add", g("ReduceMean", g("ReduceSum", powers, [1])), 1e-20)
    levels = g("Div", g("Log", g("Add", g("Div", powers, mean), 1e-7)), float(np.log(10)))
    fifth = g("Add", g("Div", g("Shape", levels, end=1), 5), 1)
    lowest = g.multi("TopK", 2, levels, fifth, axis=0, largest=0, sorted=0)[0]
    floor = g("Add", g("ReduceMax", lowest, axes=[0]), 1.0)
    return g("Div", g("Concat", g("Add", levels, 3.5), g("Sub", levels, floor), axis=1), 2.0)


def network(weights: dict[str, Array]) -> onnx.ModelProto:
    g = Graph()

    def dense(name: str, *inputs: str) -> str:
        rows = weights[name] * weights[f"{name}.step"]
        return g("Gemm", g("Concat", *inputs, axis=1), rows[:-1], rows[-1])

    widths = np.diff(weights["edges"])
    bins_of_band = np.repeat(np.eye(len(widths)), widths, axis=1)
    given = _features(g, g("MatMul", g.input("powers", FLOAT, ["frames", BINS]), bins_of_band.T))
    x = g("Relu", dense("first", given))
    for index, step in enumerate(weights["dilations"].tolist()):
        padded = g("Pad", x, [step, 0, step, 0])
        before = g("Slice", padded, [0], [-2 * step])
        after = g("Slice", padded, [2 * step], g("Shape", padded, end=1))
        x = g("Add", x, g("Relu", dense(f"blocks.{index}", before, x, after)))
    g.output("kept", g("MatMul", g("Sigmoid", dense("last", x, given)), bins_of_band))
    return g.model()


def build(folder: Path) -> Part:
    save(network(dict(np.load(WEIGHTS))), folder / "network.onnx")
    copy_licence("Apache-2.0.txt", folder)
    session = Session(folder / "network.onnx")
    speech, noise = (
        (powers * session(powers)[0] ** 2).sum() / powers.sum()
        for powers in map(power_spectra, (clips.speech(), clips.noise(4)))
    )
    expect(speech < 0.1 and noise > 0.5, "speech is taken out, and noise is left")
    credit = "A sound separator, by Earwitness, trained on LibriSpeech (CC BY 4.0) and Berlin EmoDB"
    return Part("separator-1", credit, "Apache-2.0")
