"""Sets recorded speech in simulated rooms: meetings, quick replies and a loudspeaker."""

from collections.abc import Sequence

import numpy as np
from scipy.signal import butter, fftconvolve, sosfilt

from tests.eval import harness
from tests.eval.harness import RATE, Clip, Samples

# Its start and end in seconds, and who spoke.
Turn = tuple[float, float, str]

LEVEL = 0.05
FRAME = RATE // 100
MEETING_SECONDS = 28


def _level(samples: np.ndarray) -> Samples:
    return np.asarray(samples * LEVEL / samples.std(), dtype=np.float32)


def _echo(random: np.random.Generator, samples: np.ndarray, decay: float, direct: float) -> Samples:
    """The echo falls 60 dB in `decay` seconds, and the direct sound is `direct` dB above it."""
    times = np.arange(int(decay * RATE)) / RATE
    response = random.standard_normal(len(times)) * 10 ** (-3 * times / decay) * (times >= 0.005)
    response = sosfilt(butter(1, random.uniform(2000, 6000), fs=RATE, output="sos"), response)
    response *= 10 ** (-direct / 20) / np.linalg.norm(response)
    response[0] = 1
    return _level(fftconvolve(samples, response))


def _with_noise(random: np.random.Generator, samples: np.ndarray) -> Samples:
    shape = butter(1, random.uniform(100, 3000), fs=RATE, output="sos")
    noise = _level(sosfilt(shape, random.standard_normal(len(samples))))
    return np.asarray(samples + noise * 10 ** (-random.uniform(15, 30) / 20), dtype=np.float32)


def _opening(clip: Clip, seconds: float) -> Samples:
    """About so much of the clip's speech, ending at a quiet moment."""
    samples = harness.read_audio(clip.path)
    frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)
    levels = frames.std(axis=1)
    loud = np.flatnonzero(levels > 0.12 * np.percentile(levels, 95))
    first, end = loud[0], loud[0] + int(100 * seconds)
    end = end - 15 + levels[end - 15 : end + 15].argmin() if end + 15 < loud[-1] else loud[-1]
    return np.asarray(frames[first:end].ravel())


def loudspeaker(samples: Samples) -> Samples:
    """As a small loudspeaker across a room plays it."""
    narrow = sosfilt(butter(4, [300, 3400], "bandpass", fs=RATE, output="sos"), samples)
    return _echo(np.random.default_rng(0), narrow, decay=0.4, direct=2)


def exchange(seed: int, line: Clip, reply: Clip) -> Samples:
    """One or two seconds of each, with a gap of under half a second."""
    random = np.random.default_rng(seed)
    first, second = (_level(_opening(clip, random.uniform(1, 2))) for clip in (line, reply))
    gap, edge = np.zeros(int(random.uniform(0.1, 0.5) * RATE)), np.zeros(RATE // 2)
    both = np.concatenate([edge, first, gap, second, edge])
    return _with_noise(random, _echo(random, both, decay=0.4, direct=6))


def meeting(seed: int, people: Sequence[Sequence[Clip]]) -> tuple[Samples, list[Turn]]:
    """Two to four of `people` take turns of 0.5 to 8 s, most of them with hardly a gap."""
    random = np.random.default_rng(seed)
    present = random.choice(len(people), random.integers(2, 5), replace=False)
    decay = random.uniform(0.25, 0.6)
    seats = {who: (random.uniform(0, 10), 10 ** random.uniform(-0.2, 0.2)) for who in present}
    mix = np.zeros((MEETING_SECONDS + 10) * RATE)
    turns: list[Turn] = []
    start = 0.5
    while start < MEETING_SECONDS:
        who = random.choice(present)
        clip = people[who][len(turns) % len(people[who])]
        if turns and turns[-1][2] == clip.speaker and random.random() < 0.7:
            continue
        speech = _opening(clip, float(np.clip(random.lognormal(0.8, 0.8), 0.5, 8)))
        direct, gain = seats[who]
        heard = gain * _echo(np.random.default_rng([seed, who]), speech, decay, direct)
        mix[int(start * RATE) :][: len(heard)] += heard
        turns.append((start, start + len(speech) / RATE, clip.speaker))
        quick = random.random() < 0.65
        start = turns[-1][1] + (random.uniform(-0.3, 0.5) if quick else random.uniform(0.5, 2.5))
    return _with_noise(random, mix[: int((turns[-1][1] + 0.5) * RATE)]), turns
