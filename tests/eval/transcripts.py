"""Runs one recogniser over recordings with no daemon around it, and scores the transcripts.

Needs `deploy/run compile transcribe_bench`.
"""

import hashlib
import json
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jiwer
import numpy as np
import soundfile
from whisper_normalizer.english import EnglishTextNormalizer

from tests.eval.harness import ROOT, Clip, read_audio, read_manifest

PROGRAM = ROOT / "build/tests/bin/transcribe_bench"
RESULTS = ROOT / "build/eval/transcripts"
normalise = EnglishTextNormalizer()


@dataclass(frozen=True)
class Heard:
    cpu_seconds: float
    confidence: float
    text: str


def utterances(data: Path, corpus: str) -> list[Clip]:
    """The clips that the daemon would give a recogniser whole."""
    return [clip for clip in read_manifest(data, corpus) if speech_seconds([clip]) <= 20]


def speech_seconds(clips: Sequence[Clip]) -> float:
    return float(sum(soundfile.info(clip.path).duration for clip in clips))


def transcribe(
    pack: Path, which: str, clips: Sequence[Clip], phrases: Sequence[str] = ()
) -> list[Heard]:
    """`which` is "first" or "second". Results are kept in build/eval: remove it to start afresh."""
    role = "second_recognizer" if which == "second" else "recognizer"
    model = json.loads((pack / "pack.json").read_text())["models"][role]
    saved = RESULTS / hashlib.sha256(repr((model, phrases)).encode()).hexdigest()
    known = json.loads(saved.read_text()) if saved.exists() else {}
    if new := [clip for clip in clips if str(clip.path) not in known]:
        audio = b"".join(
            np.uint32(len(samples)).tobytes() + samples.tobytes()
            for samples in (read_audio(clip.path) for clip in new)
        )
        lines = subprocess.check_output([PROGRAM, pack, which, *phrases], input=audio).decode()
        for clip, line in zip(new, lines.splitlines(), strict=True):
            known[str(clip.path)] = line.split("\t")
        RESULTS.mkdir(parents=True, exist_ok=True)
        saved.write_text(json.dumps(known))
    rows = (known[str(clip.path)] for clip in clips)
    return [Heard(float(cpu), float(confidence), text) for cpu, confidence, text in rows]


def word_error_rate(clips: Sequence[Clip], texts: Sequence[str]) -> float:
    """In percent, after Whisper's English normaliser."""
    said = [normalise(clip.text) for clip in clips]
    return float(100 * jiwer.wer(said, [normalise(text) for text in texts]))
