"""Voice activity: Silero VAD."""

from pathlib import Path

import numpy as np
import onnx

from models.pack import clips
from models.pack.graph import FLOAT, Array, Graph, Session, constants_of, save
from models.pack.part import Part, expect
from models.pack.sources import Wheel

WHEEL = Wheel("silero-vad==6.3", "4ac390372ab796e13051684f3f61bb87e2ee49ed947626285f4d55a19e6a3b90")


def original() -> onnx.ModelProto:
    return onnx.load_from_string(WHEEL.read("silero_vad/data/silero_vad_16k_sequence.onnx"))


def network() -> onnx.ModelProto:
    """The same arithmetic as matrix products over all frames, which is three times as quick."""
    weights = constants_of(original())
    g = Graph()
    frames = g.input("frames", FLOAT, ["frames", 576])
    state = [g.input(name, FLOAT, [1, 1, 128]) for name in ("hidden", "cell")]

    def patches(x: str, starts: list[int], taps: int, width: int) -> str:
        rows = g("Gather", x, np.add.outer(starts, np.arange(taps)), axis=1)
        return g("Reshape", rows, [-1, taps * width])

    def convolve(x: str, layer: int, taps: slice) -> str:
        kernel = weights[f"encoder.{layer}.weight"][:, :, taps]
        matrix = kernel.transpose(2, 1, 0).reshape(-1, len(kernel))
        return g("Relu", g("Gemm", x, matrix, weights[f"encoder.{layer}.bias"]))

    # Four spectra a frame.
    blocks = g("Reshape", g("Pad", frames, [0, 0, 0, 64], mode="reflect"), [-1, 5, 128])
    basis = weights["stft.forward_basis_buffer"][:, 0].T
    x = g("MatMul", patches(blocks, [0, 1, 2, 3], 2, 128), basis)
    x = g("Sqrt", g("Add", *g.multi("Split", 2, g("Mul", x, x), axis=1)))
    for layer, starts, width in (0, [0, 1, 2, 3], 129), (1, [0, 2], 128):
        padded = g("Pad", g("Reshape", x, [-1, 4, width]), [0, 1, 0, 0, 1, 0])
        x = convolve(patches(padded, starts, 3, width), layer, slice(0, 3))
    # Two steps are left, then one, so the other taps would read only padding.
    x = convolve(convolve(g("Reshape", x, [-1, 128]), 2, slice(1, 3)), 3, slice(1, 2))
    recurrent = [weights[f"onnx::LSTM_{number}"] for number in (209, 210, 211)]
    x, *state = g.multi(
        "LSTM", 3, g("Unsqueeze", x, [1]), *recurrent, None, *state, hidden_size=128
    )
    x = g("Gemm", g("Relu", g("Flatten", x)), weights["output.weight"][0], weights["output.bias"])
    g.output("speech", g("Reshape", g("Sigmoid", x), [-1]))
    g.output("next_hidden", state[0])
    g.output("next_cell", state[1])
    return g.model()


def probabilities(session: Session, samples: Array) -> Array:
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, (64, 0)), 576)[::512]
    state = np.zeros((1, 1, 128), np.float32)
    return session(frames.copy(), state, state)[0]


def build(folder: Path) -> Part:
    save(network(), folder / "network.onnx")
    (folder / "LICENSE").write_bytes(WHEEL.read("silero_vad-6.3.dist-info/licenses/LICENSE"))
    session = Session(folder / "network.onnx")
    expect(np.median(probabilities(session, clips.speech())) > 0.5, "speech is speech")
    expect(probabilities(session, clips.noise(2)).max() < 0.5, "noise is not speech")
    return Part("silero-vad-6", "Silero VAD, by the Silero Team", "MIT")
