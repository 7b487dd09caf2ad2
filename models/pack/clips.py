"""Speech for checking and calibrating models: the samples in Moonshine's package."""

import functools
import io

import numpy as np
import soundfile

from models.pack.graph import Array
from models.pack.sources import Wheel

RATE = 16000
MOONSHINE_WHEEL = Wheel(
    "moonshine-voice==0.1.0", "0f833deb43bad5dcfb4cfd3257b6df83ef9abd3f27be3199622fe41932e8d916"
)
NAMES = ("two_cities", "beckett", "endgame_nagg_nell", "clone-test")


def stretched(samples: Array, factor: float) -> Array:
    """Resamples to `factor` times the length."""
    length = round(len(samples) * factor)
    return (np.fft.irfft(np.fft.rfft(samples), length) * factor).astype(np.float32)


@functools.cache
def _recording(name: str) -> Array:
    wav = MOONSHINE_WHEEL.read(f"moonshine_voice/assets/{name}.wav")
    samples, rate = soundfile.read(io.BytesIO(wav), dtype="float32", always_2d=True)
    return stretched(samples.mean(1), RATE / rate)


def clip(name: str, start: float = 0, seconds: float = 60) -> Array:
    return _recording(name)[int(start * RATE) : int((start + seconds) * RATE)]


def speech() -> Array:
    """One reader: "It was the best of times, it was the worst of times"."""
    return clip("two_cities", 0, 4.8)


def other_speech() -> Array:
    """4 s of another person."""
    return clip("clone-test")


def noise(seconds: float, level: float = 0.02, seed: int = 0) -> Array:
    return np.random.default_rng(seed).normal(0, level, int(seconds * RATE)).astype(np.float32)
