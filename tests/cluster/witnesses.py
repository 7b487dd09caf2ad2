"""Clients that write, stream, forget and read through the faults, and keep a `History`."""

import collections
import itertools
import random
import threading
import time
from collections.abc import Callable, Sequence

import earwitness
import grpc
from earwitness import v1

from tests.cluster.history import History

# Beyond these, the oldest turns are forgotten, which keeps each whole read small.
KEPT_TURNS = 40
TURNS_IN_STREAM = 25
_EXPECTED = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)
_HALF_A_SECOND = bytes(16000)


def read_all(client: earwitness.Client, history: History) -> list[v1.Record]:
    began = time.monotonic()
    records: list[v1.Record] = client.records()
    history.saw((r.text for r in records if r.text), began, client.address, whole=True)
    return records


class Witnesses:
    """The clients of one space. Each prefers another daemon, so that their writes race."""

    def __init__(self, space: str, addresses: Sequence[str], seed: int) -> None:
        self.history = History(space)
        self.errors: collections.Counter[str] = collections.Counter()
        self.unexpected: list[str] = []
        self.streamed = 0
        self._addresses = list(addresses)
        self._random = random.Random(f"{seed} {space}")
        self._numbers = itertools.count()
        self._stopping = threading.Event()
        # The text and the record of each turn that may be forgotten next.
        self._records: collections.deque[tuple[str, str]] = collections.deque()
        with self._client(0) as client:
            client.create_space()
        jobs = [(self._write, 0, 0.6), (self._write, 1, 0.6), (self._stream, 2, 0.5)]
        jobs.append((self._forget, 1, 0.3))
        self._threads = [self._start(job, self._client(first), pause) for job, first, pause in jobs]
        for address in addresses:
            client = earwitness.Client(address, space=space, timeout=20)
            self._threads.append(self._start(self._read, client, 0.7))

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def _client(self, first: int) -> earwitness.Client:
        addresses = self._addresses[first:] + self._addresses[:first]
        return earwitness.Client(addresses, space=self.history.space, timeout=60)

    def _start(
        self, job: Callable[[earwitness.Client], None], client: earwitness.Client, pause: float
    ) -> threading.Thread:
        def run() -> None:
            with client:
                while not self._stopping.wait(self._random.uniform(0, 2 * pause)):
                    try:
                        job(client)
                    except Exception as error:
                        code = getattr(error, "code", None)
                        self.errors[code.name if code else type(error).__name__] += 1
                        # A stream outlives every fault, so none of its errors is expected.
                        if code not in _EXPECTED or job == self._stream:
                            self.unexpected.append(
                                f"{time.strftime('%T')} {job.__name__}: {error!r}"
                            )

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        return thread

    def _new_text(self) -> str:
        text = f"Parcel {next(self._numbers)} is on the shelf."
        self.history.sending(text)
        return text

    def _write(self, client: earwitness.Client) -> None:
        """Half the turns have no id, and rest on the library to be stored once."""
        text = self._new_text()
        turn_id = text if self._random.random() < 0.5 else ""
        for tries_left in reversed(range(20 if turn_id else 1)):
            try:
                (record,) = client.remember(text, id=turn_id, speaker="Ada")
                break
            except earwitness.Error as error:
                if not tries_left or error.code not in _EXPECTED:
                    raise
                time.sleep(0.5)
        self.history.stored(text)
        self._records.append((text, record.id))

    def _stream(self, client: earwitness.Client) -> None:
        texts: list[str] = []

        def on_event(event: v1.ListenResponse) -> None:
            if (record := event.stored.record).text:
                self.history.stored(record.text)
                self._records.append((record.text, record.id))
                self.streamed += 1

        with client.listen(client_transcribes=True, wait_for_daemon=True, on_event=on_event) as mic:
            while len(texts) < TURNS_IN_STREAM and not self._stopping.wait(0.5):
                texts.append(self._new_text())
                mic.write(_HALF_A_SECOND)
                mic.transcript(texts[-1], speaker="Bea")
                if self._random.random() < 0.3:
                    mic.end_turn(timeout=120)
        # A clean end acknowledges all of it, even a record whose own report was lost.
        for text in texts:
            self.history.turns[text].stored = min(self.history.turns[text].stored, time.monotonic())

    def _forget(self, client: earwitness.Client) -> None:
        """Forgets the oldest turns, or the newest, of which a copy may yet be on its way."""
        if not self._records:
            return
        excess = len(self._records) - KEPT_TURNS
        if excess <= 0 and self._random.random() < 0.7:
            return
        take = self._records.popleft if excess > 0 else self._records.pop
        chosen = [take() for _ in range(max(1, excess))]
        target = v1.ForgetTarget(record_ids=[record_id for _, record_id in chosen])
        for text, _ in chosen:
            self.history.forgetting(text)
        while not self._stopping.is_set():
            try:
                preview = client.forget(target)
                if preview.record_count:
                    client.forget(target, preview.confirmation)
            except earwitness.Error as error:
                # ABORTED is what a repeat gets, if the first try did forget them.
                if error.code not in (*_EXPECTED, grpc.StatusCode.ABORTED):
                    raise
                time.sleep(0.5)
            else:
                for text, _ in chosen:
                    self.history.forgotten(text)
                return

    def _read(self, client: earwitness.Client) -> None:
        if self._random.random() < 0.8:
            read_all(client, self.history)
            return
        began = time.monotonic()
        texts = [hit.record.text for hit in client.search("parcel", limit=50).hits]
        self.history.saw(filter(None, texts), began, f"a search of {client.address}", whole=False)
