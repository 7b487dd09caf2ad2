"""Sounds, in the basic pack: a description of each second's spectrum, with no learned weights."""

from pathlib import Path

import numpy as np
import onnx

from models.pack import clips, front_ends
from models.pack.graph import FLOAT, LAST, Graph, Session, cosine, save
from models.pack.part import Part, copy_licence, expect

BANDS = 64
# Natural-log units below a frame's peak that still count, so that quiet backgrounds do not.
DEPTH = 4.0


def network() -> onnx.ModelProto:
    g = Graph()
    log_mels = front_ends.yamnet_log_mels(g, g.input("samples", FLOAT, ["samples"]))
    patches = g.windows(log_mels, 96, 48)
    floor = g("Sub", g("ReduceMax", patches, axes=[1, 2]), DEPTH)
    patches = g("Relu", g("Sub", patches, floor))

    def over_time(kind: str, x: str) -> str:
        return g(kind, x, axes=[1], keepdims=0)

    mean = over_time("ReduceMean", patches)
    peak = over_time("ReduceMax", patches)
    steps = g("Sub", g("Slice", patches, [2], [LAST], [1]), g("Slice", patches, [0], [-2], [1]))
    change = g("Mul", over_time("ReduceMean", g("Abs", steps)), 4.0)
    # Each profile across the bands becomes its cosine transform. The first terms, the level and
    # the tilt, are alike in most sounds, so they are played down.
    orders = np.arange(1, BANDS)
    transform = np.cos(np.pi * np.outer(np.arange(BANDS) + 0.5, orders) / BANDS)
    transform *= np.sqrt(np.minimum(orders, 16)) / BANDS
    parts = [g("MatMul", profile, transform) for profile in (peak, mean, change)]
    # How bursty and how rough the sound is, from typical values. The last keeps silence off zero.
    for profile, typical, weight in (g("Sub", peak, mean), 1.2, 0.6), (change, 0.9, 0.6):
        parts.append(g("Mul", g("Sub", g("ReduceMean", profile, axes=[1]), typical), weight))
    parts.append(g("Add", g("Mul", parts[-1], 0.0), 0.01))
    embeddings = g("Concat", *parts, axis=1)
    g.output("scores", g("Slice", embeddings, [0], [0], [1]))
    g.output("embeddings", embeddings)
    return g.model()


def build(folder: Path) -> Part:
    save(network(), folder / "network.onnx")
    copy_licence("Apache-2.0.txt", folder)
    session = Session(folder / "network.onnx")
    time = np.arange(clips.RATE, dtype=np.float32) / clips.RATE
    beep, quiet_beep, hum = (
        session(level * np.sin(2 * np.pi * hertz * time) + clips.noise(1, 0.001))[1]
        for level, hertz in ((0.5, 2000), (0.1, 2000), (0.5, 300))
    )
    expect(cosine(beep, quiet_beep) > cosine(beep, hum) + 0.3, "a sound is nearest to itself")
    return Part(
        "spectral-1", "Spectral statistics, by Earwitness", "Apache-2.0", {"dimension": 192}
    )
