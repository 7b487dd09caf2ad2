"""Fits the emotion heads, and writes models/weights/delivery_heads.inc.

    deploy/run python -m models.training.delivery.train

It learns from data that allows commercial use: emotions from Berlin EmoDB, and ordinary speech from
LibriSpeech train-clean. A daemon measures the clips, so the heads see what they will see in use.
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
# Loudness moves with gain, timing is of no use in clips cut to two seconds, and narrow bands and
# voicing say as much about the microphone and the room as about the voice.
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
    "Voicing",
    "Periodicity",
    "ConsonantsDb",
]
UNFITTED = [NAMES.index(name) for name in UNUSED]
PITCH = [i for i, name in enumerate(NAMES) if name.endswith("Octaves")]
# Each with how common it is taken to be, against the others.
EMOTIONS = {"angry": 1.6, "happy": 1.4, "sad": 1.0, "fearful": 0.4}
SAMPLES = 6000
# How much one voice varies between recordings, as a share of how much voices differ.
DRIFT = 0.3
# The share of ordinary read speech that may get an emotion, for a known voice and for a stranger.
FALSE_KNOWN = 0.07
FALSE_STRANGER = 0.02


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


def everyday(acted: Array, emotion: str, random: np.random.Generator) -> Array:
    """Acted emotion at every strength from a quarter up, since people at home seldom act."""
    strength = random.uniform(0.25, 1, (SAMPLES, 1))
    mean = acted.mean(0)
    rows: Array = mean * strength + (draw(acted, random) - mean) * (0.4 + 0.6 * strength)
    if emotion == "sad":
        # EmoDB acts only subdued sadness. Grief has the same weak voice at a raised pitch.
        rows[:, PITCH] += random.uniform(0, 0.65, (SAMPLES, 1)) * (
            random.random((SAMPLES, 1)) < 0.6
        )
    return rows


def sides(distances: Array, limits: Array) -> Array:
    """Each distance, and its size whichever way it goes."""
    held = distances.clip(-limits, limits)
    return np.hstack([held, np.abs(held)])


def fit(acted: Clips, read: Clips, offsets: Array, false_share: float) -> list[Array]:
    """The fields of a Head, where the usual voice is wrong by one of `offsets`."""
    random = np.random.default_rng(0)
    distances = acted.distances()
    classes = [draw(np.vstack([distances[acted.labels == "neutral"], read.distances()]), random)]
    classes += [everyday(distances[acted.labels == name], name, random) for name in EMOTIONS]
    rows = np.vstack([rows + draw(offsets, random) for rows in classes])
    limits = np.quantile(np.abs(rows), 0.99, axis=0)
    limits[UNFITTED] = 0
    spreads = np.tile(rows.std(0) + 1e-6, 2)
    # Strongly regularised: ten actors are few.
    model = LogisticRegression(C=8 / SAMPLES)
    model.fit(sides(rows, limits) / spreads, np.repeat(range(len(classes)), SAMPLES))
    weights = ((model.coef_[1:] - model.coef_[0]) / spreads).T
    bias = model.intercept_[1:] - model.intercept_[0] + np.log(list(EMOTIONS.values()))
    ordinary = sides(draw(read.distances(), random) + draw(offsets, random), limits)
    odds = np.exp(ordinary @ weights + bias).sum(1)
    return [bias - np.log(np.quantile(odds, 1 - false_share)), *np.split(weights, 2), limits]


def literal(values: Array) -> str:
    return "{" + ", ".join(f"{value:#.5g}F" for value in values) + "}"


def column(values: Array, end: str) -> list[str]:
    rows = (literal(row) if row.ndim else f"{row:#.5g}F" for row in values)
    return [
        "{{",
        *(f"  {row},  // k{name}" for row, name in zip(rows, NAMES, strict=True)),
        "}}" + end,
    ]


def source(acted: Clips, read: Clips, strangers: Clips) -> str:
    voices = np.vstack([np.unique(clips.usual(), axis=0) for clips in (acted, read, strangers)])
    typical = np.median(voices, axis=0)
    # Only the readers have transcripts to give a pace.
    typical[UNFITTED] = np.median(read.measures[:, UNFITTED], axis=0)
    # The corpora hold only adults, so a copy of every third voice is raised towards a child's.
    children = voices[::3].copy()
    children[:, PITCH] += 8.05 - children[:, PITCH[:1]]
    # A known voice still changes from day to day and from room to room, though hardly in pitch.
    drifts = DRIFT * (voices - typical)
    drifts[:, PITCH] = 0
    heads = {
        "kKnownVoice": fit(acted, read, drifts, FALSE_KNOWN),
        "kStranger": fit(acted, read, np.vstack([voices, children]) - typical, FALSE_STRANGER),
    }
    lines = ["// Generated by models/training/delivery/train.py. Do not edit."]
    lines += ["// clang-format off", f"static_assert(prosody::kCount == {len(NAMES)});"]
    lines += ["inline constexpr Measures kTypicalVoice =", *column(typical, ";")]
    for name, (bias, *fields) in heads.items():
        lines += [f"inline constexpr Head {name} = {{", literal(bias) + ","]
        lines += [*(line for field in fields for line in column(field, ",")), "};"]
    return "\n".join([*lines, "// clang-format on", ""])


def measure(daemon: Daemon, data: Path, corpus: str) -> Clips:
    clips = read_manifest(data, corpus)
    # A supplied text spares the recogniser. No measure that the heads use depends on it.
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
    with Daemon(options) as daemon:
        names = ("emotion-emodb", "calibration", "strangers")
        acted, read, strangers = (measure(daemon, options.data, name) for name in names)
    (ROOT / "models/weights/delivery_heads.inc").write_text(source(acted, read, strangers))


if __name__ == "__main__":
    main()
