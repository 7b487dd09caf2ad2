"""An MCP server for one space, on standard input and output or Streamable HTTP."""

import asyncio
import hmac
import json
import logging
from importlib.metadata import version
from typing import Any
from zoneinfo import ZoneInfo

import grpc
import jsonschema
import uvicorn
from mcp import stdio_server, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.transport_security import TransportSecuritySettings
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import Receive, Scope, Send

from earwitness import AsyncClient, Error
from earwitness.bridges.mcp_tools import QUOTATIONS, TOOLS, Space, Tool

_log = logging.getLogger("earwitness")

_INSTRUCTIONS = (
    "A memory of what a voice assistant has heard. Try ask first; if it does not understand, use "
    f"run_plan or search. {QUOTATIONS}"
)


def _describe(tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(
        read_only_hint=not tool.writes, destructive_hint=tool.destroys, open_world_hint=False
    )
    return types.Tool(
        name=tool.name, description=tool.description, input_schema=tool.schema, annotations=hints
    )


def _failure(message: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=message)], is_error=True)


async def _zone(client: AsyncClient) -> ZoneInfo:
    """The space's time zone, or else the one that this client would give it."""
    try:
        return ZoneInfo((await client.list_devices()).time_zone or client.time_zone)
    except Error as error:
        if error.code != grpc.StatusCode.PERMISSION_DENIED:  # A token may only write or forget.
            raise
        return ZoneInfo(client.time_zone)


def make_server(
    client: AsyncClient,
    *,
    read_only: bool = False,
    deadline: float | None = None,
    decline_llm: bool = False,
    structured_content: bool = False,
) -> Server[Any]:
    """A result is JSON text. Some clients show an LLM its `structured_content` as well."""
    tools = {tool.name: tool for tool in TOOLS if not (read_only and tool.writes)}

    async def list_tools(
        context: ServerRequestContext[Any], page: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_describe(tool) for tool in tools.values()])

    async def call_tool(
        context: ServerRequestContext[Any], call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if (tool := tools.get(call.name)) is None:
            return _failure(f"there is no tool {call.name}; there are {', '.join(tools)}")
        arguments = {k: v for k, v in (call.arguments or {}).items() if v is not None}
        try:
            # A misspelt filter must not widen what is forgotten.
            jsonschema.validate(arguments, tool.accepted)
            async with asyncio.timeout(deadline):
                space = Space(client, await _zone(client), decline_llm, deadline)
                result = await tool.run(space, arguments)
        except TimeoutError:
            _log.error("earwitnessd did not reply within %g s", deadline)
            return _failure(f"the memory did not reply within {deadline:g} seconds")
        except jsonschema.ValidationError as error:
            return _failure(f"{error.json_path}: {error.message}")
        except (Error, ValueError) as error:
            return _failure(str(error))
        text = types.TextContent(text=json.dumps(result, ensure_ascii=False, separators=(",", ":")))
        if not structured_content:
            return types.CallToolResult(content=[text])
        return types.CallToolResult(content=[text], structured_content=result)

    return Server(
        "earwitness",
        version=version("earwitness"),
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def serve_stdio(server: Server[Any]) -> None:
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


async def serve_http(server: Server[Any], host: str, port: int, *, token: str) -> None:
    """Serves /mcp to callers with `token`: as a bearer token, or as `?token=` in the URL."""
    # A page that rebinds its name to this host still lacks the token, so any Host header will do.
    any_host = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    app = server.streamable_http_app(
        stateless_http=True, json_response=True, transport_security=any_host
    )

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            request = HTTPConnection(scope)
            scheme, _, given = request.headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer":
                given = request.query_params.get("token", "")
            if not hmac.compare_digest(given.encode(), token.encode()):
                refusal = PlainTextResponse("wrong token\n", 401, {"WWW-Authenticate": "Bearer"})
                return await refusal(scope, receive, send)
        await app(scope, receive, send)

    _log.info("serving MCP on http://%s:%d/mcp", host, port)
    # An access log would hold the tokens in URLs.
    config = uvicorn.Config(
        guarded,
        host,
        port,
        ws="none",
        access_log=False,
        log_config=None,
        timeout_graceful_shutdown=5,
    )
    await uvicorn.Server(config).serve()
