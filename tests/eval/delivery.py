"""Measures delivery labels: styles in the households, emotions in RAVDESS, and false labels."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from tests.eval.harness import Clip, Daemon, Json, parser, percent, read_manifest
from tests.eval.households import HOUSEHOLDS, hear_household, strongest

STYLES = ("whispering", "shouting", "fast", "slow", "hesitant")
EMOTIONS = ("angry", "happy", "sad", "anxious")
FOUR_CLASSES = ("angry", "happy", "sad", "neutral")
AROUSED = ("angry", "happy", "fearful")
SUBDUED = ("sad", "calm", "neutral")


def f1(pairs: Sequence[tuple[str, str]], label: str) -> float:
    hits = sum(truth == heard == label for truth, heard in pairs)
    return 2 * hits / max(sum(pair.count(label) for pair in pairs), 1)


def styles(daemon: Daemon, data: Path, households: Sequence[str]) -> None:
    pairs = [
        (turn.get("delivery", ""), strongest(records, "delivery"))
        for name in households
        for turn, records in hear_household(daemon, data, name)
        if "text" in turn
    ]
    scores = {style: f1(pairs, style) for style in STYLES}
    print(
        f"styles in {' and '.join(households)}: macro F1 {sum(scores.values()) / len(STYLES):.3f}"
    )
    print("  " + ", ".join(f"{style} {score:.2f}" for style, score in scores.items()))
    print(
        "  plain turns with a label:", percent(bool(heard) for truth, heard in pairs if not truth)
    )


def by_speaker(clips: Sequence[Clip]) -> dict[str, list[Clip]]:
    groups = defaultdict(list)
    for clip in clips:
        groups[clip.speaker].append(clip)
    return groups


def emotion(records: Sequence[Json]) -> tuple[str, float]:
    labels = [label for record in records for label in record["delivery"]]
    heard = [(label["label"], label["score"]) for label in labels if label["label"] in EMOTIONS]
    return max(heard, key=lambda pair: pair[1], default=("neutral", 0.0))


def hear_actors(
    daemon: Daemon, clips: Sequence[Clip], enrol: bool
) -> Iterator[tuple[Clip, str, float]]:
    """Each actor has a space. Enrolment takes two of their four neutral clips out of the test."""
    for actor, own in by_speaker(clips).items():
        space = f"actor-{actor}-{enrol}"
        enrolment = [clip for clip in own if clip.label == "neutral"][::2] if enrol else []
        if enrolment:
            daemon.call(space, "enroll", "Actor", *(clip.path for clip in enrolment))
        tested = [clip for clip in own if clip not in enrolment]
        named = {"speaker": "Actor"} if enrol else {}
        lines = [{"audio": clip.path, "session": "stage", **named} for clip in tested]
        for clip, records in zip(tested, daemon.add_turns(space, lines), strict=True):
            yield clip, *emotion(records)


def report_emotions(title: str, results: Sequence[tuple[Clip, str, float]]) -> None:
    def share(truths: Sequence[str], labels: Sequence[str]) -> float:
        flags = [heard in labels for clip, heard, _ in results if clip.label in truths]
        return 100 * sum(flags) / max(len(flags), 1)

    recalls = {name: share([name], [name]) for name in FOUR_CLASSES}
    aroused = share(AROUSED, ("angry", "happy", "anxious"))
    subdued = share(SUBDUED, ("sad", "neutral"))
    print(f"{title}: unweighted recall {sum(recalls.values()) / len(recalls):.1f}%")
    print("  " + ", ".join(f"{name} {recall:.0f}%" for name, recall in recalls.items()), end="")
    print(f"; fearful heard as anxious {share(['fearful'], ['anxious']):.0f}%")
    print(
        f"  aroused against subdued {(aroused + subdued) / 2:.1f}% ({aroused:.0f}%, {subdued:.0f}%)"
    )
    for low, high in (0.0, 0.4), (0.4, 0.6), (0.6, 1.0):
        right = (
            heard == clip.label.replace("fearful", "anxious")
            for clip, heard, score in results
            if low < score <= high
        )
        print(f"  right at a score of {low} to {high}: {percent(right)}")


def emotions(daemon: Daemon, data: Path, every: int, enrol: bool) -> None:
    clips = read_manifest(data, "emotion-ravdess")
    clips = [c for c in clips if c.label in AROUSED + SUBDUED and int(c.speaker) % every == 0]
    results = list(hear_actors(daemon, clips, enrol))
    title = "RAVDESS, " + ("enrolled and named" if enrol else "nobody enrolled")
    report_emotions(title, results)
    report_emotions("the same, actors 9 and up", [r for r in results if int(r[0].speaker) >= 9])


def read_speech(daemon: Daemon, data: Path, every: int) -> None:
    clips = read_manifest(data, "read-clean")[::every]
    heard = daemon.hear("readers", (clip.path for clip in clips))
    labels = [r["delivery"][0]["label"] if r["delivery"] else "" for rs in heard for r in rs]
    print("read-clean records with any label:", percent(map(bool, labels)))
    print("  " + json.dumps({label: labels.count(label) for label in sorted(set(labels) - {""})}))


def main() -> None:
    parts = ("styles", "enrolled", "unenrolled", "read")
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options = arguments.parse_args()
    with Daemon(options) as daemon:
        for households in HOUSEHOLDS if "styles" in options.parts else ():
            styles(daemon, options.data, households)
        for part in {"enrolled", "unenrolled"} & set(options.parts):
            emotions(daemon, options.data, options.every, enrol=part == "enrolled")
        if "read" in options.parts:
            read_speech(daemon, options.data, options.every)


if __name__ == "__main__":
    main()
