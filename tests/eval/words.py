"""Measures word error rates, the gain from a vocabulary, and the slot words of spoken commands."""

import argparse
import collections
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import jiwer
import numpy as np
import soundfile
from whisper_normalizer.english import EnglishTextNormalizer

from tests.eval import harness
from tests.eval.harness import Clip, Daemon, Json, Samples

CORPORA = ("read-clean", "read-other", "accented")
PARTS = (*CORPORA, "vocabulary", "names", "corrections", "orders", "no-speech", "other-language")
NAMES = ("Dad", "Mum", "Nan", "Ben", "Sam", "Tom", "Mia", "Leo", "Kate", "Emma", "Noah", "Priya")
CORRECTIONS = 20
NOISE_DB = -10
ROOM_LEVEL = 0.001

normalize = EnglishTextNormalizer()


def transcribe(daemon: Daemon, space: str, files: Iterable[Path]) -> list[str]:
    return texts_of(daemon.hear(space, files))


def texts_of(heard: Sequence[Sequence[Json]]) -> list[str]:
    return [" ".join(record.get("text", "") for record in records) for records in heard]


def after_idle_time(daemon: Daemon, space: str, heard: Sequence[Sequence[Json]]) -> list[str]:
    daemon.wait_until_idle()
    now = {
        record["id"]: record.get("text", "") for record in daemon.call(space, "records")["records"]
    }
    return [" ".join(now[record["id"]] for record in records) for records in heard]


def is_not_understood(records: Sequence[Json]) -> bool:
    return any(record.get("not_understood") for record in records)


def error_rate(clips: Sequence[Clip], texts: Sequence[str]) -> str:
    rate = jiwer.wer([normalize(clip.text) for clip in clips], [normalize(text) for text in texts])
    return f"{100 * rate:.1f}%"


def words_of(text: str) -> list[str]:
    return str(normalize(text.replace("-", " "))).split()


def measure_corpus(daemon: Daemon, options: argparse.Namespace, corpus: str) -> None:
    clips = harness.read_manifest(options.data, corpus)[:: options.every]
    before = daemon.call(corpus, "status")
    heard = daemon.hear(corpus, (clip.path for clip in clips))
    texts = texts_of(heard)
    audio = sum(soundfile.info(clip.path).duration for clip in clips)
    print(
        f"{corpus}: {error_rate(clips, texts)} word errors in {len(clips)} clips, "
        f"{sum(not text.strip() for text in texts)} with no words; {speed(daemon, before, audio)}"
    )
    print(f"  not understood: {harness.percent(map(is_not_understood, heard))}")
    print(f"  after idle time: {error_rate(clips, after_idle_time(daemon, corpus, heard))}")


def measure_other_language(daemon: Daemon, options: argparse.Namespace) -> None:
    clips = harness.read_manifest(options.data, "emotion-emodb")[:: options.every]
    heard = daemon.hear("german", (clip.path for clip in clips))
    print(f"German marked as not understood: {harness.percent(map(is_not_understood, heard))}")
    texts = after_idle_time(daemon, "german", heard)
    print(f"German given words: {harness.percent(bool(text.strip()) for text in texts)}")


def measure_names(daemon: Daemon, options: argparse.Namespace) -> None:
    """Short names that no one in the meetings says."""
    daemon.call("names", "vocabulary", "add", *NAMES)
    clips = harness.read_manifest(options.data, "meetings")[:: options.every]
    text = " ".join(transcribe(daemon, "names", (clip.path for clip in clips)))
    words = re.findall(r"[\w']+", text)
    print(f"meetings: {sum(word in NAMES for word in words)} false names in {len(words)} words")


def measure_corrections(daemon: Daemon, options: argparse.Namespace) -> None:
    """A reader's last clips, heard in an empty space and in one where the first were corrected."""
    readers = collections.defaultdict(list)
    for clip in harness.read_manifest(options.data, "read-clean"):
        readers[clip.speaker].append(clip)
    later: list[Clip] = []
    before: list[str] = []
    after: list[str] = []
    for reader, clips in list(readers.items())[:: options.every]:
        taught, rest = clips[:CORRECTIONS], clips[CORRECTIONS:]
        heard = daemon.hear(reader, (clip.path for clip in taught))
        for clip, records in zip(taught, heard, strict=True):
            spoken = [record["id"] for record in records if record.get("text")]
            if len(spoken) == 1:
                daemon.call(reader, "records", "correct", spoken[0], "--text", clip.text.lower())
        later += rest
        before += transcribe(daemon, f"{reader}-untaught", (clip.path for clip in rest))
        after += transcribe(daemon, reader, (clip.path for clip in rest))
    print(
        f"{len(later)} later clips: {error_rate(later, before)} word errors before "
        f"{CORRECTIONS} corrections, and {error_rate(later, after)} after"
    )


def speed(daemon: Daemon, before: Json, audio_seconds: float) -> str:
    after = daemon.call("default", "status")
    cpu, models = (
        harness.seconds(after[field]) - harness.seconds(before[field])
        for field in ("cpu_time", "model_cpu_time")
    )
    return (
        f"{audio_seconds / cpu:.0f}x real time, {100 - 100 * models / cpu:.0f}% outside the models"
    )


