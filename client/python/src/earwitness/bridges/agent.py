"""A conversation agent that answers from memory. It knows no Wyoming."""

import asyncio
import collections
import dataclasses
import re
import time
from collections.abc import Awaitable, Callable

from earwitness import AsyncClient, is_question, v1

# Home Assistant calls its agent as soon as it has a transcript.
_MATCH_SECONDS = 20
_CONFIRM_SECONDS = 60
# How far back "that" reaches.
_THAT_SECONDS = 600
_QUOTED_WORDS = 20

_POLITE = r"(?:(?:please|ok|okay|hey|hi|hello|oh|no|actually|(?:can|could|will|would) you)\W+)*"
_REMEMBER = re.compile(rf"{_POLITE}(?:remember|note|don't forget)(?: that)?\W+(\w.*)", re.I | re.S)
_FORGET = re.compile(rf"{_POLITE}forget (?:that|it|what i just said)(?:\W+please)?\W*", re.I)
_INTRODUCE = re.compile(
    rf"{_POLITE}(?:this is|my name is) ([^\W\d][\w'-]*(?: [\w'-]+){{0,2}}?)"
    r"(?: speaking| here)?(?:[.,!].*| and .*)?",
    re.I | re.S,
)
_YES = re.compile(r"(?:yes|yeah|yep|sure|correct|confirm)(?:\W+(?:please|it is|do it))?\W*", re.I)
_NO = re.compile(r"(?:no|nope|don't|cancel|keep it)(?:\W+(?:thanks|thank you|keep it))?\W*", re.I)


def is_query(text: str) -> bool:
    """Whether `text` is addressed to the memory, and so is no evidence."""
    text = text.strip()
    return is_question(text) or any(form.fullmatch(text) for form in (_FORGET, _YES, _NO))


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _introduced_name(text: str) -> str:
    match = _INTRODUCE.fullmatch(text)
    name = match[1] if match else ""
    # A capital tells "this is Anna" from "this is great", where the recogniser writes capitals.
    if text.islower():
        return "" if " " in name else name.title()
    return name if all(word[0].isupper() for word in name.split()) else ""


@dataclasses.dataclass(eq=False)
class _Turn:
    text: str
    records: asyncio.Future[list[v1.Record]]
    at: float = dataclasses.field(default_factory=time.monotonic)


@dataclasses.dataclass
class _Offer:
    accept: Callable[[], Awaitable[str]]
    at: float = dataclasses.field(default_factory=time.monotonic)


class Agent:
    """Home Assistant hands its agent only text, so the agent finds the voice by the words."""

    def __init__(self, client: AsyncClient, device: str) -> None:
        self._client = client
        self._device = device
        self._heard: collections.deque[_Turn] = collections.deque(maxlen=32)
        self._statement: _Turn | None = None
        self._offers: dict[str, _Offer] = {}

    def heard(self, text: str, records: asyncio.Future[list[v1.Record]]) -> None:
        """Notes a transcript, and the records that it is being stored as."""
        self._heard.append(_Turn(text, records))
        if not is_query(text):
            self._statement = self._heard[-1]

    def awaits_reply(self, conversation: str) -> bool:
        return conversation in self._offers

    async def respond(self, text: str, conversation: str) -> str:
        """Returns what to say. Raises `Error` if the daemon fails."""
        text = text.strip()
        now = time.monotonic()
        self._offers = {k: o for k, o in self._offers.items() if now - o.at < _CONFIRM_SECONDS}
        offer = self._offers.pop(conversation, None)
        turn = self._claim(text)
        records = await turn.records if turn else []

        if _YES.fullmatch(text):
            return await offer.accept() if offer else "There is nothing to confirm."
        if _NO.fullmatch(text):
            return "All right, I changed nothing."
        if _FORGET.fullmatch(text):
            return await self._offer_to_forget(conversation)
        if name := _introduced_name(text):
            return self._offer_to_name(name, records, conversation)
        if not is_question(text):
            if note := _REMEMBER.fullmatch(text):
                records = records if turn else await self._remember_typed(note[1])
                kept = any(record.text for record in records)
                return (
                    "I'll remember that." if kept else "My privacy settings don't let me keep that."
                )
            if turn:
                return "I heard you, but that is no question or command that I know."
        return await self._answer(text, records)

    def _claim(self, text: str) -> _Turn | None:
        for turn in reversed(self._heard):
            if time.monotonic() - turn.at < _MATCH_SECONDS and _words(turn.text) == _words(text):
                self._heard.remove(turn)
                return turn
        return None

    async def _answer(self, text: str, records: list[v1.Record]) -> str:
        question = max(records, key=lambda r: r.duration.ToNanoseconds(), default=v1.Record())
        return (await self._client.ask(text, question_record_id=question.id)).text

    async def _remember_typed(self, text: str) -> list[v1.Record]:
        storing = asyncio.create_task(self._client.remember(text, device=self._device))
        records = await storing
        self._statement = _Turn(text, storing)
        return records

    async def _offer_to_forget(self, conversation: str) -> str:
        turn = self._statement
        recent = turn and time.monotonic() - turn.at < _THAT_SECONDS
        records = await turn.records if turn and recent else []
        if not turn or not records:
            return "You haven't told me anything just now."
        target = v1.ForgetTarget(record_ids=[r.id for r in records + await self._copies(records)])
        preview = await self._client.forget(target)

        async def accept() -> str:
            await self._client.forget(target, preview.confirmation)
            if self._statement is turn:
                self._statement = None
            if turn in self._heard:
                self._heard.remove(turn)
            return "I have forgotten it."

        self._offers[conversation] = _Offer(accept)
        quote = " ".join(turn.text.split()[:_QUOTED_WORDS]).rstrip(".!?")
        return f'Shall I forget "{quote}"?'

    async def _copies(self, records: list[v1.Record]) -> list[v1.Record]:
        """What other microphones, such as one that is always on, stored of the same words."""
        span = v1.TimeRange()
        span.start_time.FromSeconds(records[0].capture_time.seconds - 20)
        span.end_time.FromSeconds(
            records[-1].capture_time.seconds + records[-1].duration.seconds + 2
        )
        said = {word for record in records for word in _words(record.text)}
        return [
            other
            for other in await self._client.records(v1.RecordFilter(captured=span))
            if other.device != self._device and len(said & set(_words(other.text))) * 2 > len(said)
        ]

    def _offer_to_name(self, name: str, records: list[v1.Record], conversation: str) -> str:
        voice = next((record.speaker for record in records if record.speaker.id), None)
        if voice is None:
            return (
                f'I need to hear more of your voice. Say "this is {name}", then a sentence or two.'
            )
        if voice.name.casefold() == name.casefold():
            return f"Hello, {voice.name}."
        if voice.name:
            # Renaming would hand one person's whole past to another.
            return f"You sound like {voice.name} to me, so I changed nothing."

        async def accept() -> str:
            speaker = await self._client.name_speaker(voice.id, name, merge=True)
            return f"Hello, {speaker.name}. I'll know your voice from now on."

        self._offers[conversation] = _Offer(accept)
        return f"Shall I remember this voice as {name}?"
