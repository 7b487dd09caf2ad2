"""Measures who speech is credited to: enrolled voices, strangers, unnamed voices and meetings."""

import argparse
import collections
import json
import random
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from tests.eval import harness, rooms
from tests.eval.harness import RATE, Clip, Daemon, Json, percent
from tests.eval.rooms import Turn

ENROLLED = 6
ENROLMENT_SECONDS = 10
OLDEST_CHILD = 12
FRAMES_PER_SECOND = 100
COLLAR_SECONDS = 0.25
CONVERSATIONS = 20
LIKE_SOUNDING = ("2277", "1988")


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


def speech_records(records: Sequence[Json]) -> int:
    return sum(record["role"] == "ROLE_PERSON" for record in records)


def is_child(clip: Clip) -> bool:
    return int(clip.label.removeprefix("age ")) <= OLDEST_CHILD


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
    children = by_speaker(filter(is_child, harness.read_manifest(options.data, "accented")))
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
    split = (speech_records(own) == 2 for own in heard)
    print(f"two readers with no pause become two records: {percent(split)}")


def diarisation_errors(turns: Sequence[Turn], records: Sequence[Json]) -> NDArray[np.float64]:
    """Frames of speech, then of missed, false and confused speech, overlaps included.

    Speech with no speaker counts as confused.
    """
    spans = []
    for record in (record for record in records if record["role"] == "ROLE_PERSON"):
        at = (datetime.fromisoformat(record["capture_time"]) - harness.FIRST_TURN).total_seconds()
        voice = record.get("speaker", {}).get("id")
        spans.append((at, at + harness.seconds(record["duration"]), voice))
    times = np.arange(0, max(end for _, end, _ in [*turns, *spans]), 1 / FRAMES_PER_SECOND)
    edges = np.array([turn[:2] for turn in turns]).reshape(-1, 1)
    times = times[(abs(times - edges) > COLLAR_SECONDS).all(axis=0)]

    def by_voice(items: Iterable[Turn]) -> dict[str, NDArray[np.bool_]]:
        masks: dict[str, NDArray[np.bool_]] = {}
        for start, end, voice in items:
            masks[voice] = masks.get(voice, False) | ((times >= start) & (times < end))
        return masks

    truth, given = by_voice(turns), by_voice(spans)
    voices = np.sum(list(truth.values()), axis=0)
    speech = np.any([np.zeros(len(times)), *given.values()], axis=0)
    named = [mask for voice, mask in given.items() if voice]
    shared = np.array([[(a & b).sum() for b in named] for a in truth.values()])
    right = shared[linear_sum_assignment(shared, maximize=True)].sum() if shared.size else 0
    both = np.minimum(voices, speech).sum()
    return np.array([voices.sum(), voices.sum() - both, speech.sum() - both, both - right], float)


def report_diarisation(
    daemon: Daemon, title: str, recordings: Iterable[tuple[Path, Sequence[Turn]]]
) -> None:
    """Each recording has a space of its own. Its later speech may revise its earlier records."""
    totals = {"as first stored": np.zeros(4), "once heard whole": np.zeros(4)}
    people = voices = 0
    for path, turns in recordings:
        space = f"{title}-{path.stem}"
        reply = daemon.call(space, "ingest", "--at", harness.FIRST_TURN.isoformat(), path)
        totals["as first stored"] += diarisation_errors(turns, reply["records"])
        records = daemon.call(space, "records")["records"]
        totals["once heard whole"] += diarisation_errors(turns, records)
        people += len({person for _, _, person in turns})
        voices += len({record["speaker"]["id"] for record in records if "speaker" in record})
    for when, total in totals.items():
        missed, false, confused = 100 * total[1:] / total[0]
        print(
            f"{title}, {when}: diarisation error {missed + false + confused:.1f}% "
            f"(missed {missed:.1f}, false {false:.1f}, confused or unknown {confused:.1f})"
        )
    print(f"{title}: {people} people make {voices} voices")


def measure_meetings(daemon: Daemon, options: argparse.Namespace) -> None:
    turns = collections.defaultdict(list)
    for line in (options.data / "corpora/meetings/reference.rttm").read_text().splitlines():
        _, name, _, start, length, _, _, person, *_ = line.split()
        turns[name].append((float(start), float(start) + float(length), person))
    clips = harness.read_manifest(options.data, "meetings")
    report_diarisation(daemon, "meetings", ((clip.path, turns[clip.path.stem]) for clip in clips))


def measure_conversations(daemon: Daemon, options: argparse.Namespace) -> None:
    """Simulated meetings. The thresholds were set on the corpora's other speakers."""
    readers = list(by_speaker(harness.read_manifest(options.data, "calibration")).values())
    learners = list(by_speaker(harness.read_manifest(options.data, "accented")).values())
    pools = [readers[: len(readers) // 2], learners[1::2]]
    made = (rooms.meeting(seed, pools[seed % 2]) for seed in range(CONVERSATIONS // options.every))
    recordings = ((daemon.write_audio(samples), turns) for samples, turns in made)
    report_diarisation(daemon, "conversations", recordings)


def measure_replies(daemon: Daemon, options: argparse.Namespace) -> None:
    """An enrolled child's short line, and an unknown adult's reply a moment later, in one room."""
    people = by_speaker(harness.read_manifest(options.data, "accented"))
    children = [own for own in people.values() if is_child(own[0])][:ENROLLED]
    adults = shuffled(clip for own in people.values() for clip in own if not is_child(clip))
    lines = []
    for own in children:
        files, used = enrolment(daemon, own)
        daemon.call("replies", "enroll", own[0].speaker, *files)
        lines += own[used:]
    pairs = list(zip(lines, adults, strict=False))[:: options.every]
    files = [daemon.write_audio(rooms.exchange(i, *pair)) for i, pair in enumerate(pairs)]
    split = (speech_records(own) == 2 for own in daemon.hear("replies", files))
    print(f"a child's line and an adult's reply become two records: {percent(split)}")


def measure_loudspeaker(daemon: Daemon, options: argparse.Namespace) -> None:
    """One reader is enrolled, and a like-sounding one is played into the room on three days."""
    readers = by_speaker(harness.read_manifest(options.data, "read-clean"))
    person, played = LIKE_SOUNDING
    daemon.call("loudspeaker", "enroll", person, *enrolment(daemon, readers[person])[0])
    for day, clips in enumerate(np.array_split(np.array(readers[played]), 3)):
        lines = [
            {
                "session": f"day{day}",
                "at": (harness.FIRST_TURN + timedelta(days=day, minutes=minute)).isoformat(),
                "audio": daemon.write_audio(rooms.loudspeaker(harness.read_audio(clip.path))),
            }
            for minute, clip in enumerate(clips[:: options.every])
        ]
        named = map(has_name, daemon.add_turns("loudspeaker", lines))
        print(f"a loudspeaker given the enrolled name on day {day + 1}: {percent(named)}")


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
    single = (speech_records(records) == 1 for group in groups.values() for _, records in group)
    print(f"households, turns that make one speech record: {percent(single)}")


PARTS = {
    "enrolled": measure_enrolled,
    "unnamed": measure_unnamed,
    "children": measure_children,
    "changes": measure_changes,
    "replies": measure_replies,
    "meetings": measure_meetings,
    "conversations": measure_conversations,
    "loudspeaker": measure_loudspeaker,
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
            before = daemon.cpu_seconds()
            PARTS[part](daemon, options)
            print(f"{part}: the daemon took {daemon.cpu_seconds() - before:.1f} s of CPU")


if __name__ == "__main__":
    main()