def measure_no_speech(daemon: Daemon, options: argparse.Namespace) -> None:
    """Any word here is invented."""
    hiss = np.random.default_rng(0).normal(0, ROOM_LEVEL, 300 * harness.RATE)
    room = daemon.write_audio(hiss.astype(np.float32))
    kitchen = (options.data / "corpora/orders/kitchen-noise.opus").resolve()
    for name, file in (("quiet-room", room), ("kitchen", kitchen)):
        before = daemon.call(name, "status")
        reply = daemon.call(name, "ingest", file)
        words = sum(len(record.get("text", "").split()) for record in reply["records"])
        audio = harness.seconds(reply["audio_duration"])
        print(f"{name}: {words} words in {audio:.0f} s; {speed(daemon, before, audio)}")
    clips = harness.read_manifest(options.data, "sounds")[:: options.every]
    texts = transcribe(daemon, "sounds", (clip.path for clip in clips))
    print(f"sounds given words: {harness.percent(bool(text.strip()) for text in texts)}")


def measure_vocabulary(daemon: Daemon, options: argparse.Namespace) -> None:
    """Each reader's space is given the rare words of their chapters: names, mostly."""
    everyday = set(
        re.findall(r"[a-z]+", (options.data / "corpora/locomo/locomo.json").read_text().lower())
    )
    for clip in harness.read_manifest(options.data, "calibration"):
        everyday.update(clip.text.lower().split())
    readers = collections.defaultdict(list)
    for clip in harness.read_manifest(options.data, "read-other")[:: options.every]:
        readers[clip.speaker].append(clip)

    def rare(clip: Clip) -> list[str]:
        return [
            word for word in clip.text.lower().split() if word.isalpha() and word not in everyday
        ]

    clips = [clip for own in readers.values() for clip in own]
    for given in (False, True):
        texts = []
        for reader, own in readers.items():
            space = f"vocabulary-{reader}-{given}"
            if given and (words := sorted({word for clip in own for word in rare(clip)})):
                daemon.call(space, "vocabulary", "add", *words)
            texts += transcribe(daemon, space, (clip.path for clip in own))
        found = harness.percent(
            word in re.findall(r"[a-z]+", text.lower())
            for clip, text in zip(clips, texts, strict=True)
            for word in rare(clip)
        )
        false = sum(
            word not in clip.text.lower()
            for clip, text in zip(clips, texts, strict=True)
            for word in re.findall(r"[a-z]+", text.lower())
            if any(word in rare(other) for other in readers[clip.speaker])
        )
        print(
            f"read-other {'with' if given else 'without'} a vocabulary: "
            f"{error_rate(clips, texts)} word errors, rare words heard {found}, "
            f"and {false} where they were not said"
        )


def add_noise(speech: Samples, noise: Samples, start: int) -> Samples:
    """The speech's level is that of its louder half, so that silence around it does not count."""
    frames = speech[: len(speech) // 512 * 512].reshape(-1, 512)
    powers = np.sort((frames**2).mean(axis=1))
    piece = np.resize(np.roll(noise, -start), len(speech))
    gain = np.sqrt(powers[len(powers) // 2 :].mean() / (piece**2).mean()) * 10 ** (NOISE_DB / 20)
    return np.asarray(speech + gain * piece, dtype=np.float32)


def measure_orders(daemon: Daemon, options: argparse.Namespace) -> None:
    every = [
        clip for clip in harness.read_manifest(options.data, "orders") if clip.label.startswith("{")
    ]
    menu = sorted({value.strip() for clip in every for value in json.loads(clip.label).values()})
    clips = every[:: options.every]
    noise = harness.read_audio(clips[0].path.with_name("kitchen-noise.opus"))
    noisy = [
        daemon.write_audio(add_noise(harness.read_audio(clip.path), noise, i * harness.RATE))
        for i, clip in enumerate(clips)
    ]
    for condition, files in (("clean", [clip.path for clip in clips]), ("kitchen", noisy)):
        for given in (False, True):
            space = f"orders-{condition}-{given}"
            if given:
                daemon.call(space, "vocabulary", "add", *menu)
            found = harness.percent(
                word in words_of(text)
                for clip, text in zip(clips, transcribe(daemon, space, files), strict=True)
                for value in json.loads(clip.label).values()
                for word in words_of(value)
            )
            print(f"orders, {condition}, {'with' if given else 'without'} the menu: {found}")


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    measures = {
        "vocabulary": measure_vocabulary,
        "names": measure_names,
        "corrections": measure_corrections,
        "orders": measure_orders,
        "no-speech": measure_no_speech,
        "other-language": measure_other_language,
    }
    for part in options.parts:
        # A daemon each, so that no part waits for another's second opinions.
        with Daemon(options) as daemon:
            if part in measures:
                measures[part](daemon, options)
            else:
                measure_corpus(daemon, options, part)


if __name__ == "__main__":
    main()
