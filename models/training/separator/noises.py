"""Synthetic sounds that are not speech, varied enough to stand in for those of a home."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

RATE = 16000
LENGTH = 4 * RATE
Samples = NDArray[np.float64]


class Synthesizer:
    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)

    def sound(self) -> Samples:
        """Four seconds of one kind of sound, or of two."""
        kinds: list[Callable[[], Samples]] = [
            self.wash,
            self.machine,
            self.crackle,
            self.siren,
            lambda: self.repeat(self.strike, 0.12, 1.5),
            lambda: self.repeat(self.bell, 0.3, 2.5),
            lambda: self.repeat(self.burst, 0.25, 2.5),
            lambda: self.repeat(self.call, 0.2, 2.5),
            lambda: self.repeat(self.call, 0.2, 2.5),
            lambda: self.repeat(self.bark, 0.18, 2.5),
            lambda: self.repeat(self.chirp, 0.08, 0.8),
            lambda: self.repeat(self.beep, 0.12, 1.5),
        ]
        mix = np.zeros(LENGTH)
        for level in (1, 0.3)[: self.random.integers(1, 3)]:
            part = kinds[self.random.integers(len(kinds))]()
            mix += level * part / (part.std() + 1e-9)
        return mix

    def between(self, low: float, high: float) -> float:
        """Evenly on a log scale."""
        return float(np.exp(self.random.uniform(np.log(low), np.log(high))))

    def wander(self, length: int, turns: float) -> Samples:
        knots = self.random.normal(size=int(turns) + 2)
        return np.interp(np.linspace(0, len(knots) - 1, length), np.arange(len(knots)), knots)

    def colour(self, x: Samples, depth: float = 1) -> Samples:
        """Gives `x` a random slope and resonances."""
        size = 1 << (len(x) - 1).bit_length()
        octaves = np.log2(np.fft.rfftfreq(size, 1 / RATE) + 80)
        knots = self.random.normal(size=self.random.integers(4, 30))
        shape = np.interp(octaves, np.linspace(6, 13, len(knots)), knots) * self.between(2, 9)
        decibels = depth * (shape + self.random.uniform(-7, 3) * (octaves - 10))
        return np.fft.irfft(np.fft.rfft(x, size) * 10 ** (decibels / 20))[: len(x)]

    def noise(self, length: int) -> Samples:
        x = self.colour(self.random.normal(size=length))
        return x / float(x.std())

    def harmonics(self, hertz: Samples, slope: float) -> Samples:
        phase = (2 * np.pi * np.cumsum(hertz) / RATE % (2 * np.pi)).astype(np.float32)
        x = np.zeros(len(hertz))
        for n in range(1, int(np.clip(7600 / hertz.max(), 1, 24)) + 1):
            x += np.sin(n * phase) / n**slope * self.between(0.3, 1)
        return x / float(x.std())

    def envelope(self, length: int) -> Samples:
        time = np.linspace(0, 1, length)
        attack = np.minimum(time / self.between(0.02, 0.5), 1)
        return attack * np.minimum((1 - time) / self.between(0.1, 1), 1) ** self.between(1, 3)

    def repeat(self, make: Callable[[], Samples], shortest: float, longest: float) -> Samples:
        """One event, again and again, a little higher or lower each time."""
        event, gap = make(), self.between(shortest, longest)
        looseness, x = self.between(0.01, 0.6), np.zeros(LENGTH)
        at = self.random.uniform(0, min(gap, 2))
        while (start := int(at * RATE)) < LENGTH:
            steps = np.arange(0, len(event), np.exp(self.random.normal() * looseness / 5))
            one = np.interp(steps, np.arange(len(event)), event)[: LENGTH - start]
            x[start : start + len(one)] += one * np.exp(self.random.normal() * looseness)
            at += gap * np.exp(self.random.normal() * looseness) + self.random.choice(
                [0, 1], p=[0.9, 0.1]
            )
        return x

    def wash(self) -> Samples:
        swell = self.wander(LENGTH, self.between(1, 40)) * self.between(0.03, 0.9)
        return self.noise(LENGTH) * np.exp(swell)

    def machine(self) -> Samples:
        drift = np.exp(self.wander(LENGTH, 3) * self.between(0.001, 0.08))
        hum = self.colour(self.harmonics(self.between(40, 900) * drift, 0.5))
        beat = np.sin(2 * np.pi * self.between(0.7, 40) * np.arange(LENGTH) / RATE)
        x: Samples = hum / hum.std() + self.noise(LENGTH) * self.between(0.2, 4)
        return x * (1 + beat * self.between(0.02, 0.9))

    def crackle(self) -> Samples:
        clicks = self.random.random(LENGTH) < self.between(3, 300) / RATE
        tail = self.random.normal(size=200) * np.exp(-np.arange(200) / self.between(3, 80))
        x = self.colour(np.convolve(clicks * self.random.lognormal(size=LENGTH), tail, "same"), 0.6)
        return x / float(x.std()) + self.noise(LENGTH) * self.between(0.03, 1)

    def siren(self) -> Samples:
        turn = 2 * np.pi * self.between(0.1, 5) * np.arange(LENGTH) / RATE + self.between(1, 7)
        sweep = np.tanh(np.sin(turn) * self.between(0.5, 10)) * self.between(0.05, 0.5)
        return self.harmonics(self.between(400, 1600) * np.exp(sweep), self.between(0.7, 3))

    def partials(self, length: int, lowest: float, seconds: float) -> Samples:
        time = (np.arange(length) / RATE).astype(np.float32)
        x = np.zeros(length)
        for _ in range(self.random.integers(3, 14)):
            hertz = self.between(lowest, min(12 * lowest, 7500))
            decay = np.exp(-time / (seconds * self.between(0.3, 1.5)))
            x += np.sin(2 * np.pi * hertz * time) * decay * self.between(0.1, 1)
        return x

    def strike(self) -> Samples:
        seconds = self.between(0.004, 0.1)
        thud = self.noise(8000) * np.exp(-np.arange(8000) / RATE / seconds)
        return self.partials(8000, self.between(70, 3000), seconds) + thud * self.between(0.2, 4)

    def bell(self) -> Samples:
        return self.partials(3 * RATE, self.between(150, 2000), self.between(0.2, 2))

    def burst(self) -> Samples:
        length = int(self.between(0.12, 1.5) * RATE)
        flutter = np.sin(2 * np.pi * self.between(15, 90) * np.arange(length) / RATE)
        x: Samples = self.noise(length) * np.exp(flutter * self.between(0.05, 2))
        return x * self.envelope(length)

    def voiced(self, seconds: float, hertz: float, roughness: float) -> Samples:
        length = int(seconds * RATE)
        arch = np.sin(np.linspace(self.between(0.1, 1.5), np.pi, length)) * self.between(0.05, 0.6)
        shake = self.wander(length, seconds * 200) * roughness / 12
        pitch = hertz * np.exp(arch + shake + self.wander(length, seconds * 6) * 0.04)
        x = self.harmonics(pitch, 0.3) + self.random.normal(size=length) * roughness
        x = self.colour(x, 0.8)
        # One broad resonance, as of an open mouth.
        octaves = np.log2((np.fft.rfftfreq(length, 1 / RATE) + 1) / self.between(500, 2500))
        x = np.fft.irfft(np.fft.rfft(x) / (1 + (octaves * self.between(1, 3)) ** 2), length)
        return x * self.envelope(length)

    def call(self) -> Samples:
        return self.voiced(self.between(0.3, 1.8), self.between(300, 900), self.between(0.02, 0.5))

    def bark(self) -> Samples:
        return self.voiced(self.between(0.1, 0.4), self.between(220, 750), self.between(0.1, 2))

    def chirp(self) -> Samples:
        length = int(self.between(0.04, 0.5) * RATE)
        glide = np.exp(self.wander(length, self.between(1, 12)) * self.between(0.02, 0.3))
        hertz = np.minimum(self.between(1500, 6000) * glide, 7600)
        return self.harmonics(hertz, 3) * self.envelope(length)

    def beep(self) -> Samples:
        length = int(self.between(0.05, 1.2) * RATE)
        hertz = np.full(length, self.between(280, 4000))
        chord = self.harmonics(hertz * 1.22, 1) * self.random.integers(2)
        return self.colour(self.harmonics(hertz, self.between(0.3, 3)) + chord, 0.5)
