"""Fits the emotion model, and writes models/weights/delivery_heads.inc.

    deploy/run python -m models.training.delivery.train

It learns from data that allows commercial use: emotions from Berlin EmoDB, and ordinary speech from
LibriSpeech train-clean. A daemon measures the clips, so the model sees what it will see in use.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from tests.eval.harness import ROOT, Daemon, parser, read_manifest

Array = NDArray[np.float64]
HEADER = (ROOT / "models/prosody/prosody.h").read_text()
NAMES: list[str] = re.findall(r"^  k(\w+),", HEADER[: HEADER.index("  kCount,")], re.MULTILINE)
# Loudness moves with gain, timing is of no use in clips cut to two seconds, and narrow bands
# say as much about the microphone and the room as about the voice.
UNUSED = [
    "PitchHz",
    "EnergyDb",
    "ClarityDb",
    "SyllablesPerSecond",
    "PauseShare",
    "SpeechSeconds",
    "Pace",
    "PaceKnown",
    "LongPauses",
    "LongPauseSeconds",
    "Syllables",
    "Band800Db",
    "Band1300Db",
    "Band2000Db",
    "Band4000Db",
]
UNFITTED = [NAMES.index(name) for name in UNUSED]
PITCH = [i for i, name in enumerate(NAMES) if name.endswith("Octaves")]
SAMPLES = 3000
# How much one voice varies between recordings, as a share of how much voices differ.
DRIFT = 0.5
# Voices this near in pitch, in octaves, may be taken for one.
ALIKE_OCTAVES = 0.4


@dataclass(frozen=True)
class Clips:
    measures: Array
    speakers: NDArray[np.str_]
    labels: NDArray[np.str_]

    def usual(self) -> Array:
        """For each clip, its speaker's usual voice."""
        ordinary = np.isin(self.labels, ["neutral", ""])
        own = (self.measures[ordinary & (self.speakers == speaker)] for speaker in self.speakers)
        return np.array([np.median(measures, axis=0) for measures in own])

    def distances(self) -> Array:
        return self.measures - self.usual()


def draw(rows: Array, random: np.random.Generator) -> Array:
    return rows[random.integers(len(rows), size=SAMPLES)]


def places(*names: str) -> list[int]:
    return [NAMES.index(name) for name in names]


def everyday(acted: Array, random: np.random.Generator) -> Array:
    """Acted emotion at every strength from a quarter up, since people at home seldom act."""
    strength = random.uniform(0.25, 1, (SAMPLES, 1))
    mean = acted.mean(0)
    rows: Array = mean * strength + (draw(acted, random) - mean) * (0.4 + 0.6 * strength)
    return rows


def grief(sad: Array, random: np.random.Generator) -> Array:
    """EmoDB acts only subdued sadness. Grief has a weak voice at a raised, restless pitch."""
    sad[:, PITCH] += random.uniform(0.15, 0.65, (SAMPLES, 1))
    sad[:, places("PitchSpeed")] += 8
    sad[:, places("FundamentalDb", "HarmonicGapDb")] *= 0.5
    return sad


def surprise(happy: Array, random: np.random.Generator) -> Array:
    """EmoDB acts no surprise. It has wider sweeps of pitch than joy, and less effort."""
    sweeps = places("PitchSpeed", "PitchRangeSemitones", "PitchWobble")
    happy[:, sweeps] += random.uniform(0.3, 1.3, (SAMPLES, 1)) * np.array([14, 3, 0.06])
    effort = ("SpectralTiltDb", "Band400Db", "Band3000Db", "FundamentalDb", "SpectralChangeDb")
    happy[:, places(*effort)] *= 0.3
    return happy


def manners(acted: Clips, read: Clips, voices: Array, random: np.random.Generator) -> list[Array]:
    """Ordinary speech, the two emotions that are given, and what might be taken for them."""
    distances = acted.distances()

    def acting(label: str) -> Array:
        return everyday(distances[acted.labels == label], random)

    gaps = draw(voices, random) - draw(voices, random)
    gaps = gaps[np.abs(gaps[:, PITCH[0]]) < ALIKE_OCTAVES]
    return [
        draw(np.vstack([distances[acted.labels == "neutral"], read.distances()]), random),
        *map(acting, ("angry", "fearful", "happy", "disgusted", "bored")),
        grief(acting("sad"), random),
        surprise(acting("happy"), random),
        # Someone else's ordinary speech, credited to this voice.
        draw(read.distances(), random) + draw(gaps, random),
    ]


