"""Compares ways to make Whisper base small and quick, by size, word error rate and CPU.

    deploy/run compile transcribe_bench
    deploy/run python -m tests.eval.whisper_variants [VARIANT...]

Each variant is built once, in build/eval/whisper.
"""

import argparse
import functools
import json
import pickle
from collections.abc import Callable
from pathlib import Path

from models.pack import whisper, whisper_low_bit
from models.pack.linear import float_linear
from models.pack.whisper import Whisper, Window
from models.pack.whisper_low_bit import Calibration, LowBitWhisper
from tests.eval.harness import DATA, ROOT, read_audio, read_manifest
from tests.eval.transcripts import speech_seconds, transcribe, utterances, word_error_rate

BUILT = ROOT / "build/eval/whisper"
CORPORA = ("read-clean", "read-other", "accented")


@functools.cache
def calibrated(data: Path | None) -> tuple[Calibration, dict[str, float]]:
    """From the builder's own audio, or from as many clips of the calibration corpus."""
    saved = BUILT / f"calibration-{'corpus' if data else 'builder'}.pickle"
    if not saved.exists():
        model, speech = Whisper(), whisper_low_bit.calibration_speech()
        if data:
            clips = read_manifest(data, "calibration")
            clips = clips[:: len(clips) // len(speech)]
            speech = [
                read_audio(clip.path)[: len(own)] for clip, own in zip(clips, speech, strict=False)
            ]
        calibration = Calibration.measure(model, speech)
        # The same bits for both, so that only the rounding differs.
        harm = (
            calibrated(None)[1]
            if data
            else whisper_low_bit.measure_harm(model, calibration, speech)
        )
        saved.write_bytes(pickle.dumps((calibration, harm)))
    calibration, harm = pickle.loads(saved.read_bytes())
    return calibration, harm


def plain(folder: Path, window: Window, int8: bool) -> None:
    model = Whisper()
    linear = model.int8() if int8 else float_linear
    model.window = window
    model.save(linear, folder)


def low_bit(
    folder: Path, budget: int = 0, rotate: bool = True, gptq: bool = True, data: Path | None = None
) -> None:
    """With no budget, every matrix has 4 bits."""
    calibration, harm = calibrated(data)
    bits = (
        whisper_low_bit.bits_within(budget, calibration, harm) if budget else dict.fromkeys(harm, 4)
    )
    rounded = whisper_low_bit.round_matrices(calibration, bits, rotate=rotate, gptq=gptq)
    model = LowBitWhisper(calibration, rounded)
    model.save(model.linear, folder)


def variants(data: Path) -> dict[str, Callable[[Path], None]]:
    budget = whisper_low_bit.BUDGET_BYTES
    return {
        "float-30s": lambda folder: plain(folder, Window(margin=whisper.FRAMES), int8=False),
        "float": lambda folder: plain(folder, Window(), int8=False),
        "int8": lambda folder: plain(folder, Window(), int8=True),
        "int8-cut-0.5s": lambda folder: plain(folder, Window(25, 2 * whisper.FRAMES), int8=True),
        "int8-cut-5s": lambda folder: plain(folder, Window(250, 2 * whisper.FRAMES), int8=True),
        "4-bit": lambda folder: low_bit(folder, rotate=False, gptq=False),
        "4-bit-rotated": lambda folder: low_bit(folder, gptq=False),
        "4-bit-gptq": lambda folder: low_bit(folder, rotate=False),
        "4-bit-rotated-gptq": low_bit,
        "36MB": lambda folder: low_bit(folder, budget),
        "36MB-corpus": lambda folder: low_bit(folder, budget, data=data),
        "26.65MB": lambda folder: low_bit(folder, 26_650_000),
    }


def build(name: str, make: Callable[[Path], None]) -> Path:
    """A pack that holds this variant alone."""
    pack = BUILT / name
    if not (pack / "pack.json").exists():
        folder = pack / "second_recognizer"
        folder.mkdir(parents=True, exist_ok=True)
        make(folder)
        # Without the test for no speech, which would hide differences in the words.
        settings = {"prompt_tokens": len(whisper.PROMPT)}
        identity = f"{name}-{folder.stat().st_mtime_ns}"
        model = {"id": identity, "labels": [], "files": {}, "settings": settings}
        manifest = {"format": 1, "name": name, "notice": "", "models": {folder.name: model}}
        (pack / "pack.json").write_text(json.dumps(manifest))
    return pack


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="VARIANT", help=" ".join(variants(Path())))
    parser.add_argument("--data", type=Path, default=DATA, help="holds corpora/")
    parser.add_argument(
        "--every", type=int, nargs=3, default=[9, 2, 3], help=f"use every Nth clip of {CORPORA}"
    )
    arguments = parser.parse_args()
    known = variants(arguments.data)
    sets = [
        utterances(arguments.data, corpus)[::every]
        for corpus, every in zip(CORPORA, arguments.every, strict=True)
    ]
    seconds = sum(map(speech_seconds, sets))
    titles = (f"{corpus} ({len(clips)})" for corpus, clips in zip(CORPORA, sets, strict=True))
    print("variant", "MB", *titles, "CPU ms a second of speech", sep=" | ")
    for name in arguments.names or known:
        pack = build(name, known[name])
        size = sum(file.stat().st_size for file in pack.glob("*/*")) / 1e6
        heard = [transcribe(pack, "second", clips) for clips in sets]
        rates = (
            f"{word_error_rate(clips, [one.text for one in texts]):.1f}"
            for clips, texts in zip(sets, heard, strict=True)
        )
        cpu = sum(one.cpu_seconds for texts in heard for one in texts)
        print(name, f"{size:.2f}", *rates, f"{1000 * cpu / seconds:.0f}", sep=" | ", flush=True)


if __name__ == "__main__":
    main()
