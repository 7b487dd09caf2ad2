"""The blocking and the asyncio client."""

import asyncio
import functools
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Coroutine, Generator, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar, cast

import grpc

from earwitness import v1
from earwitness._admin_calls import AdminCalls
from earwitness._audio import pcm_format
from earwitness._backlog import Backlog
from earwitness._base import Base
from earwitness._calls import Calls
from earwitness._export_calls import ExportCalls
from earwitness._listener import AsyncListener, Listener, OnEvent
from earwitness._record_calls import RecordCalls
from earwitness._routes import Tries
from earwitness._speaker_calls import SpeakerCalls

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
    detect_queries: bool = False,
    metadata: Mapping[str, str] | None = None,
    despite_pause: bool = False,
    buffer_seconds: float = 600,
    wait_for_daemon: bool = False,
    on_event: OnEvent | None = None,
) -> tuple[Backlog, Tries, OnEvent | None]:
    """Opens a live stream, which resumes by itself after a dropped connection.

    It takes 16-bit samples of `sample_rate` and `channels`, or Opus in Ogg or WebM, which it knows
    by the first bytes. With `detect_queries`, questions to the memory are stored as no evidence.
    Up to `buffer_seconds` are kept while the daemon is away. A daemon that was never reached is an
    error, unless `wait_for_daemon`. `on_event` is given each transcript, record and progress.
    """
    start = self._start(session, device, at)
    start.format.CopyFrom(pcm_format(sample_rate, channels))
    start.client_transcribes = client_transcribes
    start.detect_queries = detect_queries
    start.metadata.update(metadata or {})
    start.despite_pause = despite_pause
    backlog = Backlog(start, buffer_seconds, self.timeout, wait_for_daemon)
    return backlog, Tries(self._routes, self.address), on_event


