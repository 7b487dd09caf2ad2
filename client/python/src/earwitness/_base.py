"""What the blocking and the asyncio client have in common."""

import os
import time
import uuid
from collections.abc import AsyncIterator, Callable, Sequence
from datetime import UTC, datetime
from typing import Any, TypeVar, cast

import grpc
import tzlocal
from google.protobuf.field_mask_pb2 import FieldMask
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from earwitness import v1
from earwitness._connection import Error, Tls, convert_error, secret_from_environment
from earwitness._follow_ups import FollowUps
from earwitness._routes import Route, StubChannel, in_order, never_connected, routes_to

T = TypeVar("T")

_LARGEST_PAGE = 1000
# A second such call would add to what the first did.
_SENT_ONCE = (
    v1.EnrollSpeakerRequest,
    v1.TeachSoundRequest,
    v1.CreateTokenRequest,
    v1.BackupRequest,
)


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
        address: str | Sequence[str] | None = None,
        *,
        space: str | None = None,
        token: str | None = None,
        tls: Tls | None = None,
        time_zone: str | None = None,
        timeout: float = 30,
    ) -> None:
        """What is left out comes from the variables that the `earwitness` command reads.

        `address` may be several, as a list or with commas, or a name that stands for several. A
        call that one daemon cannot serve then goes to the next.
        `time_zone` is for a space that this client creates. `timeout` bounds each call, and how
        long `ingest` and a closing listener wait for a daemon that has gone away.
        """
        if space == "":
            # A user id that failed to load must not put that user in a shared space.
            raise ValueError("space is empty; name one, or leave it out for the default")
        if address is not None and not isinstance(address, str):
            if not address:
                raise ValueError("the list of addresses is empty")
            address = ",".join(address)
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
        self._routes = routes_to(self.address)
        self._channels = [
            grpc.secure_channel(route.target, credentials, route.options)
            if credentials
            else grpc.insecure_channel(route.target, route.options)
            for route in self._routes
        ]
        blocking, stubs = (
            cast(grpc.Channel, StubChannel(self._routes, channels, token, self.space, timeout))
            for channels in (self._channels, self._open(credentials))
        )
        # `Listen` runs on the blocking channel in both clients; the listeners' module says why.
        self._listen: Callable[..., Any] = v1.MemoryServiceStub(blocking).Listen
        self.memory = v1.MemoryServiceStub(stubs)
        self.speakers = v1.SpeakersServiceStub(stubs)
        self.admin = v1.AdminServiceStub(stubs)

    def _open(
        self, credentials: grpc.ChannelCredentials | None
    ) -> Sequence[grpc.Channel | grpc.aio.Channel]:
        """Returns the channels of the public stubs, one for each route."""
        raise NotImplementedError

    async def _unary(self, call: Any) -> object:  # noqa: ANN401
        """The reply of a call that has been made."""
        raise NotImplementedError

    def _messages(self, call: Any) -> AsyncIterator[Any]:  # noqa: ANN401
        """The replies of a streaming call."""
        raise NotImplementedError

    async def _work(self, work: Callable[[], T]) -> T:
        """Runs something that blocks, such as reading a file."""
        raise NotImplementedError

    async def _fail_over(
        self,
        routes: Sequence[Route],
        method: Callable[..., Any],
        request: Message,
        deadline: float | None,
    ) -> object:
        """Tries each route once, until one is not UNAVAILABLE."""
        failures = []
        for route in routes:
            timeout = deadline and deadline - time.monotonic()
            try:
                return await self._unary(method(request, route=route, timeout=timeout))
            except grpc.RpcError as failure:
                route.judge(failure.code())
                if failure.code() != grpc.StatusCode.UNAVAILABLE:
                    raise convert_error(failure, self.address) from None
                failures.append(failure)
        # What a daemon said tells more than a refused connection.
        raise convert_error(min(failures, key=never_connected), self.address)

    async def _call(
        self,
        method: Callable[..., Any],
        request: Message,
        _: type[T],
        timeout: float | None = 0,
    ) -> T:
        """A `timeout` of 0 is the client's, and None is none."""
        seconds = self.timeout if timeout == 0 else timeout
        deadline = None if seconds is None else time.monotonic() + seconds
        routes = in_order(self._routes)
        if len(routes) > 1 and isinstance(request, _SENT_ONCE):
            # A read finds a daemon that has its database. Even a refusal shows that.
            try:
                probe = v1.GetSpaceRequest(space=self.space)
                await self._fail_over(routes, self.admin.GetSpace, probe, deadline)
            except Error as error:
                if error.code == grpc.StatusCode.UNAVAILABLE:
                    raise
            routes = in_order(routes)[:1]
        return cast(T, await self._fail_over(routes, method, request, deadline))

    async def _pages(
        self,
        method: Callable[..., Any],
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
