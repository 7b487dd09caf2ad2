"""A Wyoming service for Home Assistant: speech to text that remembers, and an agent."""

import asyncio
import contextlib
import logging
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
from wyoming.ping import Ping, Pong
from wyoming.server import AsyncEventHandler, AsyncTcpServer

from earwitness import AsyncClient, Error, pcm, v1
from earwitness.bridges.agent import Agent, is_query

_log = logging.getLogger("earwitness")

# Home Assistant's own format.
_RATE, _WIDTH, _CHANNELS = 16000, 2, 1
# Two minutes, which fit in one call. Of a longer utterance only the words are kept.
_LONGEST_CLIP_BYTES = 120 * _RATE * _WIDTH
_PATIENCE_SECONDS = 60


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
    return info.Info(
        asr=[info.AsrProgram(**about, models=[info.AsrModel(**about, languages=["en"])])],
        handle=[info.HandleProgram(**about, models=[info.HandleModel(**about, languages=["en"])])],
    )


class Bridge:
    """Serves `peers`. With a `recognizer`, that transcribes, and never waits for the daemon."""

    def __init__(
        self,
        client: AsyncClient,
        peers: Sequence[IPv4Network | IPv6Network],
        device: str,
        recognizer: tuple[str, int] | None = None,
    ) -> None:
        self._client = client
        self._peers = peers
        self._device = device
        self._recognizer = recognizer
        self._storing: set[asyncio.Task[list[v1.Record]]] = set()
        self.agent = Agent(client, device)

    async def serve(self, host: str, port: int) -> None:
        """Runs until SIGTERM."""
        _log.info("serving Wyoming on %s:%d, for the space %s", host, port, self._client.space)
        await AsyncTcpServer(host, port).run(lambda *streams: _Connection(self, *streams))
        await asyncio.gather(*self._storing, return_exceptions=True)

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
        listener = self._client.listen(_RATE, device=self._device, on_event=replies.append)
        try:
            async for samples in audio:
                await listener.write(samples)
            await listener.close()
        finally:
            listener.abort()
        text = " ".join(r.transcript.text for r in replies if r.HasField("transcript"))
        # A record of a sound alone has no role.
        speech = [r.stored.record for r in replies if r.stored.record.role]

        async def mark() -> list[v1.Record]:
            for record in speech if is_query(text) else []:
                await self._client.mark_query(record.id)
            return speech

        if text:
            # Before the transcript leaves, since another agent may ask the memory at once.
            await asyncio.wait([self._store(text, mark())])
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
        if text.strip():
            sound = pcm(bytes(clip), _RATE) if 0 < len(clip) <= _LONGEST_CLIP_BYTES else None
            storing = self._client.remember(
                text.strip(), audio=sound, device=self._device, at=began, query=is_query(text)
            )
            self._store(text, storing)
        return text

    def _store(
        self, text: str, storing: Coroutine[None, None, list[v1.Record]]
    ) -> asyncio.Task[list[v1.Record]]:
        def finished(task: asyncio.Task[list[v1.Record]]) -> None:
            self._storing.discard(task)
            if not task.cancelled() and task.exception():
                _log.warning("an utterance was not stored as it should be: %s", task.exception())

        task = asyncio.create_task(storing)
        self._storing.add(task)
        task.add_done_callback(finished)
        self.agent.heard(text, task)
        return task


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
            await self.write_event(await self._converse(Transcript.from_event(event)))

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

    async def _converse(self, said: Transcript) -> Event:
        context = said.context or {}
        # A wake word may start a new conversation, so "yes" is matched by its satellite.
        keys = ("satellite_id", "device_id", "conversation_id")
        conversation = next((str(context[key]) for key in keys if context.get(key)), "")
        agent = self._bridge.agent
        try:
            reply = await agent.respond(said.text, conversation)
        except Error as error:
            _log.error("%s", error)
            excuse = "I can't reach my memory." if error.retryable else f"That failed: {error}"
            return NotHandled(excuse, said.context).event()
        # An abstention is handled too: Home Assistant shows not-handled as an error.
        return Handled(reply, said.context, agent.awaits_reply(conversation)).event()
