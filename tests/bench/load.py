"""Measures the daemon against its speed, memory and disk targets, with `earwitness load`.

Run it as `deploy/run python -m tests.bench.load ROW...`, on an idle machine, after `deploy/run
build` and `deploy/run test-models`. Rows given together share one seeded store.
"""

import argparse
import contextlib
import json
import statistics
import subprocess
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tests.eval import harness
from tests.eval.harness import ROOT, Json

MB = 1e6


@dataclass(frozen=True)
class Scale:
    seconds: int
    records: int
    streams: int
    soak_seconds: int
    idle_seconds: int
    spaces: int


FULL = Scale(
    seconds=30, records=100_000, streams=50, soak_seconds=1200, idle_seconds=120, spaces=1000
)
SHORT = Scale(seconds=8, records=1000, streams=4, soak_seconds=12, idle_seconds=3, spaces=30)


class Daemon(harness.Daemon):
    def status(self) -> Json:
        return self.call("default", "status")

    def purge(self) -> None:
        self.call("default", "purge")

    def load(self, flags: str, *more: object) -> Json:
        """Returns the report's last step, with the report's own fields beside it."""
        report = self.call("default", "load", *flags.split(), *map(str, more))
        step: Json = report["steps"][-1] if report["steps"] else {}
        return report | step

    def seed(self, records: int, spaces: int = 1) -> list[str]:
        flags = f"--seed {records} --spaces {spaces} --streams 0 --duration 0 --keep"
        names: list[str] = self.load(flags)["spaces_left"]
        return names

    def encrypt(self) -> None:
        self.stop()
        key = self.scratch / "key"
        subprocess.run([self._options.bin / "earwitnessd", "--create-key", key], check=True)
        self._flags += ("--key-file", str(key))
        self.start()

    def first_answer_seconds(self, space: str) -> float:
        """From the start of a new process."""
        self.stop()
        began = time.monotonic()
        self.start()
        self.call(space, "ask", "Where is the blue teapot?")
        return time.monotonic() - began

    def files(self) -> dict[Path, tuple[int, int]]:
        stats = {path: path.stat() for path in self.data.rglob("*")}
        return {path: (stat.st_size, stat.st_mtime_ns) for path, stat in stats.items()}


def show(measure: str, value: str, target: str = "") -> None:
    print(f"{measure:<58} {value:<34} {target}".rstrip(), flush=True)


def latency(step: Json, name: str) -> str:
    if name not in step["latency"]:
        return "no samples"
    times = step["latency"][name]
    errors = sum(some["count"] for some in step["errors"].values())
    text = f"p50 {times['p50_ms']:.1f}, p95 {times['p95_ms']:.1f} ms"
    return text + (f", {errors} errors" if errors else "")


def show_cpu(step: Json, call: str) -> None:
    """For a run with no streams, where the calls are all that the daemon did."""
    if call in step["latency"]:
        each = 1000 * step["daemon_cpu_seconds"] / step["latency"][call]["count"]
        show("  the daemon's CPU for each", f"{each:.1f} ms")


def show_second_opinions(step: Json) -> None:
    asked, shed = step["second_opinions"], step["shed_second_opinions"]
    if asked or shed:
        show("  second opinions", f"{asked} and {shed} shed, of {step['utterances']}")


