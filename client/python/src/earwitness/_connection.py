"""Where the daemon is, how to reach it, and how its errors look."""

import dataclasses
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Self

import grpc

StrPath = str | os.PathLike[str]

# The daemon is away or busy, or it closed an idle stream. A new connection may succeed.
_PASSING = {
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.DEADLINE_EXCEEDED,
    grpc.StatusCode.RESOURCE_EXHAUSTED,
    grpc.StatusCode.CANCELLED,
}
RETRY_SECONDS = 0.25
# gRPC refuses an oversized message with the code of a busy daemon, and only these words tell it.
_OVERSIZED = "message larger than max"

CHANNEL_OPTIONS = (
    # gRPC's own back-off grows to two minutes, which would hide a restarted daemon.
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 2000),
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.max_receive_message_length", 64 << 20),
    # A proxy meant for the web should not be sent a household's speech.
    ("grpc.enable_http_proxy", 0),
)


class Error(Exception):
    """A call failed. `code` is its gRPC status, and the text says what to do."""

    def __init__(self, code: grpc.StatusCode, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message

    @property
    def retryable(self) -> bool:
        """Whether the same call may succeed later."""
        return self.code in _PASSING and _OVERSIZED not in self.message


def convert_error(error: grpc.RpcError, address: str) -> Error:
    message = error.details() or error.code().name
    if error.code() == grpc.StatusCode.UNAVAILABLE:
        message = f"earwitnessd is not available at {address}; is it running? ({message})"
    elif _OVERSIZED in message:
        message = f"send less in one call, or stream long audio with ingest ({message})"
    return Error(error.code(), message)


@dataclasses.dataclass(frozen=True)
class Tls:
    """PEM files. With no `ca`, gRPC's own list of authorities is trusted."""

    ca: StrPath | None = None
    certificate: StrPath | None = None
    key: StrPath | None = None

    @classmethod
    def from_environment(cls) -> Self | None:
        files = [os.getenv(f"EARWITNESS_CLIENT_TLS_{name}") for name in ("CA", "CERT", "KEY")]
        wanted = os.getenv("EARWITNESS_CLIENT_TLS", "").lower() not in ("", "0", "false")
        return cls(*files) if wanted or any(files) else None

    def credentials(self) -> grpc.ChannelCredentials:
        paths = (self.ca, self.key, self.certificate)
        return grpc.ssl_channel_credentials(*(Path(p).read_bytes() if p else None for p in paths))


def secret_from_environment(name: str) -> str:
    """The variable `name`, or the contents of the file that `name`_FILE names."""
    if secret := os.getenv(name):
        return secret
    path = os.getenv(f"{name}_FILE")
    return Path(path).read_text().strip() if path else ""


@dataclasses.dataclass(frozen=True)
class _Method:
    _method: Callable[..., object]
    _token: str
    _timeout: float | None

    def __call__(
        self, *args: object, metadata: Iterable[tuple[str, object]] | None = None, **kwargs: object
    ) -> object:
        headers = tuple(metadata or ())
        if self._token and all(key != "authorization" for key, _ in headers):
            headers += (("authorization", f"Bearer {self._token}"),)
        kwargs.setdefault("timeout", self._timeout)
        return self._method(*args, metadata=headers, **kwargs)

    def __getattr__(self, variant: str) -> "_Method":
        return _Method(getattr(self._method, variant), self._token, self._timeout)


class StubChannel:
    """Gives a stub's calls the token, and its unary calls a deadline.

    gRPC's call credentials would need TLS, which a Unix socket or loopback lacks.
    """

    def __init__(
        self, channel: grpc.Channel | grpc.aio.Channel, token: str, timeout: float
    ) -> None:
        self._channel = channel
        self._token = token
        self._timeout = timeout

    def __getattr__(self, arity: str) -> Callable[..., Any]:
        timeout = self._timeout if arity == "unary_unary" else None
        make = getattr(self._channel, arity)
        return lambda *args, **kwargs: _Method(make(*args, **kwargs), self._token, timeout)
