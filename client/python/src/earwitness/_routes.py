"""The ways to reach a client's daemons, and the stubs that take the best of them.

Each address is a route. A name may stand for many daemons, so it is two: gRPC's usual channel,
which keeps to one of them and so finds its caches warm, and one that checks the health of all.
"""

import asyncio
import dataclasses
import json
import re
import time
import urllib.parse
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import grpc

from earwitness._connection import Error, convert_error

_OPTIONS: dict[str, int | str] = {
    # gRPC's own back-off grows to two minutes, which would hide a restarted daemon.
    "grpc.initial_reconnect_backoff_ms": 200,
    "grpc.max_reconnect_backoff_ms": 2000,
    "grpc.keepalive_time_ms": 30_000,
    "grpc.http2.max_pings_without_data": 0,
    "grpc.max_receive_message_length": 64 << 20,
    # A proxy meant for the web should not be sent a household's speech.
    "grpc.enable_http_proxy": 0,
}
# Where there is another daemon to go to, a frozen one is left within 10 s.
_FAILOVER_OPTIONS = {
    # The daemon allows a ping every 5 s.
    "grpc.keepalive_time_ms": 6000,
    "grpc.keepalive_permit_without_calls": 1,
    "grpc.keepalive_timeout_ms": 4000,
    "grpc.http2.ping_timeout_ms": 4000,
    # Despite its name, this is how long a connection may take.
    "grpc.min_reconnect_backoff_ms": 4000,
}
_KEEP_TO_ONE = {"loadBalancingConfig": [{"pick_first": {"shuffleAddressList": True}}]}
_ANY_HEALTHY = {
    "loadBalancingConfig": [{"round_robin": {}}],
    "healthCheckConfig": {"serviceName": ""},
}
_ONE_DAEMON = re.compile(r"unix(-abstract)?:.*|\[.*|[\d.]+(:\d+)?")
_SHUN_SECONDS = 30
# More than any space's name, and little enough for a header.
_SPACE_HEADER_BYTES = 256

# Holds the tasks that wait for a call's status, which the loop would let go of.
_judging: set[asyncio.Task[None]] = set()


@dataclasses.dataclass(eq=False)
class Route:
    target: str
    options: tuple[tuple[str, int | str], ...]
    shunned_until: float = 0

    def judge(self, code: grpc.StatusCode) -> None:
        """Passes this route over for a while, if `code` says that its daemon is away or stuck."""
        if code in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED):
            self.shunned_until = time.monotonic() + _SHUN_SECONDS


def routes_to(text: str) -> list[Route]:
    # gRPC's own lists have commas too.
    whole = text.startswith(("ipv4:", "ipv6:"))
    addresses = [text] if whole else [address.strip() for address in text.split(",")]
    if not all(addresses):
        raise ValueError(f"{text!r} holds an empty address; write HOST:PORT,HOST:PORT")
    routes = []
    for config in _KEEP_TO_ONE, _ANY_HEALTHY:
        for address in addresses:
            several = not _ONE_DAEMON.fullmatch(address)
            options = _OPTIONS | (_FAILOVER_OPTIONS if several or len(addresses) > 1 else {})
            if several:
                options["grpc.service_config"] = json.dumps(config)
            if several or config is _KEEP_TO_ONE:
                routes.append(Route(address, tuple(options.items())))
    return routes


def in_order(routes: Iterable[Route]) -> list[Route]:
    """As they were given, but with those that failed lately last."""
    now = time.monotonic()
    return sorted(routes, key=lambda route: max(now, route.shunned_until))


