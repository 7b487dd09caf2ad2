"""Measures sound labels on ESC-50: alone, behind speech, and taught."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from tests.eval.harness import (
    RATE,
    Clip,
    Daemon,
    Json,
    Samples,
    parser,
    percent,
    read_audio,
    read_manifest,
)

# The ESC-50 classes that AudioSet has, and the one label that is right for each.
LABELS = {
    "airplane": "Aircraft",
    "breathing": "Breathing",
    "brushing_teeth": "Toothbrush",
    "car_horn": "Vehicle horn, car horn, honking",
    "cat": "Cat",
    "chainsaw": "Chainsaw",
    "chirping_birds": "Bird",
    "church_bells": "Church bell",
    "clapping": "Clapping",
    "clock_alarm": "Alarm clock",
    "clock_tick": "Tick-tock",
    "coughing": "Cough",
    "cow": "Cattle, bovinae",
    "crackling_fire": "Fire",
    "crickets": "Cricket",
    "crow": "Crow",
    "crying_baby": "Baby cry, infant cry",
    "dog": "Dog",
    "door_wood_creaks": "Creak",
    "door_wood_knock": "Knock",
    "engine": "Engine",
    "fireworks": "Fireworks",
    "footsteps": "Walk, footsteps",
    "frog": "Frog",
    "glass_breaking": "Shatter",
    "hand_saw": "Sawing",
    "helicopter": "Helicopter",
    "hen": "Chicken, rooster",
    "insects": "Insect",
    "keyboard_typing": "Typing",
    "laughing": "Laughter",
    "mouse_click": "Clicking",
    "pig": "Pig",
    "pouring_water": "Pour",
    "rain": "Rain",
    "rooster": "Chicken, rooster",
    "sea_waves": "Ocean",
    "sheep": "Sheep",
    "siren": "Siren",
    "sneezing": "Sneeze",
    "snoring": "Snoring",
    "thunderstorm": "Thunderstorm",
    "toilet_flush": "Toilet flush",
    "train": "Train",
    "vacuum_cleaner": "Vacuum cleaner",
    "water_drops": "Drip",
    "wind": "Wind",
}
SPEECH_OVER_SOUND_DB = 10


def rms(samples: Samples) -> float:
    return float(np.sqrt(np.mean(samples**2))) + 1e-9


def speech_cuts(data: Path) -> Iterator[Samples]:
    """Five seconds from within each long read-clean clip, over and over."""
    clips = read_manifest(data, "read-clean")
    while True:
        for index in np.random.default_rng(0).permutation(len(clips)):
            samples = read_audio(clips[index].path)
            if len(samples) > 6 * RATE:
                yield samples[RATE // 2 :][: 5 * RATE]


def behind(sound: Samples, speech: Samples, clear: int) -> Samples:
    """The sound under louder speech, which leaves `clear` samples at each end."""
    speech = speech[: len(sound) - 2 * clear]
    mix = sound * np.float32(rms(speech) / rms(sound) / 10 ** (SPEECH_OVER_SOUND_DB / 20))
    mix[clear : clear + len(speech)] += speech
    return mix


def top_three(records: Sequence[Json]) -> list[str]:
    labels = sorted((s for record in records for s in record["sounds"]), key=lambda s: -s["score"])
    return list(dict.fromkeys(label["label"] for label in labels))[:3]


def ranks(daemon: Daemon, data: Path, every: int) -> None:
    clips = [clip for clip in read_manifest(data, "sounds") if clip.label in LABELS][::every]
    speech = speech_cuts(data)
    for name, clear in ("alone", None), ("around speech", RATE), ("under speech", 0):
        files = [
            clip.path
            if clear is None
            else daemon.write_audio(behind(read_audio(clip.path), next(speech), clear))
            for clip in clips
        ]
        heard = daemon.hear(name.replace(" ", "-"), files)
        right = (LABELS[c.label] in top_three(r) for c, r in zip(clips, heard, strict=True))
        print(f"in the top three, {name}: {percent(right)}")


def taught(daemon: Daemon, data: Path, half: int, every: int) -> None:
    """Teaches one source of each class in `half` from its first clip, and plays other clips."""
    clips = read_manifest(data, "sounds")
    classes = sorted({clip.label for clip in clips})[half::2]
    sources: dict[str, list[Clip]] = defaultdict(list)
    for clip in clips:
        sources[clip.session].append(clip)
    known = {
        own[0].label: own
        for own in sorted(sources.values(), key=len)
        if len(own) > 1 and own[0].label in classes
    }
    names = {label: f"Taught {number}" for number, label in enumerate(known)}
    grades = Counter(
        daemon.call("taught", "teach", names[label], own[0].path).get("quality", {}).get("grade")
        for label, own in known.items()
    )
    print(f"{len(known)} sounds taught: {dict(grades)}")
    further = [clip for own in known.values() for clip in own[1:]]
    others = [own[0] for own in sources.values() if own[0].label not in known][::every]
    speech = speech_cuts(data)

    def line(clip: Clip, clear: int | None) -> dict[str, object]:
        if clear is None:
            return {"audio": clip.path}
        # A supplied text spares the recogniser.
        mix = behind(read_audio(clip.path), next(speech), clear)
        return {"audio": daemon.write_audio(mix), "text": "speech"}

    for name, clear in ("alone", None), ("around speech", RATE):
        records = daemon.add_turns("taught", [line(clip, clear) for clip in further + others])
        heard = [set(top_three(turn)) for turn in records]
        found = (names[clip.label] in labels for clip, labels in zip(further, heard, strict=False))
        wrong = [[n in labels for n in names.values()] for labels in heard[len(further) :]]
        print(f"{name}: further clips found {percent(found)}")
        print(f"  other sounds taken for a given one {percent(f for row in wrong for f in row)}")
        print(f"  and for any of them {percent(map(any, wrong))}")


def main() -> None:
    parts = ("ranks", "taught")
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", choices=parts, default=parts)
    arguments.add_argument(
        "--half", type=int, choices=(0, 1), default=1, help="thresholds were set on half 0"
    )
    options = arguments.parse_args()
    if "ranks" in options.parts:
        with Daemon(options, "--sound-threshold", "0") as daemon:
            ranks(daemon, options.data, options.every)
    if "taught" in options.parts:
        with Daemon(options, "--retain=speaker=off", "--retain=delivery=off") as daemon:
            taught(daemon, options.data, options.half, options.every)


if __name__ == "__main__":
    main()
