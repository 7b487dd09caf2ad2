"""Trains the small network that takes speech out of audio, and writes its weights for the pack.

    deploy/run python -m models.training.separator.train --corpora FOLDER

It learns from speech that allows commercial use (LibriSpeech train-clean and EmoDB), mixed with
sounds that noises.py makes. No recording of any sound goes in. It takes about seven minutes.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr
import torch
from torch import Tensor, nn

from models.pack.separator import WEIGHTS, WINDOW, power_spectra
from models.training.separator.noises import RATE, Samples, Synthesizer

BANDS = 64
WIDTH = 56
DILATIONS = (1, 2, 4, 8, 16)
EDGES = [round(b + (WINDOW // 2 + 1 - BANDS) * (b / BANDS) ** 2.6) for b in range(BANDS + 1)]
FRAMES = 200
BATCH = 24
CORPORA = ("calibration", "strangers", "emotion-emodb")


def band_powers(samples: Samples) -> Tensor:
    """[frames, BANDS], with a mean power of 1 in a frame."""
    powers = np.add.reduceat(power_spectra(samples), EDGES[:-1], axis=1)
    return torch.from_numpy(powers / (powers.sum(1).mean() + 1e-20))


def features(powers: Tensor) -> Tensor:
    """Each band's level, and its height over the band's floor. The pack's graph does the same."""
    levels = torch.log10(powers / powers.sum(2, keepdim=True).mean(1, keepdim=True) + 1e-7)
    floor = levels.kthvalue(levels.shape[1] // 5 + 1, dim=1, keepdim=True).values
    return torch.cat([levels + 3.5, levels - floor - 1], dim=2) / 2


class Separator(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Linear(2 * BANDS, WIDTH)
        self.blocks = nn.ModuleList(nn.Linear(3 * WIDTH, WIDTH) for _ in DILATIONS)
        self.last = nn.Linear(WIDTH + 2 * BANDS, BANDS)

    def forward(self, powers: Tensor) -> Tensor:
        """The share of each band's amplitude that is not speech."""
        given = features(powers)
        x = self.first(given).relu()
        for block, step in zip(self.blocks, DILATIONS, strict=True):
            padded = nn.functional.pad(x, (0, 0, step, step))
            x = x + block(torch.cat([padded[:, : -2 * step], x, padded[:, 2 * step :]], 2)).relu()
        return torch.sigmoid(self.last(torch.cat([x, given], 2)))


def read_speech(corpora: Path, random: np.random.Generator) -> Tensor:
    """Every clip as it is, and again in a higher or lower voice."""
    parts = []
    for path in sorted(p for name in CORPORA for p in (corpora / name).glob("*.opus")):
        samples, rate = soundfile.read(path, dtype="float32")
        for speed in (1, random.uniform(0.85, 1.3)):
            parts.append(band_powers(soxr.resample(samples, rate * speed, RATE, quality="LQ")))
    return torch.cat(parts)


def uniform(low: float, high: float) -> Tensor:
    return torch.empty(BATCH, 1, 1).uniform_(low, high)


def in_a_room(powers: Tensor) -> Tensor:
    """Adds an echo and a microphone's colour, and brings the power back to 1."""
    echo = torch.zeros_like(powers)
    echo[:, 1:] = powers[:, :-1] * uniform(0, 0.8) ** 2
    decay = torch.exp(-1 / uniform(0.5, 3))
    for lag in (1, 2, 4, 8):
        echo[:, lag:] += echo[:, :-lag] * decay**lag
    knots = torch.randn(BATCH, 1, 6) * uniform(0, 0.6)
    colour = 10 ** nn.functional.interpolate(knots, BANDS, mode="linear", align_corners=True)
    heard: Tensor = (powers + echo) * colour
    return heard / (heard.sum(2, keepdim=True).mean(1, keepdim=True) + 1e-12)


def batch(speech: Tensor, sounds: Tensor) -> tuple[Tensor, Tensor]:
    """Mixtures, and what is not speech in each."""
    time = torch.arange(FRAMES)
    voice = speech[torch.randint(len(speech) - FRAMES, (BATCH, 1)) + time]
    starts, ends = uniform(-60, 70), FRAMES - uniform(-60, 70)
    voice = in_a_room(voice * ((time[:, None] > starts) & (time[:, None] < ends)))
    offsets = torch.randint(sounds.shape[1] - FRAMES, (BATCH, 1)) + time
    sound = in_a_room(sounds[torch.randint(len(sounds), (BATCH, 1)), offsets])
    sound *= 10 ** uniform(-1.6, -0.1) * (uniform(0, 1) > 0.2)
    hiss = torch.empty_like(sound).uniform_(0.2, 1.8) * torch.tensor(EDGES).diff()
    rest = sound + in_a_room(hiss / (torch.arange(BANDS) + 2) ** uniform(0, 3)) * 10 ** uniform(
        -5.5, -2.5
    )
    return voice + rest, rest


def train(speech: Tensor, sounds: Tensor, steps: int) -> Separator:
    torch.set_flush_denormal(True)
    network = Separator()
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 4e-3, total_steps=steps, pct_start=0.1
    )
    running = 0.0
    for step in range(steps):
        mixture, rest = batch(speech, sounds)
        # Compressed, since the tagger reads logarithms.
        kept = (network(mixture) + 1e-4).sqrt() * mixture.sqrt().sqrt()
        error = kept - rest.sqrt().sqrt()
        # The tagger forgives left-over speech sooner than holes in the sound.
        loss = (error.square() * (1 + 1.5 * (error < 0))).mean()
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(network.parameters(), 0.01)
        optimizer.step()
        schedule.step()
        running += (loss.item() - running) / min(step + 1, 200)
        if step % 500 == 0:
            print(f"step {step}: loss {running:.5f}", flush=True)
    return network


def write(network: Separator, path: Path) -> None:
    """Each layer in int8, as a row of weights for each input and then a row of biases."""
    arrays: dict[str, Any] = {"edges": np.array(EDGES), "dilations": np.array(DILATIONS)}
    for name, layer in network.named_modules():
        if isinstance(layer, nn.Linear):
            rows = torch.cat([layer.weight.T, layer.bias[None]]).detach().numpy()
            step = np.abs(rows).max() / 127
            arrays |= {name: np.round(rows / step).astype(np.int8), f"{name}.step": step}
    np.savez_compressed(path, **arrays)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, required=True, help=f"holds {', '.join(CORPORA)}")
    parser.add_argument("--steps", type=int, default=3500)
    args = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(1)
    synthesizer = Synthesizer(seed=0)
    sounds = torch.stack([band_powers(synthesizer.sound()) for _ in range(3000)])
    network = train(read_speech(args.corpora, synthesizer.random), sounds, args.steps)
    write(network, WEIGHTS)


if __name__ == "__main__":
    main()
