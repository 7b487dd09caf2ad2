"""A conversation agent that answers from memory, and manages it. It knows no Wyoming."""

import asyncio
import collections
import dataclasses
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta

import grpc

from earwitness import AsyncClient, Error, v1
from earwitness._follow_ups import FollowUps
from earwitness.bridges import phrases
from earwitness.bridges.facts import Fact, RecentFacts, copies, is_sure, main_record, repeats
from earwitness.bridges.phrases import Verb

DEADLINE_SECONDS = 5.0
# Home Assistant calls its agent as soon as it has a transcript.
_MATCH_SECONDS = 20
_CONFIRM_SECONDS = 60
_QUOTED_WORDS = 20
_MOST_QUOTES = 5
_USUAL_PAUSE = timedelta(hours=1)
# One page of a preview. More than this is nothing to forget on a spoken yes.
_MOST_FORGOTTEN = 1000
# The daemon reads out the nearest turn from this relevance up.
_NEAR = 0.15
_REFUSALS = (grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.FAILED_PRECONDITION)


@dataclasses.dataclass(frozen=True)
class Stored:
    """A turn as the daemon judged and stored it. It has no records if it was not kept."""

    kind: v1.TurnKind.ValueType
    records: list[v1.Record]


@dataclasses.dataclass(frozen=True)
class Reply:
    text: str
    # False for talk that is not for the memory, or that it knows nothing of. Another agent may
    # take that.
    understood: bool = True
    # It was a question to the memory, so `text` is better than another agent's failure.
    for_memory: bool = False


_NOT_FOR_MEMORY = Reply("I heard you, but that is no question or command that I know.", False)
_UNKNOWN_TYPIST = Reply("I can't tell who is typing, so I can't keep that private. I kept nothing.")


@dataclasses.dataclass(eq=False)
class _Heard:
    text: str
    stored: asyncio.Future[Stored]
    at: float = dataclasses.field(default_factory=time.monotonic)


@dataclasses.dataclass
class _Offer:
    accept: Callable[[], Awaitable[str]]
    forgets: bool = False
    at: float = dataclasses.field(default_factory=time.monotonic)


async def judge(client: AsyncClient, text: str) -> v1.TurnKind.ValueType:
    """The daemon's judgement, but for the agent's own commands and for explicit notes."""
    if phrases.is_command(text):
        return v1.TURN_KIND_QUERY
    text = phrases.tidy(text)
    if phrases.private_note(text):
        return v1.TURN_KIND_FACT
    kind = (await client.classify_turn(text)).kind
    return v1.TURN_KIND_FACT if kind != v1.TURN_KIND_QUERY and phrases.note(text) else kind


def _quote(text: str) -> str:
    return " ".join(text.split()[:_QUOTED_WORDS]).rstrip(".!?")


def _knows_nothing(answer: v1.AskResponse) -> bool:
    """Of a question about what was told. No other agent could say who spoke, or what was heard."""
    return (
        answer.plan.project.field == v1.Projection.FIELD_ANSWER
        and answer.abstention.reason == v1.Abstention.REASON_NO_EVIDENCE
        and all(evidence.relevance < _NEAR for evidence in answer.evidence[:1])
    )