def _opening(
    listener: Callable[[Callable[..., Any], Backlog, Tries, OnEvent | None], T],
    prepare: Callable[Concatenate[Base, P], tuple[Backlog, Tries, OnEvent | None]],
) -> Callable[Concatenate[Base, P], T]:
    @functools.wraps(prepare, assigned=("__doc__",))
    def listen(self: Base, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return listener(self._listen, *prepare(self, *args, **kwargs))

    return listen


def _finish(steps: Coroutine[Any, Any, T]) -> T:
    """`Client`'s primitives block and never suspend, so one step runs a call to its end."""
    try:
        steps.send(None)
    except StopIteration as finished:
        return cast(T, finished.value)
    raise AssertionError("a blocking call suspended")


def _blocking(
    call: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["Client", P], T]:
    @functools.wraps(call)
    def run(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return _finish(call(self, *args, **kwargs))

    return run


def _iterating(
    call: Callable[Concatenate[Any, P], AsyncGenerator[T, None]],
) -> Callable[Concatenate["Client", P], Generator[T, None, None]]:
    @functools.wraps(call)
    def run(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> Generator[T, None, None]:
        items = call(self, *args, **kwargs)
        try:
            while True:
                yield _finish(items.asend(None))
        except StopAsyncIteration:
            return
        finally:
            _finish(items.aclose())

    return run


class _Replies:
    """A blocking call's replies, for `async for`."""

    def __init__(self, call: Any) -> None:  # noqa: ANN401
        self._call = call

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> object:
        if (reply := next(self._call, None)) is None:
            raise StopAsyncIteration
        return reply


class Client(Base):
    """A blocking client of one space. Thread-safe. Its methods raise `Error`.

    `memory`, `speakers` and `admin` are the whole API's stubs, which raise `grpc.RpcError`.
    They send nothing again, but the call after a failure goes to the next daemon.
    """

    memory: v1.MemoryServiceStub
    speakers: v1.SpeakersServiceStub
    admin: v1.AdminServiceStub

    listen = _opening(Listener, _backlog)
    remember = _blocking(Calls.remember)
    add_turns = _blocking(Calls.add_turns)
    ingest = _blocking(Calls.ingest)
    classify_turn = _blocking(Calls.classify_turn)
    ask = _blocking(Calls.ask)
    digest = _blocking(Calls.digest)
    get_context = _blocking(Calls.get_context)
    search = _blocking(Calls.search)

    records = _blocking(RecordCalls.records)
    get_record = _blocking(RecordCalls.get_record)
    get_record_audio = _blocking(RecordCalls.get_record_audio)
    update_record = _blocking(RecordCalls.update_record)
    mark_query = _blocking(RecordCalls.mark_query)
    count_records = _blocking(RecordCalls.count_records)
    watch = _iterating(RecordCalls.watch)
    forget = _blocking(RecordCalls.forget)
    list_sessions = _blocking(RecordCalls.list_sessions)
    get_session = _blocking(RecordCalls.get_session)
    list_devices = _blocking(RecordCalls.list_devices)
    pause_listening = _blocking(RecordCalls.pause_listening)

    enroll = _blocking(SpeakerCalls.enroll)
    enroll_with_quality = _blocking(SpeakerCalls.enroll_with_quality)
    list_speakers = _blocking(SpeakerCalls.list_speakers)
    update_speaker = _blocking(SpeakerCalls.update_speaker)
    name_speaker = _blocking(SpeakerCalls.name_speaker)
    merge_speakers = _blocking(SpeakerCalls.merge_speakers)
    reassign_records = _blocking(SpeakerCalls.reassign_records)
    delete_speaker = _blocking(SpeakerCalls.delete_speaker)
    teach_sound = _blocking(SpeakerCalls.teach_sound)
    teach_sound_with_quality = _blocking(SpeakerCalls.teach_sound_with_quality)
    delete_sound = _blocking(SpeakerCalls.delete_sound)

    status = _blocking(AdminCalls.status)
    create_space = _blocking(AdminCalls.create_space)
    get_space = _blocking(AdminCalls.get_space)
    list_spaces = _blocking(AdminCalls.list_spaces)
    update_space = _blocking(AdminCalls.update_space)
    delete_space = _blocking(AdminCalls.delete_space)
    create_token = _blocking(AdminCalls.create_token)
    list_tokens = _blocking(AdminCalls.list_tokens)
    revoke_token = _blocking(AdminCalls.revoke_token)
    purge = _blocking(AdminCalls.purge)
    backup = _blocking(AdminCalls.backup)

    export = _iterating(ExportCalls.export)
    export_to = _blocking(ExportCalls.export_to)
    restore = _blocking(ExportCalls.restore)

    def close(self) -> None:
        for channel in self._channels:
            channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self, credentials: grpc.ChannelCredentials | None) -> list[grpc.Channel]:
        return self._channels

    async def _unary(self, call: Any) -> object:  # noqa: ANN401
        return call

    def _messages(self, call: Any) -> AsyncIterator[Any]:  # noqa: ANN401
        return _Replies(call)

    async def _work(self, work: Callable[[], T]) -> T:
        return work()


class AsyncClient(Calls, RecordCalls, SpeakerCalls, ExportCalls, AdminCalls):
    """`Client` for asyncio. Make it inside the event loop that uses it."""

    memory: "MemoryServiceAsyncStub"
    speakers: "SpeakersServiceAsyncStub"
    admin: "AdminServiceAsyncStub"

    listen = _opening(AsyncListener, _backlog)

    async def close(self) -> None:
        for channel, aio_channel in zip(self._channels, self._aio_channels, strict=True):
            channel.close()
            await aio_channel.close(None)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _open(self, credentials: grpc.ChannelCredentials | None) -> list[grpc.aio.Channel]:
        self._aio_channels = [
            grpc.aio.secure_channel(route.target, credentials, route.options)
            if credentials
            else grpc.aio.insecure_channel(route.target, route.options)
            for route in self._routes
        ]
        return self._aio_channels

    async def _unary(self, call: Any) -> object:  # noqa: ANN401
        return await call

    def _messages(self, call: Any) -> AsyncIterator[Any]:  # noqa: ANN401
        return cast(AsyncIterator[Any], aiter(call))

    async def _work(self, work: Callable[[], T]) -> T:
        return await asyncio.to_thread(work)
