"""Measures who speech is credited to: enrolled voices, strangers, unnamed voices and meetings."""

import argparse
import collections
import json
import random
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from tests.eval import harness
from tests.eval.harness import RATE, Clip, Daemon, Json, percent

ENROLLED = 6
ENROLMENT_SECONDS = 10
OLDEST_CHILD = 12
FRAMES_PER_SECOND = 100
COLLAR_SECONDS = 0.25


def credited(records: Sequence[Json], field: str = "name") -> str | None:
    """The speaker who is credited with most of a turn's speech."""
    shares: collections.Counter[str | None] = collections.Counter()
    for record in records:
        if record["role"] == "ROLE_PERSON":
            speaker = record.get("speaker", {}).get(field)
            shares[speaker] += round(1000 * harness.seconds(record["duration"]))
    return shares.most_common(1)[0][0] if shares else None


def has_name(records: Sequence[Json]) -> bool:
    return any("name" in record.get("speaker", {}) for record in records)


def report(title: str, truth: Sequence[str], heard: Sequence[Sequence[Json]]) -> None:
    pairs = list(zip(truth, map(credited, heard), strict=True))
    right = percent(name == wanted for wanted, name in pairs)
    wrong = sum(name not in (wanted, None) for wanted, name in pairs)
    print(f"{title}: {right} right, {wrong} given another's name")


def by_speaker(clips: Iterable[Clip]) -> dict[str, list[Clip]]:
    groups = collections.defaultdict(list)
    for clip in clips:
        groups[clip.speaker].append(clip)
    return groups


def shuffled(clips: Iterable[Clip]) -> list[Clip]:
    result = list(clips)
    random.Random(0).shuffle(result)
    return result


def enrolment(daemon: Daemon, clips: Sequence[Clip]) -> tuple[list[Path], int]:
    """Files that hold the first 10 s of `clips`, and how many clips they draw on."""
    files: list[Path] = []
    left = ENROLMENT_SECONDS * RATE
    for clip in clips:
        samples = harness.read_audio(clip.path)[:left]
        files.append(daemon.write_audio(samples))
        left -= len(samples)
        if left < RATE:
            break
    return files, len(files)


