"""The tools of the MCP bridge. Their schemas have no `$ref` or `anyOf`, which some clients lack."""

import dataclasses
from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from earwitness import AsyncClient, is_question, parse_plan, plan_schema, v1
from earwitness._base import timestamp
from earwitness._plans import TOOL_DESCRIPTION, TOOL_NAME, Json


@dataclasses.dataclass(frozen=True)
class Tool:
    name: str
    description: str
    properties: Json
    run: Callable[[AsyncClient, Json], Awaitable[Json]]
    required: tuple[str, ...] = ()
    writes: bool = False
    destroys: bool = False

    @property
    def schema(self) -> Json:
        return {"type": "object", "properties": self.properties, "required": list(self.required)}


def _text(description: str) -> Json:
    return {"type": "string", "description": description}


def _filled(**fields: object) -> Json:
    """Leaves out what is empty, since every token costs."""
    return {name: value for name, value in fields.items() if value}


def _record(client: AsyncClient, record: v1.Record) -> Json:
    role = v1.Role.Name(record.role).removeprefix("ROLE_").lower()
    return _filled(
        id=record.id,
        time=record.capture_time.ToDatetime(ZoneInfo(client.time_zone)).isoformat("T", "seconds"),
        role=record.role > v1.ROLE_PERSON and role,
        speaker=record.speaker.name,
        unnamed_voice=not record.speaker.name and record.speaker.id,
        text=record.text,
        delivery=[label.label for label in record.delivery],
        sounds=[label.label for label in record.sounds],
    )


def _answer(client: AsyncClient, reply: v1.AskResponse) -> Json:
    reason = v1.Abstention.Reason.Name(reply.abstention.reason).removeprefix("REASON_").lower()
    return _filled(
        answer=reply.text,
        values=[value.text for value in reply.values],
        abstained=reply.HasField("abstention") and reason,
        incomplete=reply.incomplete,
        evidence=[_record(client, evidence.record) for evidence in reply.evidence],
    )


def _span(client: AsyncClient, arguments: Json) -> v1.TimeRange | None:
    def read(name: str) -> datetime | None:
        if not arguments.get(name):
            return None
        moment = datetime.fromisoformat(arguments[name])
        return moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(client.time_zone))

    since, until = timestamp(read("since")), timestamp(read("until"))
    return v1.TimeRange(start_time=since, end_time=until) if since or until else None


async def _ask(client: AsyncClient, arguments: Json) -> Json:
    reply = await client.ask(arguments["question"], asker=arguments.get("asker", ""))
    return _answer(client, reply)


async def _run_plan(client: AsyncClient, arguments: Json) -> Json:
    asker = arguments.pop("asker", "")
    return _answer(client, await client.ask(parse_plan(arguments), asker=asker))


async def _search(client: AsyncClient, arguments: Json) -> Json:
    speaker = arguments.get("speaker")
    wanted = v1.RecordFilter(
        speakers=[speaker] if speaker else [], captured=_span(client, arguments)
    )
    limit = int(arguments.get("limit", 10))
    reply = await client.search(arguments["query"], filter=wanted, limit=limit, rerank=True)
    return {"records": [_record(client, hit.record) for hit in reply.hits]}


async def _remember(client: AsyncClient, arguments: Json) -> Json:
    text, speaker = arguments["text"], arguments.get("speaker", "")
    if is_question(text):
        raise ValueError("text is a question; store a statement, or call ask")
    records = await client.remember(text, speaker=speaker, device="mcp")
    return {"stored": [_record(client, record) for record in records]}


async def _list_speakers(client: AsyncClient, arguments: Json) -> Json:
    speakers = await client.list_speakers()
    return {"speakers": [_filled(id=s.id, name=s.name, records=s.record_count) for s in speakers]}


async def _name_speaker(client: AsyncClient, arguments: Json) -> Json:
    speaker = await client.name_speaker(arguments["speaker"], arguments["name"])
    return {"id": speaker.id, "name": speaker.name, "records": speaker.record_count}


async def _forget(client: AsyncClient, arguments: Json) -> Json:
    target = v1.ForgetTarget(
        record_ids=arguments.get("record_ids"),
        topic=arguments.get("topic", ""),
        speaker=arguments.get("speaker", ""),
        captured=_span(client, arguments),
    )
    reply = await client.forget(target, arguments.get("confirmation", ""))
    result: dict[str, Any] = {"forgotten": reply.forgotten, "record_count": reply.record_count}
    records = [_record(client, record) for record in reply.records]
    return result | _filled(records=records, confirmation=reply.confirmation)


_ASKER = _text("The name of the person who asks, which `I` and `my` refer to.")
_SPAN = {
    "since": _text("From this ISO 8601 date or time."),
    "until": _text("Up to this ISO 8601 date or time, exclusive."),
}

TOOLS = (
    Tool(
        "ask",
        "Answers one English question from the memory of what was said, by whom, in what tone and "
        "amid which sounds. If it abstains, say so and do not guess.",
        {"question": _text("The question, complete in itself."), "asker": _ASKER},
        _ask,
        required=("question",),
    ),
    Tool(TOOL_NAME, TOOL_DESCRIPTION, plan_schema()["properties"] | {"asker": _ASKER}, _run_plan),
    Tool(
        "search",
        "Finds the remembered turns nearest to some words, best first. They may not be relevant.",
        {
            "query": _text("What to look for."),
            "speaker": _text("Only this person's words."),
            **_SPAN,
            "limit": {"type": "integer", "description": "The most turns to return; 10 by default."},
        },
        _search,
        required=("query",),
    ),
    Tool(
        "list_speakers",
        "Lists the voices that the memory knows, named and unnamed.",
        {},
        _list_speakers,
    ),
    Tool(
        "remember",
        "Stores something that the user said. What the microphones heard is stored already.",
        {
            "text": _text("The statement, in the speaker's own words."),
            "speaker": _text("Who said it. A new name creates that person."),
        },
        _remember,
        required=("text",),
        writes=True,
    ),
    Tool(
        "name_speaker",
        "Names or renames a voice, in all that it has said.",
        {"speaker": _text("The voice's id, or its present name."), "name": _text("The new name.")},
        _name_speaker,
        required=("speaker", "name"),
        writes=True,
    ),
    Tool(
        "forget",
        "Forgets the records that match every argument given. The first call only previews: show "
        "the user its records, and if they agree, call again with the same arguments and the "
        "preview's confirmation. That cannot be undone.",
        {
            "record_ids": {"type": "array", "items": {"type": "string"}},
            "topic": _text("What the records are about."),
            "speaker": _text("Whose they are. On its own, it also removes their voice."),
            **_SPAN,
            "confirmation": _text("From the preview."),
        },
        _forget,
        writes=True,
        destroys=True,
    ),
)