def fit(acted: Clips, read: Clips, voices: Array) -> tuple[Array, Array, Array]:
    """The bias, weights and limits of delivery_heads.h."""
    random = np.random.default_rng(0)
    # A voice changes from day to day and from room to room, though hardly in pitch.
    drifts = DRIFT * (voices - np.median(voices, axis=0))
    drifts[:, PITCH] = 0
    classes = manners(acted, read, voices, random)
    rows = np.vstack([rows + draw(drifts, random) for rows in classes])
    limits = np.quantile(np.abs(rows), 0.99, axis=0)
    limits[UNFITTED] = 0
    spreads = rows.std(0) + 1e-6
    # Strongly regularised: ten actors are few.
    model = LogisticRegression(C=8 / SAMPLES)
    model.fit(rows.clip(-limits, limits) / spreads, np.repeat(range(len(classes)), SAMPLES))
    weights = ((model.coef_[1:] - model.coef_[0]) / spreads).T
    return model.intercept_[1:] - model.intercept_[0], weights, limits


def literal(values: Array) -> str:
    return "{" + ", ".join(f"{value:#.5g}F" for value in values) + "}"


def column(values: Array) -> list[str]:
    rows = (literal(row) if row.ndim else f"{row:#.5g}F" for row in values)
    return [
        "{{",
        *(f"  {row},  // k{name}" for row, name in zip(rows, NAMES, strict=True)),
        "}};",
    ]


def source(acted: Clips, read: Clips, strangers: Clips) -> str:
    voices = np.vstack([np.unique(clips.usual(), axis=0) for clips in (acted, read, strangers)])
    typical = np.median(voices, axis=0)
    # Only the readers have transcripts to give a pace.
    typical[UNFITTED] = np.median(read.measures[:, UNFITTED], axis=0)
    bias, weights, limits = fit(
        acted, read, np.vstack([np.unique(read.usual(), axis=0), strangers.measures])
    )
    lines = ["// Generated by models/training/delivery/train.py. Do not edit."]
    lines += ["// clang-format off", f"static_assert(prosody::kCount == {len(NAMES)});"]
    lines += ["inline constexpr Measures kTypicalVoice =", *column(typical)]
    lines += [f"inline constexpr Logits kBias = {literal(bias)};"]
    lines += ["inline constexpr Weights kWeights =", *column(weights)]
    lines += ["inline constexpr Measures kLimits =", *column(limits)]
    return "\n".join([*lines, "// clang-format on", ""])


def measure(daemon: Daemon, data: Path, corpus: str, every: int = 1) -> Clips:
    clips = read_manifest(data, corpus)[::every]
    # A supplied text spares the recogniser. No measure that the model uses depends on it.
    lines = [
        {"id": str(i), "audio": c.path, "text": c.text or "speech"} for i, c in enumerate(clips)
    ]
    daemon.add_turns(corpus, lines)
    export = daemon.scratch / f"{corpus}.jsonl"
    daemon.call(corpus, "export", "--output", export)
    items = [json.loads(line).get("record", {}) for line in export.read_text().splitlines()]
    rows = [
        (item["measures"]["values"], clips[int(item["record"]["external_id"])])
        for item in items
        if "measures" in item and item["measures"]["values"][NAMES.index("PitchHz")] > 0
    ]
    return Clips(
        np.array([values for values, _ in rows]),
        np.array([clip.speaker for _, clip in rows]),
        np.array([clip.label for _, clip in rows]),
    )


def main() -> None:
    options = parser(__doc__).parse_args()
    unneeded = (f"--retain={kind}=off" for kind in ("words", "speaker", "sound"))
    with Daemon(options, *unneeded) as daemon:
        acted = measure(daemon, options.data, "emotion-emodb")
        read = measure(daemon, options.data, "calibration", every=2)
        strangers = measure(daemon, options.data, "strangers")
    (ROOT / "models/weights/delivery_heads.inc").write_text(source(acted, read, strangers))


if __name__ == "__main__":
    main()
