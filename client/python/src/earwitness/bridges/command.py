"""The `earwitness-wyoming` and `earwitness-mcp` commands."""

import argparse
import asyncio
import contextlib
import importlib.util
import ipaddress
import logging
import math
import sys
from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit

from earwitness import AsyncClient
from earwitness._connection import secret_from_environment
from earwitness.bridges.agent import DEADLINE_SECONDS

_LOOPBACK = [ipaddress.ip_network("127.0.0.0/8"), ipaddress.ip_network("::1")]
_SHORTEST_TOKEN = 16
# Home Assistant gives a tool ten seconds.
_MCP_DEADLINE_SECONDS = 8


def _address(text: str) -> tuple[str, int]:
    with contextlib.suppress(ValueError):
        parts = urlsplit("//" + text.removeprefix("tcp://"))
        if parts.hostname and parts.port:
            return parts.hostname, parts.port
    raise argparse.ArgumentTypeError(f"{text!r} is not HOST:PORT")


def _network(text: str) -> ipaddress.IPv4Network | ipaddress.IPv6Network:
    try:
        return ipaddress.ip_network(text, strict=False)
    except ValueError:
        message = f"{text!r} is no IP address or network, such as 192.168.1.20 or 10.0.0.0/24"
        raise argparse.ArgumentTypeError(message) from None


def _seconds(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < (seconds := float(text.removesuffix("s"))) < math.inf:
            return seconds
    raise argparse.ArgumentTypeError(f"{text!r} is no number of seconds above zero")


def _space(text: str) -> str:
    if not text:
        raise argparse.ArgumentTypeError("it is empty; name one, or leave it out for the default")
    return text


def _is_loopback(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _parser(extra: str, description: str, deadline: float) -> argparse.ArgumentParser:
    if importlib.util.find_spec(extra) is None:
        sys.exit(f'earwitness-{extra}: in a clone, run: pip install "./client/python[{extra}]"')
    parser = argparse.ArgumentParser(
        prog=f"earwitness-{extra}",
        description=description,
        epilog="The daemon's token and TLS come from the `earwitness` command's variables, such as "
        "EARWITNESS_TOKEN_FILE.",
    )
    parser.add_argument(
        "--server",
        metavar="ADDRESS",
        help="the daemon, or several with commas (default 127.0.0.1:7373)",
    )
    parser.add_argument(
        "--space", type=_space, metavar="NAME", help="the memory to use (default home)"
    )
    parser.add_argument("--timezone", metavar="ZONE", help="for a new space (default: local)")
    parser.add_argument(
        "--deadline",
        type=_seconds,
        default=deadline,
        metavar="SECONDS",
        help="how long to wait for the daemon (default %(default)g)",
    )
    parser.add_argument(
        "--decline-llm", action="store_true", help="keep questions from the daemon's LLM"
    )
    return parser


def _run(flags: argparse.Namespace, serve: Callable[[AsyncClient], Awaitable[None]]) -> None:
    async def main() -> None:
        async with AsyncClient(flags.server, space=flags.space, time_zone=flags.timezone) as client:
            await serve(client)

    # The libraries' own notes could quote what was said.
    logging.basicConfig(format="%(levelname)s %(message)s")
    logging.getLogger("earwitness").setLevel(logging.INFO)
    try:
        asyncio.run(main())
    except KeyboardInterrupt:
        pass
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")


def wyoming() -> None:
    about = "Speech to text and a conversation agent for Home Assistant."
    parser = _parser("wyoming", about, DEADLINE_SECONDS)
    parser.add_argument(
        "--listen",
        type=_address,
        default="127.0.0.1:10373",
        metavar="HOST:PORT",
        help="where to serve (default %(default)s)",
    )
    parser.add_argument(
        "--allow",
        type=_network,
        action="append",
        metavar="NETWORK",
        help="a peer that may connect; may be repeated (default: this machine)",
    )
    parser.add_argument(
        "--recognizer",
        type=_address,
        metavar="HOST:PORT",
        help="a Wyoming recogniser that transcribes in the daemon's place",
    )
    parser.add_argument(
        "--agent",
        type=_address,
        metavar="HOST:PORT",
        help="a Wyoming agent for what is neither a fact nor a question for the memory",
    )
    parser.add_argument("--device", default="assist", help="the records' device (default assist)")
    flags = parser.parse_args()
    if not flags.allow and not _is_loopback(flags.listen[0]):
        parser.error("Wyoming has no passwords; to serve other machines, name them with --allow")

    from earwitness.bridges.wyoming import Bridge

    async def serve(client: AsyncClient) -> None:
        bridge = Bridge(
            client,
            flags.allow or _LOOPBACK,
            flags.device,
            flags.recognizer,
            other_agent=flags.agent,
            deadline=flags.deadline,
            decline_llm=flags.decline_llm,
        )
        await bridge.serve(*flags.listen)

    _run(flags, serve)


def mcp() -> None:
    about = "Offers the memory as MCP tools, on standard input and output or HTTP."
    parser = _parser("mcp", about, _MCP_DEADLINE_SECONDS)
    parser.add_argument(
        "--http",
        type=_address,
        nargs="?",
        const="127.0.0.1:7374",
        metavar="HOST:PORT",
        help="serve Streamable HTTP at /mcp (default %(const)s), to callers with the token in "
        "EARWITNESS_MCP_TOKEN or the file EARWITNESS_MCP_TOKEN_FILE",
    )
    parser.add_argument("--read-only", action="store_true", help="offer no tool that writes")
    parser.add_argument(
        "--structured-content",
        action="store_true",
        help="give each result as structured content too, beside its JSON text",
    )
    flags = parser.parse_args()
    try:
        token = secret_from_environment("EARWITNESS_MCP_TOKEN")
    except OSError as error:
        parser.error(f"EARWITNESS_MCP_TOKEN_FILE: {error}")
    if flags.http and len(token) < _SHORTEST_TOKEN:
        parser.error(
            f"--http needs a token of at least {_SHORTEST_TOKEN} characters in "
            "EARWITNESS_MCP_TOKEN or EARWITNESS_MCP_TOKEN_FILE; `openssl rand -hex 32` makes one"
        )

    from earwitness.bridges.mcp import make_server, serve_http, serve_stdio

    async def serve(client: AsyncClient) -> None:
        server = make_server(
            client,
            read_only=flags.read_only,
            deadline=flags.deadline,
            decline_llm=flags.decline_llm,
            structured_content=flags.structured_content,
        )
        await (serve_http(server, *flags.http, token=token) if flags.http else serve_stdio(server))

    _run(flags, serve)
