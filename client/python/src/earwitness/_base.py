"""What the blocking and the asyncio client have in common."""

import os
import uuid
from collections.abc import AsyncIterator, Callable
from datetime import UTC, datetime
from typing import Any, TypeVar, cast

import grpc
import tzlocal
from google.protobuf.field_mask_pb2 import FieldMask
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from earwitness import v1
from earwitness._connection import (
    CHANNEL_OPTIONS,
    StubChannel,
    Tls,
    convert_error,
    secret_from_environment,
)
from earwitness._follow_ups import FollowUps

T = TypeVar("T")

_LARGEST_PAGE = 1000


def timestamp(moment: datetime | None) -> Timestamp | None:
    """A naive `moment` is in this machine's time zone, as elsewhere in Python."""
    if moment is None:
        return None
    stamp = Timestamp()
    stamp.FromDatetime(moment.astimezone(UTC))
    return stamp


def time_range(since: datetime | None, until: datetime | None) -> v1.TimeRange | None:
    if since is None and until is None:
        return None
    return v1.TimeRange(start_time=timestamp(since), end_time=timestamp(until))


def changes(**fields: object) -> tuple[dict[str, Any], FieldMask]:
    """The fields that are not None, and the mask that names them."""
    given = {name: value for name, value in fields.items() if value is not None}
    if not given:
        raise ValueError(f"nothing to change; give any of {', '.join(fields)}")
    return given, FieldMask(paths=given)


class Base:
    """Settings, and the primitives that differ between the clients."""

    memory: Any
    speakers: Any
    admin: Any

    def __init__(
        self,
        address: str | None = None,
        *,
        space: str | None = None,
        token: str | None = None,
        tls: Tls | None = None,
        time_zone: str | None = None,
        timeout: float = 30,
    ) -> None:
        """What is left out comes from the variables that the `earwitness` command reads.

        `time_zone` is for a space that this client creates. `timeout` bounds each call, and how
        long `ingest` and a closing listener wait for a daemon that has gone away.
        """
        if space == "":
            # A user id that failed to load must not put that user in a shared space.
            raise ValueError("space is empty; name one, or leave it out for the default")
        self.address = address or os.getenv("EARWITNESS_SERVER") or "127.0.0.1:7373"
        self.space = space or os.getenv("EARWITNESS_SPACE") or "home"
        self.time_zone = (
            time_zone or os.getenv("EARWITNESS_TIMEZONE") or tzlocal.get_localzone_name() or "UTC"
        )
        self.timeout = timeout
        self._follow_ups = FollowUps()
        token = secret_from_environment("EARWITNESS_TOKEN") if token is None else token
        tls = tls or Tls.from_environment()
        credentials = tls.credentials() if tls else None
        self._channel = (
            grpc.secure_channel(self.address, credentials, CHANNEL_OPTIONS)
            if credentials
            else grpc.insecure_channel(self.address, CHANNEL_OPTIONS)
        )
        # `Listen` runs on the blocking channel in both clients; the listeners' module says why.
        blocking = cast(grpc.Channel, StubChannel(self._channel, token, timeout))
        self._streams = v1.MemoryServiceStub(blocking)
        stubs = cast(grpc.Channel, StubChannel(self._open(credentials), token, timeout))
        self.memory = v1.MemoryServiceStub(stubs)
        self.speakers = v1.SpeakersServiceStub(stubs)
        self.admin = v1.AdminServiceStub(stubs)

    def _open(self, credentials: grpc.ChannelCredentials | None) -> grpc.Channel | grpc.aio.Channel:
        """Returns the channel of the public stubs."""
        raise NotImplementedError

    async def _unary(self, method: Callable[[Message], Any], request: Message) -> object:
        raise NotImplementedError

    def _messages(self, call: Any) -> AsyncIterator[Any]:  # noqa: ANN401
        """The replies of a streaming call."""
        raise NotImplementedError

    async def _work(self, work: Callable[[], T]) -> T:
        """Runs something that blocks, such as reading a file."""
        raise NotImplementedError

    async def _call(self, method: Callable[[Message], Any], request: Message, _: type[T]) -> T:
        try:
            return cast(T, await self._unary(method, request))
        except grpc.RpcError as error:
            raise convert_error(error, self.address) from None

    async def _pages(
        self,
        method: Callable[[Message], Any],
        request: Any,  # noqa: ANN401
        field: str,
        limit: int | None = None,
    ) -> list[Any]:
        """The items in `field` of every page, or the first `limit`."""
        if limit is not None and limit < 1:
            raise ValueError(f"limit is {limit}; it must be at least 1")
        request.page_size = min(limit or _LARGEST_PAGE, _LARGEST_PAGE)
        items: list[Any] = []
        while True:
            page: Any = await self._call(method, request, Message)
            items += getattr(page, field)
            if not page.next_page_token or (limit and len(items) >= limit):
                return items[:limit]
            request.page_token = page.next_page_token

    def _start(self, session: str, device: str, at: datetime | None) -> v1.ListenStart:
        return v1.ListenStart(
            space=self.space,
            time_zone=self.time_zone,
            stream_id=uuid.uuid4().hex,
            session=session,
            device=device,
            start_time=timestamp(at),
        )
