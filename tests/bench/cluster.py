"""Measures a daemon on PostgreSQL beside one on RocksDB, and what each call costs the database.

Run it as `deploy/run bench-cluster`, on an idle machine. Both stores are encrypted and sync each
commit. Calls come from the Python SDK, and go to the two daemons in turn.
"""

import argparse
import concurrent.futures
import contextlib
import itertools
import json
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import earwitness
import soundfile
from earwitness import v1

from tests.cluster.relay import Relay
from tests.cluster.servers import BIN, ROOT, Daemon, Postgres, create_key, sql

RECORDS = 1000
SECOND = bytes(32000)
Call = Callable[[], object]


@dataclass(frozen=True)
class Scale:
    calls: int
    cold_spaces: int
    spaces: int
    idle_seconds: int


FULL = Scale(calls=200, cold_spaces=20, spaces=10_000, idle_seconds=10)
SHORT = Scale(calls=20, cold_spaces=3, spaces=200, idle_seconds=5)


def show(name: str, *cells: str) -> None:
    print(f"{name:<44}" + "".join(f"{cell:>19}" for cell in cells), flush=True)


def client_of(daemon: Daemon, space: str) -> earwitness.Client:
    return earwitness.Client(daemon.address, space=space, timeout=120)


def seed(daemons: list[Daemon], spaces: list[str]) -> None:
    """Fills each space with a copy of one that the load tester made."""
    flags = f"--seed {RECORDS} --streams 0 --duration 0 --keep --json".split()
    command = [f"{BIN}/earwitness", "--server", daemons[0].address, "load", *flags]
    with client_of(
        daemons[0], json.loads(subprocess.check_output(command))["spaces_left"][0]
    ) as one:
        items = list(one.export())
        one.delete_space()
    for daemon, space in itertools.product(daemons, spaces):
        with client_of(daemon, space) as client:
            client.restore(items)


def restart(daemon: Daemon) -> None:
    daemon.stop(signal.SIGTERM)
    daemon.start()
    daemon.wait()


def warm_calls(client: earwitness.Client, stack: contextlib.ExitStack) -> dict[str, Call]:
    plan = earwitness.parse_plan({"select": {"topic": "teapot"}, "reduce": "REDUCTION_COUNT"})
    numbers = itertools.count()
    added: list[str] = []
    mic = stack.enter_context(client.listen(client_transcribes=True))

    def add() -> None:
        number = next(numbers)
        added.append(client.remember(f"Parcel {number} is in the hall.", id=str(number))[0].id)

    def forget() -> None:
        target = v1.ForgetTarget(record_ids=[added.pop()])
        client.forget(target, client.forget(target).confirmation)

    def turn() -> None:
        mic.write(SECOND[:8000])
        mic.transcript(f"Parcel {next(numbers)} is in the shed.")
        mic.end_turn()

    return {
        "List 100 records": lambda: client.records(limit=100),
        "Search": lambda: client.search("the blue teapot"),
        "Ask with a plan": lambda: client.ask(plan),
        "Add a text turn": add,
        "Preview and forget a record": forget,
        "End a stream's turn": turn,
    }


def first_search(daemon: Daemon, spaces: list[str], stack: contextlib.ExitStack) -> Call:
    """Each call searches the next space, over a connection and with models that are warm."""
    client = stack.enter_context(client_of(daemon, "warm"))
    client.search("the blue teapot")
    names = iter(spaces)
    return lambda: client.memory.Search(v1.SearchRequest(space=next(names), text="the blue teapot"))


