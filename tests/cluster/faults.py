"""Runs three daemons, on PostgreSQL with a synchronous standby, through seeded faults.

The load tester and clients of the Python SDK use them all the while. The run fails if anything
acknowledged is lost or doubled, or anything forgotten is seen again, on any daemon at any time.
The seed fixes the faults and their lengths, but not the calls that they meet.
"""

import argparse
import collections
import contextlib
import json
import logging
import math
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import earwitness

from tests.cluster.relay import Relay
from tests.cluster.servers import BIN, Daemon, Postgres, create_key
from tests.cluster.witnesses import Witnesses, read_all

DAEMONS = 3
SPACES = ("plain", "acme/user+1@home")
LOAD = "--scenario backend --streams 1 --talk 0.2 --spaces 3 --seed 0 --rate 2 --keep --json"
LOAD += " --mix add=3,list=1,search=1 --duration 1d"
LOAD_ERRORS = {"UNAVAILABLE", "DEADLINE_EXCEEDED"}


class Cluster:
    """Each method in `FAULTS` may strike the daemon numbered `victim`."""

    def __init__(self, folder: Path, stack: contextlib.ExitStack, chance: random.Random) -> None:
        self._chance = chance
        self._primary = stack.enter_context(Postgres())
        self._standby = stack.enter_context(Postgres(self._primary.password))
        # No fault stops the machine, so the disk need not be synced.
        self._primary.create(
            "fsync=off",
            "shared_buffers=16MB",
            "synchronous_standby_names=*",
            "wal_retrieve_retry_interval=200ms",
            "wal_keep_size=64MB",
        )
        self._standby.follow(self._primary)
        key = create_key(folder)
        # What lies between each daemon and the two servers, and between it and its clients.
        self.behind = [
            [Relay(self._primary.port), Relay(self._standby.port)] for _ in range(DAEMONS)
        ]
        self.daemons = []
        for number, relays in enumerate(self.behind):
            store = self._primary.url_at(*(relay.port for relay in relays))
            flags = ("--store", store, "--key-file", str(key), "--workers", "1")
            self.daemons.append(stack.enter_context(Daemon(folder / f"{number}.log", *flags)))
        self.before = [Relay(daemon.port) for daemon in self.daemons]
        self.addresses = [f"127.0.0.1:{relay.port}" for relay in self.before]
        # The daemon that stays frozen through other faults, and for how many more.
        self.sleeper: int | None = None
        self._sleeps_for = 0
        self.settle()

    def _last(self, most: float) -> None:
        time.sleep(self._chance.uniform(0.1, most))

    def settle(self, *, wake: bool = False) -> None:
        self._sleeps_for -= 1
        if self.sleeper is not None and (wake or self._sleeps_for < 0):
            self.daemons[self.sleeper].signal(signal.SIGCONT)
            self.sleeper = None
        for number, daemon in enumerate(self.daemons):
            if number != self.sleeper:
                daemon.wait()

    def kill(self, victim: int) -> None:
        self.daemons[victim].stop()
        self._last(1)
        self.daemons[victim].start()

    def drain(self, victim: int) -> None:
        self.daemons[victim].stop(signal.SIGTERM)
        self.daemons[victim].start()

    def freeze(self, victim: int) -> None:
        """One in three is long enough for clients to give up on it."""
        self.daemons[victim].signal(signal.SIGSTOP)
        time.sleep(self._chance.choice((0.5, 3, 11)))
        self.daemons[victim].signal(signal.SIGCONT)

    def freeze_through_others(self, victim: int) -> None:
        self.settle(wake=True)
        self.daemons[victim].signal(signal.SIGSTOP)
        self.sleeper, self._sleeps_for = victim, self._chance.randint(2, 4)

    def cut_clients(self, victim: int) -> None:
        self.before[victim].cut()

    def cut_database(self, victim: int) -> None:
        for relay in self.behind[victim]:
            relay.cut()

    def _lose_replies(self, relays: list[Relay], mark: bytes) -> None:
        for relay in relays:
            relay.lose_replies_with = mark
        self._last(3)
        for relay in relays:
            relay.lose_replies_with = None

    def lose_commit_replies(self, victim: int) -> None:
        self._lose_replies(self.behind[victim], b"COMMIT")

    def lose_client_replies(self, victim: int) -> None:
        self._lose_replies([self.before[victim]], b"Parcel")

    def partition_database(self, victim: int) -> None:
        """What was held up arrives late, whether or not its sender still waits."""
        for relay in self.behind[victim]:
            relay.flowing.clear()
        self._last(6)
        for relay in self.behind[victim]:
            relay.flowing.set()

    def restart_database(self, victim: int) -> None:
        self._primary.stop(clean=self._chance.random() < 0.5)
        self._last(1)
        self._primary.start()
        self._primary.wait_for_standby()

    def fail_over_database(self, victim: int) -> None:
        """The new primary commits nothing until the old one has become its standby."""
        self._primary.stop()
        self._standby.promote()
        self._primary, self._standby = self._standby, self._primary
        self._standby.follow(self._primary)