class Tries:
    """Takes the connections of one stream from route to route. Not thread-safe."""

    def __init__(self, routes: Sequence[Route], address: str) -> None:
        self._routes = routes
        self._address = address
        self._route = routes[0]
        self._untried = len(routes) - 1
        # The connections that were given up, and may yet come back.
        self._abandoned = 0

    def next_route(self) -> Route:
        self._route = in_order(self._routes)[0]
        return self._route

    def answered(self) -> None:
        self._untried = len(self._routes) - 1

    def failed(self, failure: grpc.RpcError) -> Error | None:
        """Returns None if another connection should be tried at once."""
        if failure.code() == grpc.StatusCode.UNAVAILABLE:
            self._route.judge(failure.code())
            self._abandoned = len(self._routes) - 1
            if self._untried:
                self._untried -= 1
                return None
        elif failure.code() == grpc.StatusCode.ABORTED and self._abandoned:
            # A frozen daemon that wakes may open such a connection, and so take the stream.
            self._abandoned -= 1
            return None
        self._untried = len(self._routes) - 1
        return convert_error(failure, self._address)


def never_connected(error: grpc.RpcError) -> bool:
    starts = ("failed to connect to all", "connections to all backends", "errors resolving")
    return (error.details() or "").startswith(starts)


def space_of(request: object) -> str:
    space = getattr(request, "space", "")
    return getattr(space, "name", space)


def _judge_when_done(route: Route, call: Any) -> None:  # noqa: ANN401
    async def judge() -> None:
        route.judge(await call.code())

    def start(_: object) -> None:
        _judging.add(task := asyncio.ensure_future(judge()))
        task.add_done_callback(_judging.discard)

    if isinstance(call, grpc.aio.Call):
        call.add_done_callback(start)
    elif isinstance(call, grpc.Future):
        call.add_done_callback(lambda _: route.judge(call.code()))  # type: ignore[attr-defined]


@dataclasses.dataclass(frozen=True)
class _Method:
    """A stub's method. It tries one route: the caller's, who then judges it, or else the best."""

    _methods: dict[Route, Callable[..., object]]
    _channel: "StubChannel"
    _timeout: float | None

    def __call__(
        self,
        *args: object,
        metadata: Iterable[tuple[str, object]] | None = None,
        route: Route | None = None,
        **kwargs: object,
    ) -> object:
        headers = self._channel.headers(args[0] if args else kwargs.get("request"), metadata)
        kwargs.setdefault("timeout", self._timeout)
        best = route or in_order(self._methods)[0]
        if route or len(self._methods) == 1:
            return self._methods[best](*args, metadata=headers, **kwargs)
        try:
            call = self._methods[best](*args, metadata=headers, **kwargs)
        except grpc.RpcError as error:
            best.judge(error.code())
            raise
        _judge_when_done(best, call)
        return call

    def __getattr__(self, variant: str) -> "_Method":
        methods = {route: getattr(method, variant) for route, method in self._methods.items()}
        return _Method(methods, self._channel, self._timeout)


class StubChannel:
    """Gives a stub's calls a route, the token and the space, and its unary calls a deadline.

    gRPC's call credentials would need TLS, which a Unix socket or loopback lacks.
    """

    def __init__(
        self,
        routes: Sequence[Route],
        channels: Sequence[grpc.Channel | grpc.aio.Channel],
        token: str,
        space: str,
        timeout: float,
    ) -> None:
        self._channels = dict(zip(routes, channels, strict=True))
        self._token = token
        self._space = space
        self._timeout = timeout

    def headers(
        self, request: object, given: Iterable[tuple[str, object]] | None
    ) -> tuple[tuple[str, object], ...]:
        headers = tuple(given or ())
        space = (space_of(request) or self._space).encode(errors="replace")[:_SPACE_HEADER_BYTES]
        own = {"earwitness-space": urllib.parse.quote(space, safe="")}
        if self._token:
            own["authorization"] = f"Bearer {self._token}"
        return headers + tuple(item for item in own.items() if item[0] not in dict(headers))

    def __getattr__(self, arity: str) -> Callable[..., Any]:
        timeout = self._timeout if arity == "unary_unary" else None
        makers = {route: getattr(channel, arity) for route, channel in self._channels.items()}
        return lambda *args, **kwargs: _Method(
            {route: make(*args, **kwargs) for route, make in makers.items()}, self, timeout
        )
