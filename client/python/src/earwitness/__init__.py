"""A client for Earwitness, the memory daemon for voice assistants."""

from earwitness import v1
from earwitness._audio import pcm, read_audio
from earwitness._client import AsyncClient, Client
from earwitness._connection import Error, Tls
from earwitness._listener import AsyncListener, Listener
from earwitness._plans import parse_plan, plan_schema, plan_tool
from earwitness._questions import is_question

__all__ = [
    "AsyncClient",
    "AsyncListener",
    "Client",
    "Error",
    "Listener",
    "Tls",
    "is_question",
    "parse_plan",
    "pcm",
    "plan_schema",
    "plan_tool",
    "read_audio",
    "v1",
]
