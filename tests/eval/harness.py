"""What the evaluations share: a private daemon, its command line, and the corpora's manifests.

An evaluation runs as `deploy/run python -m tests.eval.NAME`, after `deploy/run build` and
`deploy/run test-models`.
"""

import argparse
import csv
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Self

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "build/eval-data"
RATE = 16000
START_SECONDS = 120
FIRST_TURN = datetime(2025, 1, 1, tzinfo=UTC)

Json = dict[str, Any]
Samples = NDArray[np.float32]


@dataclass(frozen=True)
class Clip:
    """One line of a corpus's manifest."""

    path: Path
    speaker: str
    session: str
    label: str
    text: str


def parser(description: str | None) -> argparse.ArgumentParser:
    """Returns a parser with the options that every evaluation has."""
    result = argparse.ArgumentParser(description=description)
    result.add_argument("--data", type=Path, default=DATA, help="holds corpora/")
    result.add_argument("--bin", type=Path, default=ROOT / "build/bin", help="holds the programs")
    result.add_argument("--models", type=Path, default=ROOT / "build/test-models", help="the pack")
    result.add_argument("--profile", choices=("hub", "server"), default="hub")
    result.add_argument("--every", type=int, default=1, help="use only every Nth clip")
    return result


def read_manifest(data: Path, corpus: str) -> list[Clip]:
    folder = (data / "corpora" / corpus).resolve()
    with open(folder / "manifest.tsv", newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [
        Clip(folder / row["file"], row["speaker"], row["session"], row["label"], row["text"])
        for row in rows
    ]


def household_names(data: Path) -> list[str]:
    folders = (data / "households").iterdir()
    return sorted(folder.name for folder in folders if (folder / "script.json").exists())


def read_audio(path: Path) -> Samples:
    """Returns the file as 16 kHz mono."""
    samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    return np.asarray(soxr.resample(samples.mean(axis=1), rate, RATE), dtype=np.float32)


def seconds(duration: str) -> float:
    """Reads a Duration as JSON spells it, such as `1.5s`."""
    return float(duration.removesuffix("s"))


def percent(flags: Iterable[bool]) -> str:
    values = list(flags)
    return f"{100 * sum(values) / max(len(values), 1):.1f}% ({sum(values)} of {len(values)})"


class Daemon:
    """A daemon with an empty store, on a private socket, for the length of a `with` block."""

    def __init__(self, options: argparse.Namespace, *flags: str) -> None:
        self._options = options
        self._flags = flags
        self._folder = tempfile.TemporaryDirectory(prefix="earwitness-eval-")
        self._files = 0
        self.scratch = Path(self._folder.name)
        self.data = self.scratch / "data"
        self._process: subprocess.Popen[bytes] | None = None
        self._address = f"unix:{self.scratch}/socket"
        self._client = [str(options.bin / "earwitness"), "--server", self._address]

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._folder.cleanup()

    def start(self) -> None:
        """Starts it, or starts it again on the same store."""
        self.stop()
        log = self.scratch / "daemon.log"
        command = [self._options.bin / "earwitnessd", "--data-dir", self.data]
        command += ["--listen", self._address, "--models-dir", self._options.models]
        command += ["--profile", self._options.profile, *self._flags]
        with open(log, "w") as file:
            self._process = subprocess.Popen(command, stdout=file, stderr=file)
        deadline = time.monotonic() + START_SECONDS
        status = [*self._client, "status", "--wait", "1s"]
        while subprocess.run(status, capture_output=True).returncode:
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise SystemExit(f"the daemon did not start:\n{log.read_text()}")

    def stop(self) -> None:
        if self._process:
            self._process.terminate()
            self._process.wait()

    def command(self, space: str, zone: str = "UTC") -> list[str]:
        """The start of an `earwitness` command line."""
        return [*self._client, "--space", space, "--timezone", zone]

    def call(self, space: str, *words: str | os.PathLike[str], zone: str = "UTC") -> Json:
        """Runs one `earwitness` command, and returns its reply."""
        command = [*self.command(space, zone), "--json", *words]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"earwitness {words[0]} failed: {done.stderr.strip()}")
        reply: Json = json.loads(done.stdout or "{}")
        return reply

    def cpu_seconds(self) -> float:
        return seconds(self.call("default", "status")["cpu_time"])

    def wait_until_idle(self) -> None:
        """Returns once no utterance waits for a second opinion."""
        while self.call("default", "status").get("waiting_second_opinions"):
            time.sleep(2)

    def write_audio(self, samples: Samples) -> Path:
        """Returns a WAV file that lasts as long as the daemon."""
        self._files += 1
        path = self.scratch / f"{self._files}.wav"
        soundfile.write(path, samples / max(1.0, float(np.abs(samples).max())), RATE)
        return path

    def add_turns(self, space: str, lines: Sequence[Mapping[str, object]]) -> list[list[Json]]:
        """Imports turns, and returns the records of each, oldest first.

        Unless a line says otherwise, each turn is a session of its own, an hour after the last.
        """
        turns = []
        for line in lines:
            self._files += 1
            at = FIRST_TURN + timedelta(hours=self._files)
            name = f"turn{self._files}"
            turns.append({"id": name, "session": name, "at": at.isoformat(), **line})
        path = self.scratch / "turns.jsonl"
        path.write_text("".join(json.dumps(turn, default=str) + "\n" for turn in turns))
        self.call(space, "import", path)
        records: dict[object, list[Json]] = {}
        for record in self.call(space, "records")["records"]:
            records.setdefault(record.get("external_id"), []).append(record)
        return [records.get(turn["id"], []) for turn in turns]

    def hear(self, space: str, files: Iterable[Path]) -> list[list[Json]]:
        """Imports each file as a turn, and returns the records of each."""
        return self.add_turns(space, [{"audio": file} for file in files])
