"""Words, a second opinion: OpenAI's Whisper base, for English only."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from models.pack import clips, front_ends, tokens
from models.pack.graph import FLOAT, Array, Graph, Session
from models.pack.linear import Int8Linear, Linear, observed_linear
from models.pack.part import Part, copy_licence, expect
from models.pack.sources import HubFile
from models.pack.transcriber import Transcriber, greedy_tokens, transcribe

WEIGHTS = HubFile(
    "openai/whisper-base",
    "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "model.safetensors",
    "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b",
)
VOCABULARY = replace(
    WEIGHTS,
    name="vocab.json",
    sha256="8f680bba319e01a653d2e8a5dbc17a9157179e0576e6ce74ce0c06356c6e24f9",
)
END = 50257
# Start, English, transcribe, no timestamps.
PROMPT = (50258, 50259, 50359, 50363)
# What Whisper can say right after the start: that it hears no speech, or another language.
NO_SPEECH = 50362
OTHER_LANGUAGES = range(50260, 50358)
FRAMES = 1500
FRAME_SAMPLES = 320
# Each token's place, up to what 30 s of speech can need.
MAX_TOKENS = 272
# `no_speech` was set on ESC-50, which scores 0.33 to 0.81, and accented speech, 0.01 to 0.25.
SETTINGS = {"prompt_tokens": len(PROMPT), "no_speech": 0.5}


@dataclass(frozen=True)
class Window:
    """How much of its 30 s the encoder reads.

    Whisper was trained on speech padded with silence to 30 s, and repeats itself when the padding
    is cut off. So the padding is thinned instead: one frame in `stride` stays, at its true place,
    and attention counts it `stride` times.
    """

    # Frames of padding after the speech that all stay. There are 50 a second.
    margin: int = 25
    stride: int = 48


class Whisper(Transcriber):
    attention_norm = "self_attn_layer_norm"
    audio_norm = "encoder_attn_layer_norm"
    attention_output = "out_proj"
    decoder_norm = "decoder.layer_norm"
    has_frame_bias = True

    def __init__(self, window: Window | None = None) -> None:
        self.window = window or Window()
        weights = {
            name.removeprefix("model."): value for name, value in load_file(WEIGHTS.fetch()).items()
        }
        english = json.loads(tokens.ENGLISH_BYTE_PAIRS.fetch().read_text())
        kept = {
            token: tokens.spelling(symbols)
            for symbols, token in json.loads(VOCABULARY.fetch().read_text()).items()
            if symbols in english and tokens.is_spoken_english(tokens.spelling(symbols))
        }
        kept = dict.fromkeys([END, *PROMPT, NO_SPEECH, *OTHER_LANGUAGES], "") | dict(
            sorted(kept.items())
        )
        table = weights["decoder.embed_tokens.weight"][list(kept)]
        weights |= {"decoder.embed_tokens.weight": table, "logits.weight": table}
        super().__init__(weights, list(kept.values()))

    def frames(self, g: Graph, linear: Linear, samples: str) -> tuple[str, str]:
        heard = g("Add", g("Div", g.size(samples, 0), FRAME_SAMPLES), self.window.margin)
        # Two more frames, so that the convolutions' edge does not touch the last that is used.
        wanted = g("Mul", g("Add", g("Min", heard, FRAMES), 2), FRAME_SAMPLES)
        extra = g("Sub", g("Unsqueeze", wanted, [0]), g("Shape", samples))
        x = front_ends.whisper_log_mels(g, g("Pad", samples, g("Concat", [0], extra, axis=0)))
        x = self.convolve(g, linear, g("Pad", x, [1, 0, 1, 0]), "encoder.conv1", stride=1)
        x = self.convolve(g, linear, g("Pad", x, [1, 0, 1, 0]), "encoder.conv2", stride=2)

        heard = g("Min", heard, FRAMES)
        thinned = g("Range", g("Add", heard, self.window.stride // 2), FRAMES, self.window.stride)
        places = g("Concat", g("Range", 0, heard, 1), thinned, axis=0)
        # Every frame of padding is alike but for its place.
        x = g("Gather", x, g("Min", places, heard))
        speeds = 10000.0 ** -np.linspace(0, 1, self.table.shape[1] // 2)
        angles = g("Mul", g("Unsqueeze", g("Cast", places, to=FLOAT), [1]), speeds)
        x = g("Add", x, g("Concat", g("Sin", angles), g("Cos", angles), axis=1))
        bias = g("Where", g("Less", places, heard), 0.0, float(np.log(self.window.stride)))
        return g("Unsqueeze", x, [0]), bias

    def place_tokens(self, g: Graph, x: str, positions: str) -> str:
        table = self.weights["decoder.embed_positions.weight"][:MAX_TOKENS].astype(np.float16)
        places = g("Gather", table, g("Min", positions, MAX_TOKENS - 1))
        return g("Add", x, g("Cast", places, to=FLOAT))

    def feed_forward(self, g: Graph, linear: Linear, x: str, layer: str) -> str:
        x = self.dense(g, linear, self.norm(g, x, f"{layer}.final_layer_norm"), f"{layer}.fc1")
        return self.dense(g, linear, g("ort.Gelu", x), f"{layer}.fc2")

    def observe(self, speech: Iterable[Array]) -> Iterator[dict[str, Array]]:
        """Transcribes each clip in float, and yields the rows that went into each matrix."""
        encoder = Session(self.encoder(observed_linear))
        decoder = Session(self.decoder(observed_linear))
        for samples in speech:
            encoded = encoder(samples)
            state = encoded[: len(decoder.inputs) - 1]
            said = greedy_tokens(decoder, state, len(PROMPT), limit=8 * len(samples) // clips.RATE)
            outputs = zip(
                encoder.outputs + decoder.outputs,
                encoded + decoder(np.array([said]), *state),
                strict=True,
            )
            yield {n.removeprefix("input:"): rows for n, rows in outputs if n.startswith("input:")}

    def int8(self) -> Int8Linear:
        peaks: dict[str, Array] = {}
        for inputs in self.observe(clips.clip(name, 0, 5) for name in clips.NAMES):
            for name, rows in inputs.items():
                peaks[name] = np.maximum(peaks.get(name, 0), np.abs(rows).max(0))
        return Int8Linear(peaks=peaks)


def finish(folder: Path) -> Part:
    """Checks and describes the Whisper that was saved in `folder`."""
    copy_licence("Apache-2.0.txt", folder)
    heard = transcribe(folder, len(PROMPT), clips.speech())
    expect(heard.count("best of times") == 1, "Whisper hears the words, once")
    return Part("whisper-base-en", "Whisper base, by OpenAI", "Apache-2.0", SETTINGS)


def build_int8(folder: Path) -> Part:
    whisper = Whisper()
    whisper.save(whisper.int8(), folder)
    return finish(folder)
