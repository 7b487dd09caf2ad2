"""The daemon's CPU for all four kinds of evidence, against two libraries that only transcribe.

    deploy/run python -m tests.bench.side_by_side

All three hear the same read-clean utterances of 2 to 6 s on one thread. They take turns, a few
clips at a time, so that a change in the machine's load falls on each alike.
"""

import importlib
import os
import shutil
import sys
import time
import zipfile
from collections.abc import Callable, Sequence

import ctranslate2
import faster_whisper
import soundfile
from huggingface_hub import hf_hub_download

from models.pack import clips, moonshine, whisper
from tests.eval import harness
from tests.eval.transcripts import word_error_rate

SCRATCH = harness.ROOT / "build/eval"
CLIPS_A_TURN = 5
# Returns the clips' texts, and the CPU seconds that they took.
Contender = Callable[[Sequence[harness.Clip]], tuple[list[str], float]]


def in_this_process(transcribe: Callable[[harness.Samples], str]) -> Contender:
    """Leaves out reading and decoding the files, which the daemon's figure includes."""

    def hear(batch: Sequence[harness.Clip]) -> tuple[list[str], float]:
        audio = [harness.read_audio(clip.path) for clip in batch]
        start = time.process_time()
        texts = [transcribe(samples) for samples in audio]
        return texts, time.process_time() - start

    return hear


def faster_whisper_base() -> Contender:
    folder = SCRATCH / "faster-whisper-base"
    if not (folder / "tokenizer.json").exists():
        name, revision = whisper.WEIGHTS.repository, whisper.WEIGHTS.revision
        converter = ctranslate2.converters.TransformersConverter(name, revision=revision)
        converter.convert(str(folder), quantization="int8", force=True)
        shutil.copy(hf_hub_download(name, "tokenizer.json", revision=revision), folder)
    model = faster_whisper.WhisperModel(str(folder), "cpu", compute_type="int8", cpu_threads=1)

    def transcribe(samples: harness.Samples) -> str:
        segments, _ = model.transcribe(
            samples, language="en", beam_size=1, temperature=0, without_timestamps=True
        )
        return "".join(segment.text for segment in segments)

    return in_this_process(transcribe)


def moonshine_library() -> Contender:
    folder = SCRATCH / "moonshine-voice"
    with zipfile.ZipFile(clips.MOONSHINE_WHEEL.fetch()) as wheel:
        wheel.extractall(folder)
    sys.path.append(str(folder))
    os.environ["MOONSHINE_ORT_SINGLE_THREAD"] = "1"
    library = importlib.import_module("moonshine_voice")
    options = {"identify_speakers": "false", "return_audio_data": "false"}
    model = library.Transcriber(folder / moonshine.ASSETS, library.ModelArch.TINY, options=options)

    def transcribe(samples: harness.Samples) -> str:
        lines = model.transcribe_without_streaming(samples.tolist()).lines
        return " ".join(line.text for line in lines)

    return in_this_process(transcribe)


def earwitness(daemon: harness.Daemon) -> Contender:
    def hear(batch: Sequence[harness.Clip]) -> tuple[list[str], float]:
        start = daemon.cpu_seconds()
        heard = daemon.hear("bench", [clip.path for clip in batch])
        cpu = daemon.cpu_seconds() - start
        return [" ".join(record.get("text", "") for record in records) for records in heard], cpu

    return hear


def main() -> None:
    options = harness.parser(__doc__).parse_args()
    lengths = {
        clip: soundfile.info(clip.path).duration
        for clip in harness.read_manifest(options.data, "read-clean")
    }
    warm_up, *chosen = [clip for clip, seconds in lengths.items() if 2 <= seconds <= 6]
    chosen = chosen[:: options.every]
    with harness.Daemon(options) as daemon:
        contenders = {
            "Earwitness": earwitness(daemon),
            "faster-whisper": faster_whisper_base(),
            "Moonshine's library": moonshine_library(),
        }
        texts: dict[str, list[str]] = {name: [] for name in contenders}
        cpu = dict.fromkeys(contenders, 0.0)
        for hear in contenders.values():
            hear([warm_up])
        idle = 0.0
        for first in range(0, len(chosen), CLIPS_A_TURN):
            for name, hear in contenders.items():
                heard, seconds = hear(chosen[first : first + CLIPS_A_TURN])
                texts[name] += heard
                cpu[name] += seconds
                if name == "Earwitness":
                    start = daemon.cpu_seconds()
                    daemon.wait_until_idle()
                    idle += daemon.cpu_seconds() - start
    speech = sum(lengths[clip] for clip in chosen)
    print(f"{len(chosen)} clips, {speech:.0f} s of speech")
    print("| | CPU a clip | Times real time | Word errors | Earwitness's CPU against it |")
    for name in contenders:
        print(
            f"| {name} | {1000 * cpu[name] / len(chosen):.0f} ms | {speech / cpu[name]:.1f} "
            f"| {word_error_rate(chosen, texts[name]):.1f}% | {cpu['Earwitness'] / cpu[name]:.3f} |"
        )
    print(f"In idle time, second opinions took another {1000 * idle / len(chosen):.0f} ms a clip")


if __name__ == "__main__":
    main()