def compare(name: str, calls: list[Call], count: int) -> None:
    times: list[list[float]] = [[] for _ in calls]
    for _, (call, samples) in itertools.product(range(count), zip(calls, times, strict=True)):
        began = time.perf_counter()
        call()
        samples.append(1000 * (time.perf_counter() - began))
    ranks = [(count * percent + 99) // 100 - 1 for percent in (50, 95)]
    (a50, a95), (b50, b95) = ([sorted(samples)[rank] for rank in ranks] for samples in times)
    show(name, f"{a50:.1f} / {a95:.1f}", f"{b50:.1f} / {b95:.1f}", f"{b95 - a95:+.1f}")


def latencies(daemons: list[Daemon], cold: list[str], scale: Scale) -> None:
    show("MILLISECONDS, p50 / p95", "RocksDB", "PostgreSQL", "more at p95")
    with contextlib.ExitStack() as stack:
        searches = [first_search(daemon, cold, stack) for daemon in daemons]
        compare(f"Search a cold space of {RECORDS:,} records", searches, len(cold))
        clients = [stack.enter_context(client_of(daemon, "warm")) for daemon in daemons]
        calls = [warm_calls(client, stack) for client in clients]
        for name in calls[0]:
            compare(name, [of_one[name] for of_one in calls], scale.calls)


def many_spaces(daemons: list[Daemon], postgres: Postgres, scale: Scale) -> None:
    names = [f"user/{number}" for number in range(scale.spaces)]
    rows: dict[str, list[str]] = {}
    for daemon in daemons:
        with client_of(daemon, "warm") as client, concurrent.futures.ThreadPoolExecutor(4) as pool:
            turns = [v1.Turn(text="The blue teapot is in the hall.")]
            began = time.perf_counter()
            requests = (v1.AddTurnsRequest(space=name, turns=turns) for name in names)
            assert all(
                reply.added_count == 1 for reply in pool.map(client.memory.AddTurns, requests)
            )
            made = time.perf_counter()
        restart(daemon)
        with client_of(daemon, names[-1]) as client:
            assert client.search("teapot").hits
            answered = time.perf_counter()
            assert len(client.list_spaces()) > scale.spaces
            listed = time.perf_counter()
            resident = client.status().resident_bytes
        for name, cell in {
            f"Make {scale.spaces:,} spaces of one turn": f"{made - began:.1f} s",
            "  restart, and answer in one": f"{answered - made:.1f} s",
            "  list them all": f"{listed - answered:.1f} s",
            "  the daemon's memory then": f"{resident / 1e6:.0f} MB",
        }.items():
            rows.setdefault(name, []).append(cell)
    print()
    show("MANY SPACES", "RocksDB", "PostgreSQL")
    for name, cells in rows.items():
        show(name, *cells)
    with contextlib.ExitStack() as stack:
        some = names[:: scale.spaces // scale.calls]
        searches = [first_search(daemon, some, stack) for daemon in daemons]
        compare("  search one that is cold, ms", searches, scale.calls)
    began, cpu = time.perf_counter(), postgres.cpu_seconds()
    time.sleep(scale.idle_seconds)
    share = (postgres.cpu_seconds() - cpu) / (time.perf_counter() - began)
    show("  the database's CPU, with no client", "", f"{1000 * share:.1f} ms/s")


class Meter:
    """What the database spends, less what an idle daemon costs it in the same time."""

    def __init__(self, postgres: Postgres, relay: Relay) -> None:
        self._postgres = postgres
        self._relay = relay
        self._idle = [0.0, 0.0, 0.0]

    def _log_position(self) -> int:
        return int(sql(self._postgres.url, "select pg_current_wal_insert_lsn() - '0/0'"))

    def _counters(self) -> list[float]:
        return [1000 * self._postgres.cpu_seconds(), *(b / 1000 for b in self._relay.bytes)]

    @contextlib.contextmanager
    def measuring(self, name: str, count: float, *, idle: bool = False) -> Iterator[None]:
        position = self._log_position()
        time.sleep(0.1)  # That query's process ends.
        began, before = time.perf_counter(), self._counters()
        yield
        seconds = time.perf_counter() - began
        spent = zip(self._counters(), before, self._idle, strict=True)
        each = [(now - then - rate * seconds) / count for now, then, rate in spent]
        if idle:
            self._idle = each
        logged = (self._log_position() - position) / 1000 / count
        show(name, *(f"{figure:.2f}" for figure in (*each, logged)))


def costs(daemon: Daemon, meter: Meter, cold: list[str], scale: Scale) -> None:
    show("THE DATABASE'S COST FOR EACH", "CPU, ms", "kB in", "kB out", "kB of log")
    with contextlib.ExitStack() as stack:
        search = first_search(daemon, cold, stack)
        with meter.measuring("Second of an idle daemon", scale.idle_seconds, idle=True):
            time.sleep(scale.idle_seconds)
        with meter.measuring(f"Cold space of {RECORDS:,} records", len(cold)):
            for _ in cold:
                search()
        client = stack.enter_context(client_of(daemon, "costs"))
        for name, call in warm_calls(client, stack).items():
            call()  # Its statements are prepared.
            with meter.measuring(name, scale.calls):
                for _ in range(scale.calls):
                    call()

    with client_of(daemon, "costs") as client:
        # Three seconds of speech in every nine.
        clips = sorted((ROOT / "tests/fixtures").glob("[ab]*-?.opus"))
        speech = [soundfile.read(clip, dtype="int16")[0].tobytes() for clip in clips]
        audio = b"".join(one + bytes(2 * len(one)) for one in speech)
        minutes = len(audio) / len(SECOND) / 60
        with meter.measuring("Minute of a stream, a third speech", minutes), client.listen() as mic:
            mic.write(audio)
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(client_of(daemon, space)) for space in cold]
        mics = [stack.enter_context(client.listen()) for client in clients * (20 // len(cold))]
        for mic in mics:
            mic.write(SECOND)
            mic.end_turn()
        with meter.measuring("Minute that a stream is open", len(mics) * scale.idle_seconds / 60):
            time.sleep(scale.idle_seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", action="store_true", help="small and quick, to try it")
    parser.add_argument("--costs", action="store_true", help="only the database's costs")
    options = parser.parse_args()
    scale = SHORT if options.short else FULL
    cold = [f"cold/{number}" for number in range(scale.cold_spaces)]
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        postgres = stack.enter_context(Postgres())
        postgres.create()
        relay = Relay(postgres.port)
        common = ["--key-file", str(create_key(folder)), "--max-spaces", "100000"]
        common += ["--max-calls-per-second", "100000"]
        stores = [("--data-dir", str(folder / "data")), ("--store", postgres.url)]
        daemons = [
            stack.enter_context(Daemon(folder / "log", *store, *common))
            for store in stores[options.costs :]
        ]
        for daemon in daemons:
            daemon.wait()
        seed(daemons, ["warm", "costs", *cold])
        sql(postgres.url, "vacuum analyze")

        # The relay counts bytes, but would add to the times.
        daemons[-1].stop(signal.SIGTERM)
        with Daemon(folder / "log", "--store", postgres.url_at(relay.port), *common) as relayed:
            relayed.wait()
            costs(relayed, Meter(postgres, relay), cold, scale)
        if not options.costs:
            print()
            for daemon in daemons:
                restart(daemon)
            latencies(daemons, cold, scale)
            many_spaces(daemons, postgres, scale)


if __name__ == "__main__":
    main()
