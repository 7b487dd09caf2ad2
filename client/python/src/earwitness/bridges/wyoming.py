"""A Wyoming service for Home Assistant: speech to text that remembers, and an agent."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Coroutine, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from ipaddress import IPv4Network, IPv6Network, ip_address
from typing import Any

from wyoming import info
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioChunkConverter, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.error import Error as ErrorEvent
from wyoming.event import Event, async_read_event
from wyoming.handle import Handled, NotHandled
from wyoming.intent import Intent, IntentsStart, IntentsStop, NotRecognized
from wyoming.ping import Ping, Pong
from wyoming.server import AsyncEventHandler, AsyncTcpServer

from earwitness import AsyncClient, Error, pcm, v1
from earwitness.bridges.agent import DEADLINE_SECONDS, Agent, Stored, judge
from earwitness.bridges.phrases import is_for_memory

_log = logging.getLogger("earwitness")

# Home Assistant's own format.
_RATE, _WIDTH, _CHANNELS = 16000, 2, 1
# Two minutes, which fit in one call. Of a longer utterance only the words are kept.
_LONGEST_CLIP_BYTES = 120 * _RATE * _WIDTH
_PATIENCE_SECONDS = 60
# What ends an agent's reply, as Home Assistant reads it.
_LAST_EVENTS = (Handled, NotHandled, NotRecognized, IntentsStop, ErrorEvent)


class _Failure(Exception):
    """An utterance cannot be transcribed."""


def _describe() -> info.Info:
    about: dict[str, Any] = {
        "name": "Earwitness",
        "attribution": info.Attribution(name="Earwitness", url=""),
        "installed": True,
        "description": "Remembers what was said, by whom and how",
        "version": version("earwitness"),
    }
    # Gain control and noise reduction take away the voice, its delivery and the room's sounds.
    recognizer = info.AsrProgram(
        **about,
        models=[info.AsrModel(**about, languages=["en"])],
        prefers_auto_gain_enabled=False,
        prefers_noise_reduction_enabled=False,
    )
    return info.Info(
        asr=[recognizer],
        handle=[info.HandleProgram(**about, models=[info.HandleModel(**about, languages=["en"])])],
    )


class Bridge:
    """Serves `peers`. With a `recognizer`, that transcribes, and never waits for the daemon.

    `other_agent` is given what is not for the memory, questions that it knows nothing of, and all
    questions while the daemon fails.
    """

    def __init__(
        self,
        client: AsyncClient,
        peers: Sequence[IPv4Network | IPv6Network],
        device: str,
        recognizer: tuple[str, int] | None = None,
        *,
        other_agent: tuple[str, int] | None = None,
        deadline: float = DEADLINE_SECONDS,
        decline_llm: bool = False,
    ) -> None:
        self._client = client
        self._peers = peers
        self._device = device
        self._recognizer = recognizer
        self._other_agent = other_agent
        self._deadline = deadline
        self._storing: set[asyncio.Task[Stored]] = set()
        # The conversations in which the other agent has asked something, and when.
        self._other_asked: dict[str, float] = {}
        self.agent = Agent(client, device, deadline=deadline, decline_llm=decline_llm)

    async def serve(self, host: str, port: int) -> None:
        """Runs until SIGTERM."""
        _log.info("serving Wyoming on %s:%d, for the space %s", host, port, self._client.space)
        await AsyncTcpServer(host, port).run(lambda *streams: _Connection(self, *streams))
        if self._storing:
            await asyncio.wait(self._storing, timeout=self._deadline)

    def allows(self, host: str) -> bool:
        address = ip_address(host)
        return any(address in network for network in self._peers)

    async def transcribe(self, request: Transcribe, audio: AsyncIterator[bytes]) -> str:
        if self._recognizer is None:
            return await self._hear(audio)
        try:
            return await self._relay(self._recognizer, request, audio)
        except (OSError, EOFError) as error:
            host, port = self._recognizer
            raise _Failure(f"the recogniser at {host}:{port} failed: {error!r}") from None

    async def _hear(self, audio: AsyncIterator[bytes]) -> str:
        replies: list[v1.ListenResponse] = []
        listener = self._client.listen(
            _RATE, device=self._device, detect_queries=True, on_event=replies.append
        )
        try:
            async for samples in audio:
                listener.write_nowait(samples)
            # A daemon that is alive replies at once, and may then need as long as the speech took.
            allowed = self._deadline + (listener.position if replies else 0)
            await asyncio.wait_for(listener.close(), allowed)
        except TimeoutError:
            raise _Failure(f"earwitnessd did not transcribe within {allowed:.0f} s") from None
        finally:
            listener.abort()
        text = " ".join(r.transcript.text for r in replies if r.HasField("transcript"))
        # A record of a sound alone has no role.
        speech = [r.stored.record for r in replies if r.stored.record.role]

        async def mark() -> Stored:
            # The stream judged each utterance alone, and knows none of the agent's commands.
            kind = await judge(self._client, text)
            for record in speech:
                if record.query != (query := kind == v1.TURN_KIND_QUERY):
                    await self._client.update_record(record.id, query=query)
            return Stored(kind, speech)

        if text:
            # Before the transcript leaves, since another agent may ask the memory at once.
            await asyncio.wait([self._store(text, mark())], timeout=self._deadline)
        return text

    async def _relay(
        self, address: tuple[str, int], request: Transcribe, audio: AsyncIterator[bytes]
    ) -> str:
        began, clip = datetime.now(UTC), bytearray()
        request.name = None  # It would name our model, and not the recogniser's.
        async with AsyncTcpClient(*address, 5, _PATIENCE_SECONDS) as recognizer:
            await recognizer.write_event(request.event())
            await recognizer.write_event(AudioStart(_RATE, _WIDTH, _CHANNELS).event())
            async for samples in audio:
                await recognizer.write_event(AudioChunk(_RATE, _WIDTH, _CHANNELS, samples).event())
                if len(clip) <= _LONGEST_CLIP_BYTES:
                    clip += samples
            await recognizer.write_event(AudioStop().event())
            while (event := await recognizer.read_event()) and not Transcript.is_type(event.type):
                if ErrorEvent.is_type(event.type):
                    raise _Failure(f"the recogniser failed: {ErrorEvent.from_event(event).text}")
        if event is None:
            raise EOFError("it sent no transcript")
        text = Transcript.from_event(event).text

        async def remember() -> Stored:
            kind = await judge(self._client, text)
            records = await self._client.remember(
                text.strip(),
                audio=pcm(bytes(clip), _RATE) if 0 < len(clip) <= _LONGEST_CLIP_BYTES else None,
                device=self._device,
                at=began,
                query=kind == v1.TURN_KIND_QUERY,
            )
            return Stored(kind, [record for record in records if record.role])

        if text.strip():
            self._store(text, remember())
        return text

    def _store(self, text: str, storing: Coroutine[None, None, Stored]) -> asyncio.Task[Stored]:
        def finished(task: asyncio.Task[Stored]) -> None:
            self._storing.discard(task)
            if not task.cancelled() and task.exception():
                _log.warning("an utterance was not stored as it should be: %s", task.exception())

        task = asyncio.create_task(storing)
        self._storing.add(task)
        task.add_done_callback(finished)
        self.agent.heard(text, task)
        return task

    async def converse(self, said: Transcript) -> list[Event]:
        context = said.context or {}
        # A wake word may start a new conversation, so "yes" is matched by its satellite.
        keys = ("satellite_id", "device_id", "conversation_id")
        conversation = next((str(context[key]) for key in keys if context.get(key)), "")
        oldest = time.monotonic() - _PATIENCE_SECONDS
        self._other_asked = {key: at for key, at in self._other_asked.items() if at > oldest}
        # Another agent might claim to have done what only the memory can do.
        other = None if is_for_memory(said.text) else self._other_agent
        if self._other_asked.pop(conversation, None) and other:
            return await self._pass_on(other, said, conversation)
        try:
            reply = await self.agent.respond(said.text, conversation)
        except Error as error:
            _log.error("%s", error)
            if other:
                return await self._pass_on(other, said, conversation)
            excuse = "I can't reach my memory." if error.retryable else f"That failed: {error}"
            return [NotHandled(excuse, said.context).event()]
        if other and not reply.understood:
            events = await self._pass_on(other, said, conversation)
            refused = NotHandled.is_type(events[-1].type) or NotRecognized.is_type(events[-1].type)
            if not (refused and reply.for_memory):
                return events
        # An abstention is handled too: Home Assistant shows not-handled as an error.
        return [Handled(reply.text, said.context, self.agent.awaits_reply(conversation)).event()]

    async def _pass_on(
        self, address: tuple[str, int], said: Transcript, conversation: str
    ) -> list[Event]:
        events: list[Event] = []
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS), AsyncTcpClient(*address, 5) as other:
                await other.write_event(said.event())
                while event := await other.read_event():
                    events.append(event)
                    listed = any(IntentsStart.is_type(each.type) for each in events)
                    if Handled.is_type(event.type) and event.data.get("continue_conversation"):
                        self._other_asked[conversation] = time.monotonic()
                    last = _LAST_EVENTS if listed else (*_LAST_EVENTS, Intent)
                    if any(kind.is_type(event.type) for kind in last):
                        return events
                raise EOFError("it sent no reply")
        except (OSError, EOFError) as error:
            _log.error("the agent at %s:%d failed: %r", *address, error)
            return [NotHandled("I can't reach the other agent.", said.context).event()]


class _Connection(AsyncEventHandler):
    def __init__(
        self, bridge: Bridge, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        super().__init__(reader, writer)
        self._bridge = bridge
        self._request = Transcribe()

    async def run(self) -> None:
        peer = self.writer.get_extra_info("peername")
        if not peer or not self._bridge.allows(peer[0]):
            _log.warning("refused %s; --allow admits a peer", peer and peer[0])
            self.writer.close()
            return
        with contextlib.suppress(ConnectionError, EOFError):
            await super().run()

    async def handle_event(self, event: Event) -> bool:
        try:
            await self._dispatch(event)
        except (KeyError, TypeError, ValueError) as error:
            return await self._refuse(f"a malformed {event.type} event: {error!r}")
        except (Error, _Failure) as error:
            return await self._refuse(str(error))
        return True

    async def _refuse(self, reason: str) -> bool:
        _log.error("%s", reason)
        await self.write_event(ErrorEvent(reason).event())
        # Older versions of Home Assistant notice only that the connection has closed.
        return False

    async def _dispatch(self, event: Event) -> None:
        if info.Describe.is_type(event.type):
            await self.write_event(_describe().event())
        elif Ping.is_type(event.type):
            await self.write_event(Pong(Ping.from_event(event).text).event())
        elif Transcribe.is_type(event.type):
            self._request = Transcribe.from_event(event)
        elif AudioStart.is_type(event.type) or AudioChunk.is_type(event.type):
            audio = self._utterance(event)
            try:
                text = await self._bridge.transcribe(self._request, audio)
            finally:
                # The peer reads nothing, not even an error, until it has sent all its audio.
                async for _ in audio:
                    pass
            await self.write_event(Transcript(text, language="en").event())
        elif Transcript.is_type(event.type):
            for reply in await self._bridge.converse(Transcript.from_event(event)):
                await self.write_event(reply)

    async def _utterance(self, first: Event) -> AsyncIterator[bytes]:
        converter = AudioChunkConverter(_RATE, _WIDTH, _CHANNELS)
        event: Event | None = first
        while event and not AudioStop.is_type(event.type):
            if AudioChunk.is_type(event.type):
                yield converter.convert(AudioChunk.from_event(event)).audio
            event = None
            with contextlib.suppress(TimeoutError, ConnectionError, EOFError):
                event = await asyncio.wait_for(async_read_event(self.reader), _PATIENCE_SECONDS)
        if event is None:
            raise _Failure("the audio ended without audio-stop")
