"""Live `Listen` streams that outlive their connections.

Threads carry the asyncio kind too: when a write races the end of a call, grpc.aio replaces the
call's status with INTERNAL, and the status is what tells a refusal from a dropped connection.
"""

import asyncio
import contextlib
import functools
import logging
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, Self

import grpc

from earwitness import v1
from earwitness._backlog import Backlog
from earwitness._connection import RETRY_SECONDS, Error
from earwitness._routes import Tries

OnEvent = Callable[[v1.ListenResponse], object]

# `write` checks for room between pieces of this size, at most an eighth of a second, so that one
# long write cannot overflow the smallest buffer.
_PIECE_BYTES = 2000


class _Stream:
    """Runs the connections, and offers what needs no waiting."""

    def __init__(
        self, listen: Callable[..., Any], backlog: Backlog, tries: Tries, on_event: OnEvent | None
    ) -> None:
        self._listen = listen
        self._tries = tries
        self._on_event = on_event
        self._call: Any = None
        # Guards what follows.
        self._changed = threading.Condition()
        self._backlog = backlog
        self._connection = 0
        self._wakers: list[Callable[[], object]] = []
        self._thread = threading.Thread(target=self._run, name="earwitness-listen", daemon=True)
        self._thread.start()

    @property
    def position(self) -> float:
        """Seconds from the stream's start to the end of what was written."""
        return self._backlog.position

    @property
    def away(self) -> bool:
        """Whether the daemon is out of reach, so that audio is being kept for later."""
        return self._backlog.away

    @property
    def dropped_seconds(self) -> float:
        """The audio that a full buffer has dropped unsent."""
        return self._backlog.dropped_seconds

    def write_nowait(self, samples: bytes) -> None:
        """As `write`, but a full buffer always drops its oldest audio."""
        with self._changing():
            self._backlog.add_audio(samples)

    def write_packet(self, packet: bytes) -> None:
        """In place of `write`: queues one bare Opus packet, as RTP carries it. It never waits."""
        with self._changing():
            self._backlog.add_packet(packet)

    def skip(self, seconds: float) -> None:
        """Lets time pass in which the microphone was off."""
        with self._changing():
            self._backlog.skip(seconds)

    def transcript(
        self,
        text: str,
        *,
        speaker: str = "",
        start: float | None = None,
        end: float | None = None,
        query: bool = False,
    ) -> None:
        """With `client_transcribes`: the words of a stretch, by default the one since the last."""
        with self._changing():
            self._backlog.add_transcript(text, speaker, start, end, query)

    def playback(self, playing: bool, role: v1.Role.ValueType = v1.ROLE_ASSISTANT) -> None:
        """Declares that a loudspeaker starts or stops, so that no person is credited with it."""
        with self._changing():
            self._backlog.add_playback(playing, role)

    def abort(self) -> None:
        """Drops the connection, and with it whatever is not stored yet."""
        with self._changing():
            self._backlog.closing = self._backlog.ended = True
        if self._call:
            self._call.cancel()

    @contextlib.contextmanager
    def _changing(self) -> Iterator[None]:
        """Guards a change, and wakes those who wait for one."""
        with self._changed:
            yield
            self._changed.notify_all()
            while self._wakers:
                self._wakers.pop()()

    def _requests(self, opening: list[v1.ListenRequest], mine: int) -> Iterator[v1.ListenRequest]:
        yield from opening
        while True:
            with self._changing():
                self._changed.wait_for(lambda: self._connection != mine or self._backlog.has_news())
                request = self._backlog.next_request() if self._connection == mine else None
            if request is None:
                return
            yield request

    def _run(self) -> None:
        while True:
            with self._changing():
                self._changed.wait_for(self._backlog.has_news)
                if not self._backlog.needs_connection():
                    self._backlog.ended = True
                    return
                requests = self._requests(self._backlog.open_connection(), self._connection)
            error, elsewhere = None, False
            try:
                self._call = self._listen(requests, route=self._tries.next_route())
                for response in self._call:
                    self._tries.answered()
                    self._report(response)
            except grpc.RpcError as failure:
                error = self._tries.failed(failure)
                elsewhere = error is None
            except ValueError:
                error = Error(grpc.StatusCode.FAILED_PRECONDITION, "the client is closed")
            with self._changing():
                self._connection += 1
                if elsewhere:
                    self._backlog.rewind()
                else:
                    self._backlog.close_connection(error)
            if error and not self._backlog.ended:
                time.sleep(RETRY_SECONDS)

    def _report(self, response: v1.ListenResponse) -> None:
        with self._changing():
            fresh = self._backlog.take(response)
        if fresh and self._on_event:
            try:
                self._on_event(response)
            except Exception:
                logging.getLogger("earwitness").exception("on_event raised; the stream goes on")

    def _settled(self, mark: str) -> bool:
        return self._backlog.ended or self._backlog.acknowledgements[mark] is not None

    def _record_ids(self, mark: str) -> list[str]:
        if (acknowledgement := self._backlog.acknowledgements[mark]) is not None:
            return list(acknowledgement.record_ids)
        raise self._backlog.error or Error(
            grpc.StatusCode.DEADLINE_EXCEEDED, "the turn is not stored yet; it stays queued"
        )


