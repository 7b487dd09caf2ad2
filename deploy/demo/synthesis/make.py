"""Makes the audio of the demo, the tests and the load tester. Run it with `deploy/run voices`."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import soundfile

from deploy.demo.synthesis import effects, script
from deploy.demo.synthesis.effects import RATE, Samples, at_level, silence
from deploy.demo.synthesis.kokoro import Kokoro
from deploy.demo.synthesis.script import Line

SPEECH_DB, WHISPER_DB, SHOUT_DB, SOUND_DB, ROOM_DB = -24, -34, -14, -33, -66
SOUNDS: dict[str, Callable[[np.random.Generator], Samples]] = {
    "Doorbell": effects.doorbell,
    "Drill": effects.drill,
}
# libsndfile's scale, from 0 to 1. This gives about 26 kbit/s.
COMPRESSION = 0.92


class Studio:
    def __init__(self, cache: Path) -> None:
        self._kokoro = Kokoro(cache)
        self._random = np.random.default_rng(0)

    def record(self, path: Path, lines: Sequence[Line]) -> None:
        """Writes the lines as one conversation, with a pause between them."""
        parts = [part for line in lines for part in (silence(0.8), self._perform(line))]
        self._write(path, np.concatenate(parts[1:]))

    def record_sound(self, path: Path, name: str) -> None:
        level_db = SOUND_DB + self._random.uniform(0, 8)
        self._write(path, at_level(SOUNDS[name](self._random), level_db))

    def _perform(self, line: Line) -> Samples:
        speech = self._speak(line)
        if line.sound == "Drill":
            speech = np.concatenate([silence(1.2), speech, silence(1.2)])
            drill = effects.drill(self._random, len(speech) / RATE)
            return speech + at_level(drill, SPEECH_DB - line.under_db)
        if line.sound == "Doorbell":
            speech = np.concatenate([silence(1.6), speech])
            chime = at_level(effects.doorbell(self._random), SPEECH_DB)
            speech[: len(chime)] += chime
        return speech

    def _speak(self, line: Line) -> Samples:
        voice = script.VOICES[line.speaker]
        if line.delivery == "shouting":
            slow = self._kokoro.say(voice, line.text, effects.SHOUT_DOWN / effects.SHOUT_UP)
            return at_level(effects.shout(slow), SHOUT_DB)
        speech = self._kokoro.say(voice, line.text)
        if line.delivery == "whispering":
            return at_level(effects.whisper(speech, self._random), WHISPER_DB)
        return at_level(speech, SPEECH_DB)

    def _write(self, path: Path, samples: Samples) -> None:
        room = 10 ** (ROOM_DB / 20) * self._random.standard_normal(len(samples))
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(
            path,
            np.clip(samples + room, -1, 1),
            RATE,
            format="OGG",
            subtype="OPUS",
            compression_level=COMPRESSION,
        )
        print(f"{path}: {len(samples) / RATE:.1f} s", flush=True)


def make_fixtures(studio: Studio, folder: Path) -> None:
    lines = {
        f"{speaker.lower()}-{number}": Line(speaker, text)
        for speaker, texts in script.FIXTURE_SENTENCES.items()
        for number, text in enumerate(texts, 1)
    }
    manifest = ["file\tspeaker\ttext\n"]
    for name, line in (lines | script.FIXTURE_SPECIALS).items():
        studio.record(folder / f"{name}.opus", [line])
        manifest.append(f"{name}.opus\t{line.speaker}\t{line.text}\n")
    for sound in SOUNDS:
        for number in range(1, 5):
            studio.record_sound(folder / f"{sound.lower()}-{number}.opus", sound)
            manifest.append(f"{sound.lower()}-{number}.opus\t\t\n")
    (folder / "manifest.tsv").write_text("".join(manifest))


def make_demo(studio: Studio, folder: Path) -> None:
    for speaker, texts in script.DEMO_ENROLMENT.items():
        for number, text in enumerate(texts, 1):
            studio.record(folder / "voices" / speaker / f"{number}.opus", [Line(speaker, text)])
    for sound in SOUNDS:
        for number in range(1, 4):
            studio.record_sound(folder / "sounds" / sound / f"{number}.opus", sound)
    for name, lines in script.DEMO_HISTORY.items():
        studio.record(folder / "history" / f"{name}.opus", lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True, help="keeps what was synthesised")
    parser.add_argument("--only", choices=("fixtures", "demo"), help="make one of the two sets")
    arguments = parser.parse_args()
    if arguments.only != "demo":
        make_fixtures(Studio(arguments.cache), Path("tests/fixtures"))
        for clip in Path("client/cli/load/clips").iterdir():
            clip.write_bytes(Path("tests/fixtures", clip.name).read_bytes())
    if arguments.only != "fixtures":
        make_demo(Studio(arguments.cache), Path("deploy/demo"))


if __name__ == "__main__":
    main()