FAULTS = {
    Cluster.kill: 3,
    Cluster.drain: 1,
    Cluster.freeze: 2,
    Cluster.freeze_through_others: 1,
    Cluster.cut_clients: 1,
    Cluster.cut_database: 2,
    Cluster.lose_commit_replies: 2,
    Cluster.lose_client_replies: 2,
    Cluster.partition_database: 2,
    Cluster.restart_database: 2,
    Cluster.fail_over_database: 2,
}


def check_load(load: subprocess.Popen[bytes], cluster: Cluster) -> list[str]:
    load.send_signal(signal.SIGINT)
    printed, complaint = load.communicate()
    if not printed:
        return [f"the load tester failed: {complaint.decode()}"]
    report = json.loads(printed)
    errors = report["steps"][0]["errors"]
    wrong = [f"load: {status}: {errors[status]}" for status in errors.keys() - LOAD_ERRORS]
    if b"interrupted" not in complaint or not report["acknowledged_records"]:
        wrong.append(f"load: {complaint.decode()}")
    for space in report["spaces_left"]:
        with earwitness.Client(cluster.addresses, space=space) as client:
            # A turn has an id. A stream's record has its session, and its time there.
            counts = collections.Counter(
                r.external_id or (r.session, r.capture_time.ToNanoseconds(), r.text)
                for r in client.records()
            )
        wrong += [f"load: {key} was doubled" for key, count in counts.items() if count > 1]
    print(
        f"The load tester: {report['acknowledged_records']} records acknowledged,",
        f"{report['missing_records']} missing; errors:",
        {status: some["count"] for status, some in errors.items()},
    )
    return wrong


def check_witnesses(witnesses: Witnesses, cluster: Cluster) -> list[str]:
    history, listings = witnesses.history, []
    for address in cluster.addresses:
        with earwitness.Client(address, space=history.space) as client:
            listings.append(read_all(client, history))
    wrong = [*history.violations.values(), *witnesses.unexpected]
    if any(listing != listings[0] for listing in listings):
        wrong.append(f"{history.space}: the daemons list different records")
    stored = sum(turn.stored < float("inf") for turn in history.turns.values())
    forgotten = sum(turn.forgotten < float("inf") for turn in history.turns.values())
    if not (forgotten and witnesses.streamed):
        wrong.append(f"{history.space}: nothing was streamed or forgotten, so little was checked")
    print(
        f"{history.space}: {stored} turns acknowledged, {witnesses.streamed} of them streamed;",
        f"{forgotten} forgotten; {history.reads} reads judged; errors: {dict(witnesses.errors)}",
    )
    return wrong


def run(folder: Path, options: argparse.Namespace, stack: contextlib.ExitStack) -> list[str]:
    chance = random.Random(options.seed)
    cluster = Cluster(folder, stack, chance)
    command = [f"{BIN}/earwitness", "--server", ",".join(cluster.addresses), "load", *LOAD.split()]
    load = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    stack.callback(load.kill)
    spaces = [Witnesses(space, cluster.addresses, options.seed) for space in SPACES]
    time.sleep(5)

    kinds = [fault for fault in FAULTS if not options.only or fault.__name__ in options.only]
    end = time.monotonic() + 60 * options.minutes
    for number in range(1, options.faults + 1):
        (fault,) = chance.choices(kinds, [FAULTS[kind] for kind in kinds])
        victim = chance.choice([n for n in range(DAEMONS) if n != cluster.sleeper])
        print(f"{time.strftime('%T')} {number}: {fault.__name__}, daemon {victim}", flush=True)
        fault(cluster, victim)
        cluster.settle()
        time.sleep(chance.uniform(0.3, 1.5))
        if time.monotonic() > end or any(space.history.violations for space in spaces):
            break
    cluster.settle(wake=True)

    for space in spaces:
        space.stop()
    wrong = check_load(load, cluster)
    for space in spaces:
        wrong += check_witnesses(space, cluster)
    commits = sum(relay.lost_replies for relays in cluster.behind for relay in relays)
    calls = sum(relay.lost_replies for relay in cluster.before)
    print(f"{number} faults, which lost {commits} replies to commits and {calls} to clients")
    return wrong


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=200, help="how many (default 200)")
    parser.add_argument("--seed", type=int, default=1, help="default 1")
    parser.add_argument("--minutes", type=float, default=math.inf, help="stop after this long")
    names = [fault.__name__ for fault in FAULTS]
    parser.add_argument("--only", nargs="+", choices=names, help="only these kinds of fault")
    options = parser.parse_args()
    if options.faults < 1:
        parser.error("--faults must be at least 1")
    logging.getLogger("earwitness").setLevel(logging.ERROR)
    folder = Path(tempfile.mkdtemp(prefix="earwitness-faults."))
    print(f"The daemons' logs are in {folder}, which a clean run removes")
    with contextlib.ExitStack() as stack:
        wrong = run(folder, options, stack)
    if wrong:
        sys.exit("\n".join([f"Seed {options.seed} failed:", *wrong]))
    shutil.rmtree(folder)
    print(f"Seed {options.seed}: nothing was lost, doubled or seen again")


if __name__ == "__main__":
    main()
