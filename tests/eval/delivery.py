"""Measures emotion labels on RAVDESS. households.py has the styles."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from tests.eval.harness import Clip, Daemon, Json, parser, percent, read_manifest

EMOTIONS = ("angry", "happy", "sad", "anxious")
FOUR_CLASSES = ("angry", "happy", "sad", "neutral")
AROUSED = ("angry", "happy", "fearful")
SUBDUED = ("sad", "calm", "neutral")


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
        # A supplied text spares the recogniser. No emotion depends on it.
        lines = [{"audio": c.path, "text": "speech", "session": "stage", **named} for c in tested]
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


def main() -> None:
    parts = ("enrolled", "unenrolled")
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", choices=parts, default=parts)
    arguments.add_argument(
        "--first-actor", type=int, default=9, help="the heads were designed with 1 to 8 in view"
    )
    options = arguments.parse_args()
    clips = [
        clip
        for clip in read_manifest(options.data, "emotion-ravdess")
        if clip.label in AROUSED + SUBDUED and int(clip.speaker) >= options.first_actor
    ][:: options.every]
    with Daemon(options) as daemon:
        for part in options.parts:
            report_emotions(part, list(hear_actors(daemon, clips, enrol=part == "enrolled")))


if __name__ == "__main__":
    main()
