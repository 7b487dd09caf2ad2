"""What a program can use of the Python SDK, and an agent of its MCP tools."""

import dis
import inspect
from collections.abc import Callable, Iterator

import earwitness
from earwitness.bridges import mcp_tools, pipecat


def _arguments(subject: str, function: Callable[..., object]) -> Iterator[str]:
    place = 0
    for name, parameter in inspect.signature(function).parameters.items():
        if name == "self":
            continue
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            yield f"{subject} takes any {parameter.kind.description} argument"
            continue
        if parameter.kind != parameter.POSITIONAL_ONLY:
            yield f"{subject} takes {name}="
        if parameter.kind != parameter.KEYWORD_ONLY:
            place += 1
            yield f"{subject} takes {name} as argument {place}"
        if parameter.default is parameter.empty:
            yield f"{subject} needs {name}"


def _function(subject: str, function: Callable[..., object]) -> Iterator[str]:
    yield subject
    if inspect.iscoroutinefunction(function):
        yield f"{subject} is awaited"
    yield from _arguments(subject, function)


def _class(subject: str, kind: type) -> Iterator[str]:
    yield subject
    # A listener comes from `listen`, and its constructor takes the library's private types.
    if not subject.endswith("Listener"):
        yield from _arguments(subject, inspect.getattr_static(kind, "__init__"))
    names: set[str] = set()
    for base in kind.__mro__[:-1]:
        if not base.__module__.startswith("earwitness"):
            yield f"{subject} derives from {base.__name__}"
            continue
        names |= {*vars(base), *inspect.get_annotations(base)}
        if start := vars(base).get("__init__"):
            names |= {i.argval for i in dis.get_instructions(start) if i.opname == "STORE_ATTR"}
    for name in names:
        member = getattr(kind, name, None)
        if inspect.isroutine(member) and not name.startswith("_"):
            yield from _function(f"{subject}.{name}", member)
        elif not name.startswith("_") or (name.endswith(("enter__", "iter__")) and member):
            yield f"{subject}.{name}"


def python_names() -> Iterator[str]:
    public = {f"earwitness.{name}": getattr(earwitness, name) for name in earwitness.__all__}
    public["earwitness.bridges.pipecat.Memory"] = pipecat.Memory
    for subject, value in public.items():
        if inspect.isclass(value):
            yield from _class(subject, value)
        elif callable(value):
            yield from _function(subject, value)
        else:
            yield subject


def mcp_tool_names() -> Iterator[str]:
    for tool in mcp_tools.TOOLS:
        yield tool.name
        yield from (f"{tool.name} takes {name}" for name in tool.schema["properties"])
        yield from (f"{tool.name} needs {name}" for name in tool.schema["required"])