class Bench:
    def __init__(self, options: argparse.Namespace, stack: contextlib.ExitStack) -> None:
        self._options = options
        self._stack = stack
        self._scale = SHORT if options.short else FULL
        self._audio = ["--audio", options.audio] if options.audio else []
        self._run = f"--duration {self._scale.seconds}"
        self._seeded: tuple[Daemon, str] | None = None

    def _daemon(self, *flags: str) -> Daemon:
        workers = ("--workers", str(self._options.workers)) if self._options.workers else ()
        return Daemon(self._options, *workers, *flags)

    def _full_store(self) -> tuple[Daemon, str]:
        """A freshly started daemon, and its one large space."""
        if not self._seeded:
            daemon = self._stack.enter_context(self._daemon())
            self._seeded = daemon, daemon.seed(self._scale.records)[0]
            daemon.purge()
        self._seeded[0].start()
        return self._seeded

    def speech(self) -> None:
        """Speech heard per core, and the time outside the models."""
        with self._daemon() as daemon:
            step = daemon.load(f"{self._run} --flat-out --streams 2 --rate 0", *self._audio)
        show("Speech per core", f"{step['speech_seconds_per_cpu_second']:.1f}x", "26x")
        show("  with the pauses between", f"{step['audio_seconds_per_cpu_second']:.1f}x")
        rate = f"{step['audio_seconds_per_second']:.1f}x, {step['workers']} workers"
        show("  audio in all", rate)
        show("Time outside the models", f"{100 * (1 - step['model_cpu_share']):.1f}%", "15%")
        show_second_opinions(step)

    def quiet(self) -> None:
        """A quiet room per core."""
        with self._daemon() as daemon:
            step = daemon.load(f"{self._run} --flat-out --streams 2 --rate 0 --talk 0")
        show("A quiet room per core", f"{step['audio_seconds_per_cpu_second']:.0f}x", "100x")

    def _live(self, more: str) -> Json:
        with self._daemon() as daemon:
            flags = f"{self._run} --streams {self._scale.streams} --spaces 4 --rate 0 {more}"
            return daemon.load(flags, *self._audio)

    def streams(self) -> None:
        """Live streams that talk a third of the time."""
        step = self._live("")
        name = f"{step['streams']} live streams"
        show(f"{name}, from the detected end", latency(step, "detected_end_to_record"), "p95 1 s")
        show("  from the end of speech", latency(step, "speech_end_to_record"))
        cores = step["daemon_cpu_seconds"] / step["elapsed_seconds"]
        show("  the daemon's cores", f"{cores:.2f}", "; ".join(step["failures"]) or "held")
        show_second_opinions(step)

    def ramp(self) -> None:
        """The most live streams that hold p95 under a second."""
        report = self._live(f"--ramp --max-streams {self._scale.streams * 4}")
        show("Most live streams", str(report["most_streams"]), "50")

    def search(self) -> None:
        """Search in one large space, with and without reranking."""
        daemon, space = self._full_store()
        for call, rate, target in (("search", 10, "p95 25 ms"), ("rerank", 2, "")):
            flags = f"{self._run} --streams 0 --rate {rate} --mix {call} --query-space {space}"
            name = f"{call} at {self._scale.records:,} records"
            step = daemon.load(flags)
            show(name, latency(step, call), target)
            show_cpu(step, call)

    def ask(self) -> None:
        """Questions in one large space, alone and while ingest is saturated."""
        daemon, space = self._full_store()
        for call, rate, target in (("ask", 2, "p50 700, p95 1500 ms"), ("plan", 10, "p95 25 ms")):
            calls = f"{self._run} --mix {call} --query-space {space}"
            flags = f"{calls} --rate {rate}"
            alone = daemon.load(f"{flags} --streams 0")
            show(f"{call} at {self._scale.records:,} records", latency(alone, call), target)
            show_cpu(alone, call)
            if call == "ask":
                slowly = daemon.load(f"{calls} --rate 1 --streams 0")
                show("  one a second", latency(slowly, call))
            busy = daemon.load(f"{flags} --streams 4 --flat-out", *self._audio)
            show("  while ingest is saturated", latency(busy, call), "at most double")

    def _resident(self, seconds: int) -> list[int]:
        daemon, space = self._full_store()
        flags = f"--duration {seconds} --streams 4 --rate 1 --query-space {space}"
        samples: list[int] = daemon.load(flags, *self._audio)["resident_bytes"]
        name = f"Resident with {self._scale.records:,} records, at most"
        show(name, f"{max(samples) / MB:.0f} MB", "567 MB")
        return samples

    def memory(self) -> None:
        """Resident memory with one large space, four streams and a question a second."""
        self._resident(self._scale.seconds)

    def soak(self) -> None:
        """The same for twenty minutes."""
        samples = self._resident(self._scale.soak_seconds)
        size = len(samples) // 4
        quarters = (statistics.median(samples[i * size : (i + 1) * size]) for i in range(4))
        show("  each quarter's median", ", ".join(f"{q / MB:.0f}" for q in quarters), "flat")

    def disk(self) -> None:
        """Disk for each record, and writes with no client."""
        daemon, _ = self._full_store()
        daemon.purge()
        size = int(daemon.status()["disk_bytes"])
        show("Disk a record", f"{size / self._scale.records / 1000:.2f} kB", "2.5 kB")
        time.sleep(1)
        before = daemon.files()
        time.sleep(self._scale.idle_seconds)
        changed = {path for path, _ in before.items() ^ daemon.files().items()}
        show(
            f"Files written in {self._scale.idle_seconds} s with no client", str(len(changed)), "0"
        )

    def start(self) -> None:
        """From starting the daemon to its first answer."""
        daemon, space = self._full_store()
        seconds = daemon.first_answer_seconds(space)
        show(f"First answer at {self._scale.records:,} records", f"{seconds:.2f} s", "3 s")

    def _grown(self, name: str, daemon: Daemon, spaces: list[str]) -> None:
        show(f"{name}: first answer", f"{daemon.first_answer_seconds(spaces[0]):.2f} s")
        targets = [word for space in spaces for word in ("--query-space", space)]
        flags = f"{self._run} --streams 0 --rate 3 --mix search,plan,ask"
        step = daemon.load(flags, *targets)
        for call in ("search", "plan", "ask"):
            show(f"  {call}", latency(step, call))
        sizes = f"{step['peak_resident_bytes'] / MB:.0f} MB, {step['disk_bytes'] / MB:.0f} MB"
        show("  memory, disk", sizes)

    def records(self) -> None:
        """Ten times the records, plain and then encrypted."""
        many = 10 * self._scale.records
        with self._daemon() as daemon:
            (small,), (large,) = daemon.seed(100), daemon.seed(many)
            for kind in ("plain", "encrypted"):
                if kind == "encrypted":
                    daemon.encrypt()
                self._grown(f"{many:,} records, {kind}", daemon, [large])
                daemon.start()
                flags = "--streams 0 --rate 10 --mix search --query-space"
                before = daemon.load(f"--duration 2 {flags} {small}")["resident_bytes"][-1]
                daemon.call(large, "search", "teapot")
                step = daemon.load(f"{self._run} {flags} {large}")
                show("  search alone", latency(step, "search"), "p95 50 ms")
                show_cpu(step, "search")
                each = (step["resident_bytes"][-1] - before) / many
                show("  resident for each record", f"{each:.0f} B", "250 B")

    def writes(self) -> None:
        """A one-line import into one large space, alone and behind two askers."""
        daemon, space = self._full_store()
        done = threading.Event()

        def ask_on() -> None:
            while not done.is_set():
                daemon.call(space, "ask", "Where is the blue teapot?")

        def import_lines(name: str) -> None:
            line, times = daemon.scratch / "line.jsonl", []
            for number in range(20):
                line.write_text(json.dumps({"text": f"{name}: the meter reads {number}."}))
                began = time.monotonic()
                daemon.call(space, "import", line)
                times.append(1000 * (time.monotonic() - began))
                time.sleep(0.2)
            show(name, f"p50 {statistics.median(times):.0f}, most {max(times):.0f} ms")

        daemon.call(space, "ask", "Where is the blue teapot?")
        import_lines("A one-line import")
        with ThreadPoolExecutor() as pool:
            askers = [pool.submit(ask_on) for _ in range(2)]
            try:
                import_lines("  behind two askers")
            finally:
                done.set()
        for asker in askers:
            asker.result()

    def spaces(self) -> None:
        """Growth to ten times the spaces, of 100 records each."""
        for count in (self._scale.spaces // 10, self._scale.spaces):
            with self._daemon("--max-spaces", str(2 * self._scale.spaces)) as daemon:
                self._grown(f"{count:,} spaces", daemon, daemon.seed(100, count))

    def backend(self) -> None:
        """Short streams with supplied transcripts, over more spaces than fit in memory."""
        spaces = self._scale.spaces // 5
        with self._daemon("--index-memory-mb", str(spaces // 5)) as daemon:
            flags = f"{self._run} --scenario backend --spaces {spaces} --seed 500 --rate 4"
            step = daemon.load(f"{flags} --streams {self._scale.streams // 2}", *self._audio)
        show(f"Backend: {step['streams']} streams, {spaces} spaces", f"{step['space_loads']} loads")
        for name in step["latency"]:
            show(f"  {name}", latency(step, name))

    def overload(self) -> None:
        """Far more than the daemon can take: it must refuse or hold back, and lose nothing."""
        with self._daemon() as daemon:
            flags = f"--duration {self._scale.seconds // 3} --streams {self._scale.streams * 3}"
            step = daemon.load(f"{flags} --talk 1 --rate {self._scale.streams * 10}", *self._audio)
        errors = {status: some["count"] for status, some in step["errors"].items()}
        show("Overload: errors", json.dumps(errors), "RESOURCE_EXHAUSTED alone")
        lost = f"{step['missing_records']} of {step['acknowledged_records']}"
        show("  acknowledged records lost", lost, "0")


ROWS: dict[str, Callable[[Bench], None]] = {
    name: row for name, row in vars(Bench).items() if not name.startswith("_")
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="rows:\n" + "\n".join(f"  {name:<9} {row.__doc__}" for name, row in ROWS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("rows", nargs="+", choices=list(ROWS), metavar="ROW")
    parser.add_argument("--short", action="store_true", help="small and quick, to try the commands")
    parser.add_argument("--audio", type=Path, help="a folder of speech (default: the bundled)")
    parser.add_argument("--workers", type=int, help="the daemon's --workers")
    parser.add_argument("--profile", choices=("hub", "server"), default="hub")
    parser.add_argument("--bin", type=Path, default=ROOT / "build/bin", help="holds the programs")
    parser.add_argument("--models", type=Path, default=ROOT / "build/test-models", help="the pack")
    options = parser.parse_args()
    show("MEASURE", "FIGURE", "TARGET")
    with contextlib.ExitStack() as stack:
        bench = Bench(options, stack)
        for name in options.rows:
            ROWS[name](bench)


if __name__ == "__main__":
    main()