class Listener(_Stream):
    """Made by `Client.listen`. Thread-safe; `on_event` runs on the listener's own thread."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def write(self, samples: bytes) -> None:
        """Queues samples, Ogg or WebM, cut anywhere. It waits only for a daemon that is behind."""
        for at in range(0, len(samples), _PIECE_BYTES):
            with self._changing():
                self._changed.wait_for(self._backlog.has_room)
                self._backlog.add_audio(samples[at : at + _PIECE_BYTES])

    def end_turn(self, *, query: bool = False, timeout: float = 30) -> list[str]:
        """Ends the utterance, and returns the ids of the turn's records once they are searchable.

        A `query` is a question to the memory, and so no evidence for later answers.
        """
        with self._changed:
            with self._changing():
                mark = self._backlog.add_mark(query)
            try:
                self._changed.wait_for(lambda: self._settled(mark), timeout)
                return self._record_ids(mark)
            finally:
                del self._backlog.acknowledgements[mark]

    def close(self) -> None:
        """Waits until all is stored. Raises `Error` if the stream failed or patience ran out."""
        with self._changing():
            self._backlog.finish()
        self._thread.join()
        if self._backlog.error:
            raise self._backlog.error


class AsyncListener(_Stream):
    """Made by `AsyncClient.listen`. It has `Listener`'s methods; `on_event` runs on the loop."""

    def __init__(
        self, listen: Callable[..., Any], backlog: Backlog, tries: Tries, on_event: OnEvent | None
    ) -> None:
        self._loop = asyncio.get_running_loop()
        on_loop = on_event and (lambda event: self._loop.call_soon_threadsafe(on_event, event))
        super().__init__(listen, backlog, tries, on_loop)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def write(self, samples: bytes) -> None:
        for at in range(0, len(samples), _PIECE_BYTES):
            await self._wait_for(self._backlog.has_room)
            self.write_nowait(samples[at : at + _PIECE_BYTES])

    async def end_turn(self, *, query: bool = False, timeout: float = 30) -> list[str]:
        with self._changing():
            mark = self._backlog.add_mark(query)
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(timeout):
                    await self._wait_for(lambda: self._settled(mark))
            return self._record_ids(mark)
        finally:
            with self._changed:
                del self._backlog.acknowledgements[mark]

    async def close(self) -> None:
        with self._changing():
            self._backlog.finish()
        await self._wait_for(lambda: self._backlog.ended)
        await asyncio.sleep(0)  # The last calls of `on_event` are queued by now.
        if self._backlog.error:
            raise self._backlog.error

    async def _wait_for(self, ready: Callable[[], bool]) -> None:
        changed = asyncio.Event()
        wake = functools.partial(self._loop.call_soon_threadsafe, changed.set)
        try:
            while True:
                with self._changed:
                    if ready():
                        return
                    changed.clear()
                    self._wakers.append(wake)
                await changed.wait()
        finally:
            with self._changed, contextlib.suppress(ValueError):
                self._wakers.remove(wake)