class Agent:
    """Home Assistant hands its agent only text, so the agent finds the voice by the words.

    A `conversation` is one satellite or one chat. Each step waits `deadline` seconds at most.
    """

    def __init__(
        self,
        client: AsyncClient,
        device: str,
        *,
        deadline: float = DEADLINE_SECONDS,
        decline_llm: bool = False,
    ) -> None:
        self._client = client
        self._device = device
        self._deadline = deadline
        self._decline_llm = decline_llm
        self._heard: collections.deque[_Heard] = collections.deque(maxlen=32)
        self._facts = RecentFacts()
        self._offers: dict[str, _Offer] = {}
        self._follow_ups = FollowUps()

    def heard(self, text: str, stored: asyncio.Future[Stored]) -> None:
        """Notes a transcript, which is being stored."""

        def note_fact(_: object) -> None:
            if stored.cancelled() or stored.exception():
                return
            if stored.result().kind == v1.TURN_KIND_FACT and stored.result().records:
                self._facts.add(text, stored.result().records)

        self._heard.append(_Heard(text, stored))
        stored.add_done_callback(note_fact)

    def awaits_reply(self, conversation: str) -> bool:
        return conversation in self._offers

    async def respond(self, text: str, conversation: str) -> Reply:
        """Raises `Error` if the daemon fails or is too slow."""
        try:
            async with asyncio.timeout(self._deadline):
                step = await self._act(phrases.tidy(text), conversation)
            return step if isinstance(step, Reply) else await step()
        except TimeoutError:
            message = f"earwitnessd did not reply within {self._deadline:g} s"
            raise Error(grpc.StatusCode.DEADLINE_EXCEEDED, message) from None

    async def _act(self, text: str, conversation: str) -> Reply | Callable[[], Awaitable[Reply]]:
        """Returns the reply, or for a question the step that answers it in its own time."""
        now = time.monotonic()
        self._offers = {k: o for k, o in self._offers.items() if now - o.at < _CONFIRM_SECONDS}
        offer = self._offers.pop(conversation, None)
        heard = self._claim(text)
        if heard:
            turn = await asyncio.shield(heard.stored)
        else:
            turn = Stored(await judge(self._client, text), [])
        voice = main_record(turn.records).speaker

        if command := phrases.command(text, replying=offer is not None and offer.forgets):
            return await self._obey(command, offer, voice, conversation)
        name = phrases.introduced_name(text)
        # Typed, it has no voice to name, and what follows the name is not stored yet.
        if name and (heard or turn.kind != v1.TURN_KIND_FACT or phrases.only_introduces(text)):
            self._facts.drop([record.id for record in turn.records])
            return Reply(self._offer_to_name(name, voice, conversation))
        if turn.kind == v1.TURN_KIND_QUERY:
            return lambda: self._answer(text, turn, conversation)
        if phrases.only_wants_reminder(text):
            return Reply("I can't set reminders.", understood=False)
        if turn.kind == v1.TURN_KIND_FACT or phrases.wants_reminder(text):
            if heard is None:
                if (records := await self._store_typed(text)) is None:
                    return _UNKNOWN_TYPIST
                # With its record, a question in it is not taken for its own answer.
                turn = Stored(turn.kind, records)
            kept = await self._acknowledge(text, turn.records, conversation)
            if not text.endswith("?") or phrases.is_for_memory(text):
                return Reply(kept)
            return lambda: self._answer_too(text, turn, conversation, kept)
        # In doubt, the daemon does not call a question a query. Some recognisers write no stops.
        if turn.kind == v1.TURN_KIND_OTHER and not text.endswith((".", "!")):
            return lambda: self._answer(text, turn, conversation)
        return _NOT_FOR_MEMORY

    def _claim(self, text: str) -> _Heard | None:
        for heard in reversed(self._heard):
            recent = time.monotonic() - heard.at < _MATCH_SECONDS
            if recent and phrases.words(heard.text) == phrases.words(text):
                self._heard.remove(heard)
                return heard
        return None

    async def _ask(self, text: str, turn: Stored, conversation: str) -> v1.AskResponse:
        question = main_record(turn.records)
        asker = question.speaker.id if is_sure(question.speaker) else ""
        sure = turn.kind == v1.TURN_KIND_QUERY
        answer = await self._client.ask(
            text,
            question_record_id=question.id,
            follows=self._follow_ups.last(conversation, asker) or False,
            decline_llm=self._decline_llm or not sure,
            timeout=self._deadline,
        )
        if sure or not answer.HasField("abstention"):
            self._follow_ups.note(conversation, asker, answer)
        return answer

    async def _answer(self, text: str, turn: Stored, conversation: str) -> Reply:
        answer = await self._ask(text, turn, conversation)
        sure = turn.kind == v1.TURN_KIND_QUERY
        if not answer.HasField("abstention"):
            async with asyncio.timeout(self._deadline):
                for record in [] if sure else turn.records:
                    await self._client.mark_query(record.id)
            return Reply(answer.text)
        if sure:
            return Reply(answer.text, understood=not _knows_nothing(answer), for_memory=True)
        if text.endswith("?") and answer.abstention.reason != v1.Abstention.REASON_NOT_UNDERSTOOD:
            return Reply(answer.text, understood=False)
        return _NOT_FOR_MEMORY

    async def _answer_too(self, text: str, turn: Stored, conversation: str, kept: str) -> Reply:
        """For a fact that may have a question after it."""
        fact, _, question = text.rpartition(". ")
        answer = await self._ask(question, turn, conversation)
        # One sentence that gets no answer was most likely only a polite way to tell the fact.
        polite = answer.HasField("abstention") and not fact
        if polite or answer.abstention.reason == v1.Abstention.REASON_NOT_UNDERSTOOD:
            return Reply(kept)
        return Reply(f"{kept} {answer.text}", not _knows_nothing(answer), for_memory=True)

    async def _store_typed(self, text: str) -> list[v1.Record] | None:
        """None if it is to be private, and nobody knows whose it is."""
        secret = phrases.private_note(text)
        note = secret or text
        note = note if phrases.wants_reminder(note) else phrases.note(note) or note
        try:
            return await self._client.remember(note, device=self._device, private=bool(secret))
        except Error as error:  # Only a space with an owner knows who types.
            if not secret or error.code not in _REFUSALS:
                raise
            return None

    async def _acknowledge(self, text: str, records: list[v1.Record], conversation: str) -> str:
        if not any(record.text for record in records):
            if (await self._client.list_devices()).HasField("paused_until_time"):
                return 'I\'m not listening just now, so I kept nothing. Say "start listening".'
            return "My privacy settings don't let me keep that."
        fact = self._facts.add(text, records)
        fact.conversation = conversation
        if phrases.private_note(text):
            return await self._keep_private(fact, fact.voice)
        if phrases.wants_reminder(text):
            return "I've made a note of that, but I can't remind you."
        return "I'll remember that."

    async def _obey(
        self, command: phrases.Command, offer: _Offer | None, voice: v1.Attribution, where: str
    ) -> Reply:
        match command.verb:
            case Verb.YES if offer:
                return Reply(await offer.accept())
            case Verb.YES:
                return Reply("There is nothing to confirm.", understood=False)
            case Verb.NO:
                return Reply("All right, I changed nothing.", understood=offer is not None)
            case Verb.PAUSE:
                return Reply(await self._pause(command.object))
            case Verb.RESUME:
                await self._client.pause_listening(0)
                return Reply("I'm listening again.")
            case Verb.FORGET_TOPIC:
                return Reply(await self._offer_to_forget_topic(command.object, voice, where))
        if (fact := self._facts.last(voice, where)) is None:
            return Reply("You haven't told me anything just now.")
        if command.verb == Verb.KEEP_PRIVATE:
            return Reply(await self._keep_private(fact, voice))
        return Reply(await self._offer_to_forget_fact(fact, voice, where))

    async def _pause(self, how_long: str) -> str:
        span = phrases.duration(how_long)
        await self._client.pause_listening(span or _USUAL_PAUSE)
        doubt = "I didn't catch how long. " if how_long and not span else ""
        return f"{doubt}I'll keep nothing that I hear for {phrases.spell(span or _USUAL_PAUSE)}."

    async def _keep_private(self, fact: Fact, asker: v1.Attribution) -> str:
        owner = next((voice for voice in (fact.voice, asker) if is_sure(voice)), None)
        if owner is None:
            return "I don't know your voice, so I can't keep that private. I can forget it instead."
        for record in [*fact.records, *await copies(self._client, fact)]:
            await self._client.update_record(record.id, private=[owner.id], asker=owner.id)
        fact.private_to = owner.id
        self._follow_ups.clear()
        return f"I'll tell that only to you{f', {owner.name}' if owner.name else ''}."

    async def _offer_to_forget_fact(self, fact: Fact, asker: v1.Attribution, where: str) -> str:
        records = [*fact.records, *await copies(self._client, fact)]
        if fact.private_to and not (is_sure(asker) and asker.id == fact.private_to):
            self._offer_to_forget(records, [], fact.private_to, where)
            return "Shall I forget the private note that was just made here?"
        self._offer_to_forget(records, [_quote(fact.text)], fact.private_to, where)
        return f'Shall I forget "{_quote(fact.text)}"?'

    async def _offer_to_forget_topic(self, topic: str, asker: v1.Attribution, where: str) -> str:
        if phrases.words(topic) in (["everything"], ["all"]):
            return "I forget everything only from my web page or the command line."
        who = asker.id if is_sure(asker) else ""
        target = v1.ForgetTarget(topic=phrases.clipped(topic, 1000))
        try:
            preview = await self._client.forget(target, asker=who, page_size=_MOST_FORGOTTEN)
        except Error as error:
            if error.code != grpc.StatusCode.NOT_FOUND:  # Nothing has created the space yet.
                raise
            preview = v1.ForgetResponse()
        told = [record for record in preview.records if record.text and not record.query]
        if preview.next_page_token:
            return "That is too much to forget by voice. Use my web page or the command line."
        if not told:
            return "I remember nothing about that."
        # A topic may take turns that only stand beside it, so the asker hears what would go.
        quotes = list(dict.fromkeys(_quote(record.text) for record in told))
        read = quotes[:_MOST_QUOTES]
        self._offer_to_forget(list(preview.records), read, who, where)
        listed = "; ".join(f'"{quote}"' for quote in read)
        if len(quotes) == 1:
            return f"Shall I forget {listed}?"
        rest = f"; and {len(quotes) - len(read)} more" if len(quotes) > len(read) else ""
        return f"I remember {len(quotes)} things about that: {listed}{rest}. Shall I forget them?"

    def _offer_to_forget(
        self, records: list[v1.Record], quotes: list[str], who: str, where: str
    ) -> None:
        offered = datetime.now(UTC)

        async def accept() -> str:
            # An always-on microphone has heard the offer read the words out.
            echoes = await repeats(self._client, quotes, offered, None, who) if quotes else []
            echoes = [echo for echo in echoes if echo.device != self._device]
            # By id, so that nothing said since the offer changes what goes.
            target = v1.ForgetTarget(record_ids=[record.id for record in [*records, *echoes]])
            preview = await self._client.forget(target, asker=who)
            await self._client.forget(target, preview.confirmation, asker=who)
            self._facts.drop(list(target.record_ids))
            self._follow_ups.clear()
            return "I have forgotten it."

        self._offers[where] = _Offer(accept, forgets=True)

    def _offer_to_name(self, name: str, voice: v1.Attribution, conversation: str) -> str:
        if not voice.id:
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
