"""Whispers, shouts and household sounds, by signal processing alone."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_toeplitz
from scipy.signal import butter, lfilter, lfiltic, resample_poly

Samples = NDArray[np.float64]

RATE = 16000
HOP = 80
WINDOW = 400
ORDER = 18
# A shout is this much higher than the same voice's ordinary speech: about six semitones.
SHOUT_UP, SHOUT_DOWN = 7, 5


def at_level(samples: Samples, level_db: float) -> Samples:
    """Sets the level of the part that is not silent, against full scale."""
    active = samples[np.abs(samples) > 0.02 * np.abs(samples).max()]
    return np.asarray(samples * 10 ** (level_db / 20) / np.sqrt(np.mean(active**2)))


def silence(seconds: float) -> Samples:
    return np.zeros(round(seconds * RATE))


def _filtered(samples: Samples, kind: str, hertz: float, order: int = 2) -> Samples:
    return np.asarray(lfilter(*butter(order, hertz, kind, fs=RATE), samples))


def _analyse(samples: Samples) -> tuple[list[Samples], Samples]:
    """Splits speech into the vocal tract's filter for each hop, and what excites it."""
    padded = np.pad(samples, WINDOW)
    filters, excitation = [], []
    for start in range(WINDOW, WINDOW + len(samples), HOP):
        frame = padded[start - WINDOW // 2 : start + WINDOW // 2] * np.hanning(WINDOW)
        lags = np.correlate(frame, frame, "full")[WINDOW - 1 : WINDOW + ORDER]
        # Widens the resonances a little, so that none locks on to a harmonic.
        lags *= np.exp(-0.5 * (2 * np.pi * 50 * np.arange(ORDER + 1) / RATE) ** 2)
        lags[0] = lags[0] * 1.0001 + 1e-10
        tract = np.concatenate([[1.0], -solve_toeplitz(lags[:-1], lags[1:])])
        filters.append(tract)
        excitation.append(np.convolve(padded[start - ORDER : start + HOP], tract, "valid"))
    return filters, np.concatenate(excitation)


def _synthesise(filters: list[Samples], excitation: Samples) -> Samples:
    spoken = np.zeros(ORDER + len(excitation))
    edges = np.linspace(0, len(excitation), len(filters) + 1).astype(int)
    for tract, start, end in zip(filters, edges[:-1], edges[1:], strict=True):
        state = lfiltic([1.0], tract, spoken[start : start + ORDER][::-1])
        spoken[ORDER + start : ORDER + end] = lfilter(
            [1.0], tract, excitation[start:end], zi=state
        )[0]
    return spoken[ORDER:]


def whisper(speech: Samples, random: np.random.Generator) -> Samples:
    """Drives the same vocal tract with breath in place of the vocal folds."""
    filters, excitation = _analyse(lfilter([1.0, -0.9], [1.0], speech))
    loudness = np.sqrt(np.convolve(excitation**2, np.hanning(WINDOW), "same"))
    breath = _synthesise(filters, loudness * random.standard_normal(len(excitation)))
    return _filtered(lfilter([1.0], [1.0, -0.6], breath), "highpass", 350)


def shout(slow_speech: Samples) -> Samples:
    """Raises the pitch but not the formants, then brightens and compresses the voice.

    The result is shorter by SHOUT_DOWN / SHOUT_UP.
    """
    filters, excitation = _analyse(lfilter([1.0, -0.9], [1.0], slow_speech))
    raised = _synthesise(filters, resample_poly(excitation, SHOUT_DOWN, SHOUT_UP))
    return np.asarray(np.tanh(at_level(lfilter([1.0], [1.0, -0.4], raised), -8)))


def doorbell(random: np.random.Generator) -> Samples:
    """Two struck bars, a major third apart."""
    time = np.arange(3 * RATE) / RATE
    pitch = 660 * random.uniform(0.99, 1.01)
    chime = np.zeros(len(time))
    for start, hertz in ((0.0, pitch), (random.uniform(0.5, 0.65), 0.8 * pitch)):
        since = np.maximum(time - start, 0)
        for ratio, strength, decay in ((1.0, 1.0, 1.6), (2.76, 0.35, 3.5), (5.4, 0.15, 7.0)):
            chime += strength * np.sin(2 * np.pi * hertz * ratio * since) * np.exp(-decay * since)
    return chime


def drill(random: np.random.Generator, seconds: float = 3.0) -> Samples:
    """An electric motor's whine, wavering under load, over the rasp of its bit."""
    time = np.arange(round(seconds * RATE)) / RATE
    waver = 0.03 * np.sin(2 * np.pi * random.uniform(0.6, 1.1) * time + random.uniform(0, 6))
    hertz = random.uniform(395, 410) * (1 + waver) * (1 - 0.6 * np.exp(-12 * time))
    phase = 2 * np.pi * np.cumsum(hertz) / RATE
    whine = sum(np.sin(n * phase) / (1 + abs(n - 8)) for n in range(1, 17))
    rasp = _filtered(random.standard_normal(len(time)), "highpass", 2000) * (1 + np.sin(phase / 4))
    return np.asarray((whine + 0.5 * rasp) * np.minimum(1, 10 * np.minimum(time, seconds - time)))
