"""The daemon's credentials, and how its errors look."""

import dataclasses
import os
from pathlib import Path
from typing import Self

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
