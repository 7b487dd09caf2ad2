"""The blocking and the asyncio client."""

import asyncio
import functools
from collections.abc import Callable, Coroutine
from datetime import datetime
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar, cast

import grpc
from google.protobuf.message import Message

from earwitness import v1
from earwitness._audio import pcm_format
from earwitness._backlog import Backlog
from earwitness._base import Base
from earwitness._calls import Calls
from earwitness._connection import (
    CHANNEL_OPTIONS,
)
from earwitness._listener import AsyncListener, Listener, OnEvent

if TYPE_CHECKING:
    from earwitness.v1.admin_pb2_grpc import AdminServiceAsyncStub
    from earwitness.v1.memory_pb2_grpc import MemoryServiceAsyncStub
    from earwitness.v1.speakers_pb2_grpc import SpeakersServiceAsyncStub

P = ParamSpec("P")
T = TypeVar("T")


def _backlog(
    self: Base,
    sample_rate: int = 16000,
    channels: int = 1,
    *,
    session: str = "",
    device: str = "",
    at: datetime | None = None,
    client_transcribes: bool = False,
    buffer_seconds: float = 600,
    wait_for_daemon: bool = False,
    on_event: OnEvent | None = None,
) -> tuple[Backlog, str, OnEvent | None]:
    """Opens a live stream of 16-bit samples, which resumes by itself after a dropped connection.

    Up to `buffer_seconds` are kept while the daemon is away. A daemon that was never reached is an
    error, unless `wait_for_daemon`. `on_event` is given each transcript, record and progress.
    """
    start = self._start(session, device, at)
    start.format.CopyFrom(pcm_format(sample_rate, channels))
    start.client_transcribes = client_transcribes
    return Backlog(start, buffer_seconds, self.timeout, wait_for_daemon), self.address, on_event


def _opening(
    listener: Callable[[v1.MemoryServiceStub, Backlog, str, OnEvent | None], T],
    prepare: Callable[Concatenate[Base, P], tuple[Backlog, str, OnEvent | None]],
) -> Callable[Concatenate[Base, P], T]:
    @functools.wraps(prepare, assigned=("__doc__",))
    def listen(self: Base, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return listener(self._streams, *prepare(self, *args, **kwargs))

    return listen


def _blocking(
    call: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["Client", P], T]:
    """`Client`'s primitives block and never suspend, so one step runs a call to its end."""

    @functools.wraps(call)
    def run(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        try:
            call(self, *args, **kwargs).send(None)
        except StopIteration as finished:
            return cast(T, finished.value)
        raise AssertionError("a blocking call suspended")

    return run


class Client(Base):
    """A blocking client of one space. Thread-safe. Its methods raise `Error`.

    `memory`, `speakers` and `admin` are the whole API's stubs, which raise `grpc.RpcError`.
    """

    memory: v1.MemoryServiceStub
    speakers: v1.SpeakersServiceStub
    admin: v1.AdminServiceStub

    listen = _opening(Listener, _backlog)
    status = _blocking(Calls.status)
    ask = _blocking(Calls.ask)
    search = _blocking(Calls.search)
    remember = _blocking(Calls.remember)
    add_turns = _blocking(Calls.add_turns)
    ingest = _blocking(Calls.ingest)
    records = _blocking(Calls.records)
    mark_query = _blocking(Calls.mark_query)
    forget = _blocking(Calls.forget)
    enroll = _blocking(Calls.enroll)
    list_speakers = _blocking(Calls.list_speakers)
    name_speaker = _blocking(Calls.name_speaker)

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self, credentials: grpc.ChannelCredentials | None) -> grpc.Channel:
        return self._channel

    async def _unary(self, method: Callable[[Message], Any], request: Message) -> object:
        return method(request)

    async def _work(self, work: Callable[[], T]) -> T:
        return work()


class AsyncClient(Calls):
    """`Client` for asyncio. Make it inside the event loop that uses it."""

    memory: "MemoryServiceAsyncStub"
    speakers: "SpeakersServiceAsyncStub"
    admin: "AdminServiceAsyncStub"

    listen = _opening(AsyncListener, _backlog)

    async def close(self) -> None:
        self._channel.close()
        await self._aio_channel.close(None)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _open(self, credentials: grpc.ChannelCredentials | None) -> grpc.aio.Channel:
        self._aio_channel = (
            grpc.aio.secure_channel(self.address, credentials, CHANNEL_OPTIONS)
            if credentials
            else grpc.aio.insecure_channel(self.address, CHANNEL_OPTIONS)
        )
        return self._aio_channel

    async def _unary(self, method: Callable[[Message], Any], request: Message) -> object:
        return await method(request)

    async def _work(self, work: Callable[[], T]) -> T:
        return await asyncio.to_thread(work)
