"""Measures emotion labels on RAVDESS. households.py has the styles."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from tests.eval.harness import Clip, Daemon, Json, parser, percent, read_manifest

# Each emotion that can be heard, and its name in RAVDESS.
EMOTIONS = {"angry": "angry", "anxious": "fearful"}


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
    print(title)
    for name, acted in EMOTIONS.items():
        given = [(clip.label == acted, score) for clip, heard, score in results if heard == name]
        found = (heard == name for clip, heard, _ in results if clip.label == acted)
        mean = sum(score for _, score in given) / max(len(given), 1)
        print(
            f"  {name}: right {percent(right for right, _ in given)}, at a mean score of {mean:.2f}"
        )
        print(f"    found {percent(found)}")
    plain = (heard in EMOTIONS for clip, heard, _ in results if clip.label in ("calm", "neutral"))
    print(f"  calm and neutral speech given an emotion: {percent(plain)}")


def main() -> None:
    parts = ("enrolled", "unenrolled")
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", choices=parts, default=parts)
    arguments.add_argument(
        "--first-actor", type=int, default=9, help="the scores were set on actors 1 to 8"
    )
    options = arguments.parse_args()
    clips = [
        clip
        for clip in read_manifest(options.data, "emotion-ravdess")
        if int(clip.speaker) >= options.first_actor
    ][:: options.every]
    with Daemon(options, "--retain=sound=off") as daemon:
        for part in options.parts:
            report_emotions(part, list(hear_actors(daemon, clips, enrol=part == "enrolled")))


if __name__ == "__main__":
    main()
