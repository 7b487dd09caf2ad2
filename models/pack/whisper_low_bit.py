"""Whisper base in a byte budget: calibration, bits for each matrix, and the quantised graphs."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from models.pack import clips, whisper
from models.pack.graph import FLOAT, Array, Graph, Session
from models.pack.linear import Int8Linear, Linear, float_linear
from models.pack.part import Part
from models.pack.quantiser import GROUP, Rounded, choose_bits, quantise
from models.pack.sources import say
from models.pack.transcriber import greedy_tokens

BUDGET_BYTES = 36_000_000
# The front end, biases, normalisations, token places and spellings, and the graphs themselves.
OTHER_BYTES = 2_250_000
TABLE = "logits"


def calibration_speech() -> list[Array]:
    """The builder's few voices, also made higher and lower, and with noise."""
    speech: list[Array] = []
    for name in clips.NAMES:
        for stretch, noise in (1, 0), (0.75, 0.003), (1.15, 0.01):
            recording = clips.stretched(clips.clip(name), stretch)
            for piece in np.array_split(recording, max(1, len(recording) // (6 * clips.RATE))):
                hiss = clips.noise(len(piece) / clips.RATE + 1, noise, seed=len(speech))
                speech.append(piece + hiss[: len(piece)])
    return speech


@dataclass
class Calibration:
    """For each matrix: its weights, the mean of x^T x over its inputs, and their peaks."""

    weights: dict[str, Array]
    moments: dict[str, Array]
    peaks: dict[str, Array]

    @classmethod
    def measure(cls, model: whisper.Whisper, speech: list[Array]) -> "Calibration":
        made = cls({}, {}, {})

        def note_weight(g: Graph, name: str, x: str, weight: Array, bias: Array | None) -> str:
            made.weights[name] = weight
            return x

        model.encoder(note_weight)
        model.decoder(note_weight)
        for done, inputs in enumerate(model.observe(speech)):
            if done % 10 == 0:
                say(f"Listening to calibration clip {done + 1} of {len(speech)}")
            for name, rows in inputs.items():
                made.moments[name] = made.moments.get(name, 0) + rows.T @ rows / len(rows)
                made.peaks[name] = np.maximum(made.peaks.get(name, 0), np.abs(rows).max(0))
        return made

    def names(self) -> list[str]:
        """The matrices whose inputs make whole groups. The one other stays in int8."""
        return [name for name, weight in self.weights.items() if len(weight) % GROUP == 0]


def _weight_as_input(g: Graph, name: str, x: str, weight: Array, bias: Array | None) -> str:
    product = g("MatMul", x, g.input(name, FLOAT, weight.shape))
    return product if bias is None else g("Add", product, bias)


def measure_harm(
    model: whisper.Whisper, calibration: Calibration, speech: list[Array]
) -> dict[str, float]:
    """How far each matrix, alone at 3 bits, moves the tokens' probabilities (KL divergence)."""
    encoder = Session(model.encoder(_weight_as_input))
    decoder = Session(model.decoder(_weight_as_input, every_token=True))
    exact = Session(model.decoder(float_linear))
    speech = speech[7::15]  # A few clips are enough to rank the matrices.

    def run(session: Session, weights: dict[str, Array], *inputs: Array) -> list[Array]:
        others = iter(inputs)
        return session(*(weights[n] if n in weights else next(others) for n in session.inputs))

    states = [run(encoder, calibration.weights, samples) for samples in speech]
    texts = [np.array([greedy_tokens(exact, state, len(whisper.PROMPT), 60)]) for state in states]

    def predictions(weights: dict[str, Array], encode: bool) -> Array:
        heard = [run(encoder, weights, samples) for samples in speech] if encode else states
        scores = [
            run(decoder, weights, text, *s)[0][0] for text, s in zip(texts, heard, strict=True)
        ]
        return np.concatenate([rows[len(whisper.PROMPT) - 1 :] for rows in scores])

    before = predictions(calibration.weights, encode=False)
    harm: dict[str, float] = {}
    for done, name in enumerate(names := calibration.names()):
        if done % 10 == 0:
            say(f"Trying matrix {done + 1} of {len(names)} at 3 bits")
        # Without GPTQ, which would fit the very clips that it is judged on.
        rounded = quantise(calibration.weights[name], calibration.moments[name], 3, gptq=False)
        after = predictions(
            calibration.weights | {name: rounded.restored()}, name in encoder.inputs
        )
        harm[name] = float((np.exp(before) * (before - after)).sum(1).mean())
    return harm


def bits_within(budget: int, calibration: Calibration, harm: dict[str, float]) -> dict[str, int]:
    sizes = {name: calibration.weights[name].size for name in harm}
    # The table also embeds the tokens, which `harm` does not see.
    choices = {name: [3, 4] if name == TABLE else [2, 3, 4, 8] for name in harm}
    return choose_bits(sizes, harm, choices, budget - OTHER_BYTES)


def round_matrices(
    calibration: Calibration, bits: dict[str, int], *, rotate: bool = True, gptq: bool = True
) -> dict[str, Rounded]:
    rounded = {}
    for done, (name, width) in enumerate(bits.items()):
        if done % 10 == 0:
            say(f"Rounding matrix {done + 1} of {len(bits)}")
        if width < 8:
            weight, moments = calibration.weights[name], calibration.moments[name]
            rounded[name] = quantise(weight, moments, width, rotate=rotate, gptq=gptq)
    return rounded


class LowBitWhisper(whisper.Whisper):
    """Matrices missing from `rounded` are int8."""

    def __init__(self, calibration: Calibration, rounded: dict[str, Rounded]) -> None:
        super().__init__()
        self._rounded = rounded
        self._int8 = Int8Linear(peaks=calibration.peaks)

    def linear(self, g: Graph, name: str, x: str, weight: Array, bias: Array | None) -> str:
        if name in self._rounded:
            return self._rounded[name].add_to(g).product(g, x, bias)
        return self._int8(g, name, x, weight, bias)

    def vocabulary(self, g: Graph, linear: Linear, tokens: str) -> tuple[str, Linear]:
        table = self._rounded[TABLE].add_to(g)

        def to_logits(g: Graph, name: str, x: str, weight: Array, bias: Array | None) -> str:
            return table.product(g, x, bias)

        return table.columns(g, tokens), to_logits


def build(folder: Path) -> Part:
    model, speech = whisper.Whisper(), calibration_speech()
    calibration = Calibration.measure(model, speech)
    harm = measure_harm(model, calibration, speech)
    bits = bits_within(BUDGET_BYTES, calibration, harm)
    small = LowBitWhisper(calibration, round_matrices(calibration, bits))
    small.save(small.linear, folder)
    return whisper.finish(folder)
