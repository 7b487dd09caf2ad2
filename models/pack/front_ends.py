"""Spectral front ends as graph nodes, so that every audio model takes plain samples."""

import numpy as np

from models.pack.clips import RATE
from models.pack.graph import Array, Graph

WINDOW = 400
HOP = 160
HANN = np.hanning(WINDOW + 1)[:-1]


def _power(g: Graph, samples: str, shaping: Array, fft: int) -> str:
    """The power spectrum [frames, fft / 2 + 1] of each frame times the matrix `shaping`."""
    # Copying blocks is far cheaper than gathering single samples.
    block = np.gcd(WINDOW, HOP).item()
    whole = g("Mul", g("Div", g("Shape", samples), block), block)
    blocks = g("Reshape", g("Slice", samples, [0], whole), [-1, block])
    frames = g("Reshape", g.windows(blocks, WINDOW // block, HOP // block), [-1, WINDOW])
    angles = 2 * np.pi * np.outer(np.arange(WINDOW), np.arange(fft // 2 + 1)) / fft
    real, imaginary = (g("MatMul", frames, shaping @ wave(angles)) for wave in (np.cos, np.sin))
    return g("Add", g("Mul", real, real), g("Mul", imaginary, imaginary))


def _triangles(points: Array, edges: Array) -> Array:
    rising = (points[:, None] - edges[:-2]) / (edges[1:-1] - edges[:-2])
    falling = (edges[2:] - points[:, None]) / (edges[2:] - edges[1:-1])
    return np.asarray(np.maximum(0, np.minimum(rising, falling)))


def _htk_mels(fft: int, bands: int, low_hz: float, high_hz: float) -> Array:
    low, high = np.log1p(np.array([low_hz, high_hz]) / 700)
    points = np.log1p(np.fft.rfftfreq(fft, 1 / RATE) / 700)
    return _triangles(points, np.linspace(low, high, bands + 2))


def _slaney_mels(bands: int) -> Array:
    # Linear up to 1 kHz, which is mel 15, and logarithmic above; each band has unit area.
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / step, bands + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp(step * (mels - 15)))
    weights = _triangles(np.fft.rfftfreq(WINDOW, 1 / RATE), edges)
    return np.asarray(weights * 2 / (edges[2:] - edges[:-2]))


def kaldi_fbank(g: Graph, samples: str) -> str:
    """Kaldi's 80 log mel energies [frames, 80], less each band's mean, for CAM++."""
    remove_offset = np.eye(WINDOW) - 1 / WINDOW
    emphasis = np.eye(WINDOW) - 0.97 * np.eye(WINDOW, k=1)
    emphasis[0, 0] -= 0.97
    povey = np.hanning(WINDOW) ** 0.85
    power = _power(g, samples, remove_offset @ emphasis * povey, 512)
    mels = g("MatMul", power, _htk_mels(512, 80, 20, 8000))
    logs = g("Log", g("Max", mels, float(np.finfo(np.float32).eps)))
    return g("Sub", logs, g("ReduceMean", logs, axes=[0]))


def yamnet_log_mels(g: Graph, samples: str) -> str:
    """YAMNet's 64 log mel magnitudes: [frames, 64]."""
    magnitude = g("Sqrt", _power(g, samples, np.diag(HANN), 512))
    return g("Log", g("Add", g("MatMul", magnitude, _htk_mels(512, 64, 125, 7500)), 0.001))


def librosa_mels(g: Graph, samples: str, bands: int, padding: str) -> str:
    """librosa's mel powers of centred frames, for Resemblyzer and Whisper: [frames, bands]."""
    padded = g("Pad", samples, [WINDOW // 2, WINDOW // 2], mode=padding)
    return g("MatMul", _power(g, padded, np.diag(HANN), WINDOW), _slaney_mels(bands))


def whisper_log_mels(g: Graph, samples: str) -> str:
    """Whisper's 80 scaled log mel powers: [samples / 160, 80]."""
    mels = g("Slice", librosa_mels(g, samples, 80, "reflect"), [0], [-1])
    logs = g("Div", g("Log", g("Max", mels, 1e-10)), float(np.log(10)))
    floored = g("Max", logs, g("Sub", g("ReduceMax", logs), 8.0))
    return g("Div", g("Add", floored, 4.0), 4.0)
