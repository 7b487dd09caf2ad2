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
PARTS = (*CORPORA, "vocabulary", "orders", "no-speech")
NOISE_DB = -10
ROOM_LEVEL = 0.001

normalize = EnglishTextNormalizer()


def transcribe(daemon: Daemon, space: str, files: Iterable[Path]) -> list[str]:
    heard = daemon.hear(space, files)
    return [" ".join(record.get("text", "") for record in records) for records in heard]


def error_rate(clips: Sequence[Clip], texts: Sequence[str]) -> str:
    rate = jiwer.wer([normalize(clip.text) for clip in clips], [normalize(text) for text in texts])
    return f"{100 * rate:.1f}%"


def words_of(text: str) -> list[str]:
    return str(normalize(text.replace("-", " "))).split()


def measure_corpus(daemon: Daemon, options: argparse.Namespace, corpus: str) -> None:
    clips = harness.read_manifest(options.data, corpus)[:: options.every]
    before = daemon.call(corpus, "status")
    texts = transcribe(daemon, corpus, (clip.path for clip in clips))
    audio = sum(soundfile.info(clip.path).duration for clip in clips)
    print(
        f"{corpus}: {error_rate(clips, texts)} word errors in {len(clips)} clips, "
        f"{sum(not text.strip() for text in texts)} with no words; {speed(daemon, before, audio)}"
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
        print(
            f"read-other {'with' if given else 'without'} a vocabulary: "
            f"{error_rate(clips, texts)} word errors, rare words heard {found}"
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
    with Daemon(options) as daemon:
        for part in options.parts:
            if part == "vocabulary":
                measure_vocabulary(daemon, options)
            elif part == "orders":
                measure_orders(daemon, options)
            elif part == "no-speech":
                measure_no_speech(daemon, options)
            else:
                measure_corpus(daemon, options, part)


if __name__ == "__main__":
    main()