def cut(daemon: Daemon, clip: Clip, length: int) -> Path:
    samples = harness.read_audio(clip.path)
    start = max(0, (len(samples) - length) // 2)
    return daemon.write_audio(samples[start : start + length])


def measure_enrolled(daemon: Daemon, options: argparse.Namespace) -> None:
    """Each condition has a space of its own, so that none learns from another."""
    readers = by_speaker(harness.read_manifest(options.data, "read-clean"))
    names = [name for name, own in readers.items() if own[0].session != own[-1].session]
    names = names[-ENROLLED:] if options.other_readers else names[:ENROLLED]
    for name in names:
        own = [clip for clip in readers[name] if clip.session == readers[name][0].session]
        for space in ("whole", "cuts", "strangers"):
            daemon.call(space, "enroll", name, *enrolment(daemon, own)[0])
    clips = shuffled(
        clip for name in names for clip in readers[name] if clip.session != readers[name][0].session
    )[:: options.every]
    truth = [clip.speaker for clip in clips]
    report("whole utterances", truth, daemon.hear("whole", (clip.path for clip in clips)))
    report("2 s cuts", truth, daemon.hear("cuts", [cut(daemon, clip, 2 * RATE) for clip in clips]))
    strangers = harness.read_manifest(options.data, "strangers")[:: options.every]
    heard = daemon.hear("strangers", (clip.path for clip in strangers))
    print(f"strangers given a name: {percent(map(has_name, heard))}")


def measure_unnamed(daemon: Daemon, options: argparse.Namespace) -> None:
    clips = shuffled(harness.read_manifest(options.data, "read-clean"))[:: options.every]
    voices: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    heard = daemon.hear("unnamed", (clip.path for clip in clips))
    for clip, records in zip(clips, heard, strict=True):
        for record in records:
            if "speaker" in record:
                voices[record["speaker"]["id"]][clip.speaker] += 1
    purity = sum(max(own.values()) for own in voices.values()) / sum(
        own.total() for own in voices.values()
    )
    known = percent(credited(records, "id") is not None for records in heard)
    print(
        f"nobody enrolled: {len(by_speaker(clips))} speakers make {len(voices)} ids, "
        f"{100 * purity:.1f}% pure; utterances with an id {known}"
    )


def measure_children(daemon: Daemon, options: argparse.Namespace) -> None:
    children = by_speaker(
        clip
        for clip in harness.read_manifest(options.data, "accented")
        if int(clip.label.removeprefix("age ")) <= OLDEST_CHILD
    )
    clips = []
    for name, own in children.items():
        files, used = enrolment(daemon, own)
        daemon.call("children", "enroll", name, *files)
        clips += own[used:]
    clips = shuffled(clips)[:: options.every]
    heard = daemon.hear("children", (clip.path for clip in clips))
    report(f"{len(children)} children", [clip.speaker for clip in clips], heard)


def measure_changes(daemon: Daemon, options: argparse.Namespace) -> None:
    """Joins 3 s of one reader to 3 s of another, with no pause."""
    clips = shuffled(harness.read_manifest(options.data, "read-clean"))
    pieces = [(clip.speaker, harness.read_audio(clip.path)[RATE // 2 :]) for clip in clips[:160]]
    pieces = [(name, samples[: 3 * RATE]) for name, samples in pieces if len(samples) > 3.5 * RATE]
    files = [
        daemon.write_audio(np.concatenate([first[1], second[1]]))
        for first, second in zip(pieces[::2], pieces[1::2], strict=False)
        if first[0] != second[0]
    ]
    heard = daemon.hear("changes", files[:: options.every])
    split = (sum(record["role"] == "ROLE_PERSON" for record in own) == 2 for own in heard)
    print(f"two readers with no pause become two records: {percent(split)}")


def measure_meetings(daemon: Daemon, options: argparse.Namespace) -> None:
    """The diarisation error rate, overlaps included. Speech with no speaker counts as confused."""
    lines = (options.data / "corpora/meetings/reference.rttm").read_text().splitlines()
    totals = np.zeros(4)
    for clip in harness.read_manifest(options.data, "meetings"):
        size = len(harness.read_audio(clip.path)) * FRAMES_PER_SECOND // RATE
        times = np.arange(size) / FRAMES_PER_SECOND
        truth: dict[str, np.ndarray] = {}
        scored = np.ones(size, dtype=bool)
        for fields in (line.split() for line in lines if line.split()[1] == clip.path.stem):
            start, end = float(fields[3]), float(fields[3]) + float(fields[4])
            truth[fields[7]] = truth.get(fields[7], False) | ((times >= start) & (times < end))
            scored &= (abs(times - start) > COLLAR_SECONDS) & (abs(times - end) > COLLAR_SECONDS)

        at = harness.FIRST_TURN
        reply = daemon.call(
            f"meeting-{clip.path.stem}", "ingest", "--at", at.isoformat(), clip.path
        )
        speech = np.zeros(size, dtype=bool)
        given: dict[str, np.ndarray] = {}
        for record in (record for record in reply["records"] if record["role"] == "ROLE_PERSON"):
            start = (datetime.fromisoformat(record["capture_time"]) - at).total_seconds()
            span = (times >= start) & (times < start + harness.seconds(record["duration"]))
            speech |= span
            if "speaker" in record:
                given[record["speaker"]["id"]] = given.get(record["speaker"]["id"], False) | span

        voices = np.sum([np.zeros(size), *truth.values()], axis=0)[scored]
        shared = np.array(
            [[(a & b & scored).sum() for b in given.values()] for a in truth.values()]
        )
        right = shared[linear_sum_assignment(shared, maximize=True)].sum() if shared.size else 0
        both = np.minimum(voices, speech[scored]).sum()
        totals += (voices.sum(), voices.sum() - both, speech[scored].sum() - both, both - right)
    missed, false, confused = 100 * totals[1:] / totals[0]
    print(
        f"meetings: diarisation error {missed + false + confused:.1f}% "
        f"(missed {missed:.1f}, false {false:.1f}, confused or unknown {confused:.1f})"
    )


def measure_households(daemon: Daemon, options: argparse.Namespace) -> None:
    """Synthetic voices in rooms, with sounds behind them, whispers, shouts and visitors."""
    groups: dict[str, list[tuple[str, list[Json]]]] = collections.defaultdict(list)
    for household in options.households or harness.household_names(options.data):
        folder = (options.data / "households" / household).resolve()
        script = json.loads((folder / "script.json").read_text())
        names = [person["name"] for person in script["people"] if person["enrolled"]]
        for name in names:
            daemon.call(household, "enroll", name, *sorted(folder.glob(f"audio/enroll.{name}.*")))
        turns, lines = [], []
        for session in script["sessions"]:
            for position, turn in enumerate(session["turns"]):
                if "text" in turn and turn["speaker"] != "assistant":
                    at = datetime.fromisoformat(session["at"]) + position * timedelta(seconds=15)
                    audio = folder / f"audio/{session['id']}.{position + 1}.opus"
                    lines.append({"session": session["id"], "at": at.isoformat(), "audio": audio})
                    turns.append(turn)
        for turn, records in zip(turns, daemon.add_turns(household, lines), strict=True):
            strained = turn.get("delivery") in ("whispering", "shouting")
            group = turn["delivery"] if strained else "other"
            groups[group if turn["speaker"] in names else "visitor"].append(
                (turn["speaker"], records)
            )
    for group in ("other", "whispering", "shouting"):
        truth, heard = zip(*groups[group], strict=True)
        report(f"households, {group} turns", truth, heard)
    print(
        f"households, visitors given a name: {percent(has_name(r) for _, r in groups['visitor'])}"
    )
    single = (
        sum(record["role"] == "ROLE_PERSON" for record in records) == 1
        for group in groups.values()
        for _, records in group
    )
    print(f"households, turns that make one speech record: {percent(single)}")


PARTS = {
    "enrolled": measure_enrolled,
    "unnamed": measure_unnamed,
    "children": measure_children,
    "changes": measure_changes,
    "meetings": measure_meetings,
    "households": measure_households,
}


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--households", nargs="+", help="default: all")
    parser.add_argument("--other-readers", action="store_true", help="enrol the last six readers")
    parser.add_argument("--quick", action="store_true", help="switch words and sounds off")
    options = parser.parse_args()
    with Daemon(options, *(["--retain", "words=off,sound=off"] if options.quick else [])) as daemon:
        for part in options.parts:
            PARTS[part](daemon, options)


if __name__ == "__main__":
    main()
