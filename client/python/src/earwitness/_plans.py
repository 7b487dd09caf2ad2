"""Lets an LLM write plans: their JSON schema as a tool, and the way back from its arguments."""

from collections.abc import Mapping
from typing import Any, Literal

from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor

from earwitness import v1
from earwitness._comments import comments

Json = dict[str, Any]

TOOL_NAME = "run_plan"
TOOL_DESCRIPTION = (
    "Queries the memory of what was said, by whom, in what tone and amid which sounds. A plan "
    "selects records, projects a value from each, and reduces the values to one answer with "
    "evidence. Counts and orders are exact. Set only the fields that the question needs. To find "
    'when a lesson is: {"select": {"topic": "piano lesson", "claims_only": true}, "project": '
    '{"field": "FIELD_VALUE", "question": "When is the piano lesson?"}, "reduce": '
    '"REDUCTION_LATEST"}. If the reply abstains, say so and do not guess.'
)

_SCALARS = {
    FieldDescriptor.TYPE_STRING: "string",
    FieldDescriptor.TYPE_BOOL: "boolean",
    FieldDescriptor.TYPE_FLOAT: "number",
    FieldDescriptor.TYPE_INT32: "integer",
}
# Plans are recursive through these fields, and many tool APIs take no `$ref`. They are offered
# at the top only.
_RECURSIVE = {"sides", "before", "after"}


def _object(message: Any, nested: bool, described: set[str]) -> Json:  # noqa: ANN401
    properties = {}
    for field in message.fields:
        if nested and field.name in _RECURSIVE:
            continue
        notes = [comments()[field.full_name]]
        schema: Json
        if field.enum_type:
            values = [value.name for value in field.enum_type.values if value.number]
            schema = {"type": "string", "enum": values}
            notes += [f"{v}: {comments()[f'{field.enum_type.full_name}.{v}']}" for v in values]
        elif not field.message_type:
            schema = {"type": _SCALARS[field.type]}
        elif field.message_type.full_name == "google.protobuf.Timestamp":
            schema = {"type": "string"}
            notes.append("RFC 3339 with an offset, as in 2026-03-21T18:30:00+01:00.")
        else:
            schema = _object(field.message_type, nested or field.name in _RECURSIVE, described)
        if field.is_repeated:
            schema = {"type": "array", "items": schema}
        # Once is enough: the schema is sent with every prompt.
        if field.full_name not in described:
            described.add(field.full_name)
            schema["description"] = " ".join(notes)
        properties[field.name] = schema
    return {"type": "object", "properties": properties}


def plan_schema() -> Json:
    """The JSON schema of a plan, with no `$ref`, `anyOf`, `format` or recursion."""
    return _object(v1.Plan.DESCRIPTOR, False, set())


def plan_tool(style: Literal["openai", "anthropic", "gemini"] = "openai") -> Json:
    """A tool definition. `openai` is the Chat Completions shape, which local servers take too."""
    tool = {"name": TOOL_NAME, "description": TOOL_DESCRIPTION}
    match style:
        case "openai":
            return {"type": "function", "function": tool | {"parameters": plan_schema()}}
        case "anthropic":
            return tool | {"input_schema": plan_schema()}
        case "gemini":
            return tool | {"parameters": plan_schema()}
    raise ValueError(f"style is {style!r}; it must be openai, anthropic or gemini")


def parse_plan(arguments: str | Mapping[str, Any]) -> v1.Plan:
    """Reads a tool call's arguments. A `ValueError` says what is wrong, in words for the LLM."""
    try:
        if isinstance(arguments, str):
            return json_format.Parse(arguments, v1.Plan())
        return json_format.ParseDict(dict(arguments), v1.Plan())
    except json_format.ParseError as error:
        raise ValueError(f"not a plan: {error}") from None
