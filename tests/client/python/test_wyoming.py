"""Talks to the bridge as Home Assistant does: a new connection for each utterance and reply."""

import asyncio
import contextlib
import subprocess

import pytest
from conftest import clip, count, free_port, samples, serving, spoken
from earwitness import v1
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.event import Event
from wyoming.info import Describe, Info
from wyoming.server import AsyncEventHandler, AsyncTcpServer


class Assist:
    def __init__(self, port):
        self.port = port

    async def send(self, *events):
        async with AsyncTcpClient("127.0.0.1", self.port, read_timeout=120) as client:
            for event in events:
                await client.write_event(event)
            return await client.read_event()

    async def transcribe(self, *clips):
        audio = samples(*clips)
        chunks = [
            AudioChunk(16000, 2, 1, audio[at : at + 2048]) for at in range(0, len(audio), 2048)
        ]
        events = [Transcribe(language="en"), AudioStart(16000, 2, 1), *chunks, AudioStop()]
        return await self.send(*(event.event() for event in events))

    async def type(self, text, satellite="kitchen"):
        reply = await self.send(Transcript(text, context={"satellite_id": satellite}).event())
        assert reply.type == "handled", reply
        return reply.data["text"]

    async def say(self, *clips):
        return await self.type(Transcript.from_event(await self.transcribe(*clips)).text)


@contextlib.contextmanager
def bridge(*flags):
    port = free_port()
    with serving(["earwitness-wyoming", "--listen", f"127.0.0.1:{port}", *flags], port):
        yield Assist(port)


class Recognizer:
    """Stands for the user's own recogniser, and hears whatever `text` is."""

    text = ""
    heard_bytes = 0

    def handler(self, *streams):
        recognizer = self

        class Handler(AsyncEventHandler):
            async def handle_event(self, event):
                recognizer.heard_bytes += len(event.payload or b"")
                if AudioStop.is_type(event.type):
                    await self.write_event(Transcript(recognizer.text).event())
                return True

        return Handler(*streams)


@pytest.fixture
async def recognizer():
    recognizer, server = Recognizer(), AsyncTcpServer("127.0.0.1", free_port())
    recognizer.flags = ("--recognizer", f"tcp://127.0.0.1:{server.port}")
    await server.start(recognizer.handler)
    yield recognizer
    await server.stop()


async def test_it_remembers_as_it_transcribes_and_knows_who_asks(memory):
    memory.enroll("Ada", clip("ada-3"), clip("ada-4"), clip("ada-5"))
    with bridge() as assist:
        about = Info.from_event(await assist.send(Describe().event()))
        assert about.asr[0].models[0].languages == about.handle[0].models[0].languages == ["en"]
        assert "Wednesday" in (await assist.transcribe("ada-2")).data["text"]
        memory.remember("My trombone lesson is on Saturday at nine.", speaker="Dov")
        before = count(memory, "trombone lesson")
        answers = {await assist.say("question-trombone") for _ in range(5)}
        assert len(answers) == 1
        assert "Wednesday" in answers.pop()
        assert count(memory, "trombone lesson") == before
        assert sum(record.query for record in memory.records()) == 5
        # Typed, the same words have no voice, and the abstention is no error.
        assert "Wednesday" not in await assist.type("When is my trombone lesson?")
        assert (await assist.transcribe()).data["text"] == ""


async def test_remember_and_forget_are_confirmed_aloud(memory, recognizer):
    with bridge(*recognizer.flags) as assist:

        async def say(text, voice="thank-you"):
            recognizer.text = text
            return await assist.say(voice)

        assert "haven't" in await assist.type("Forget that.")
        assert await assist.type("Remember that the oars are in the loft") == "I'll remember that."
        assert await say("Remember that the spare bulb is in the drawer.", "ada-1") == (
            "I'll remember that."
        )
        memory.remember("Remember that the spare bulb is in a drawer", device="always-on")
        assert "drawer" in await say("Where is the spare bulb?")
        assert "spare bulb" in await say("Forget that.")
        assert "nothing" in await say("No.")
        assert "nothing to confirm" in await say("Yes.")
        assert "spare bulb" in await say("Forget that.")
        assert "nothing to confirm" in await assist.type("Yes", satellite="bedroom")
        assert "drawer" in " ".join(spoken(memory))
        assert "forgotten" in await say("Yes.")
        assert "drawer" not in " ".join(spoken(memory))
        assert "loft" in await assist.type("Where are the oars?")


async def test_an_introduction_names_the_past_but_never_renames(memory, recognizer):
    with bridge(*recognizer.flags) as assist:

        async def say(text, *voice):
            recognizer.text = text
            return await assist.say(*voice)

        await say("I planted tulips.", "bea-1", "bea-2")
        assert "voice" not in await say("This is wonderful.", "bea-5")
        assert await say("This is Anna.", "bea-3") == "Shall I remember this voice as Anna?"
        assert not memory.records()[0].speaker.name
        assert "Hello, Anna" in await say("Yes.", "yeah")
        assert memory.records()[0].speaker.name == "Anna"
        assert "sound like Anna" in await say("This is Zoe.", "bea-4")
        assert "more of your voice" in await assist.type("This is Zoe")
    assert [speaker.name for speaker in memory.list_speakers() if speaker.name] == ["Anna"]
    assert memory.records(v1.RecordFilter(speakers=["Anna"]))[0].text_supplied


async def test_with_its_own_recogniser_commands_work_while_the_daemon_is_down(recognizer, nowhere):
    recognizer.text = "Turn on the lamp."
    with bridge("--server", nowhere, *recognizer.flags) as assist:
        assert (await assist.transcribe("ada-1")).data["text"] == "Turn on the lamp."
        assert recognizer.heard_bytes == len(samples("ada-1"))
        reply = await assist.send(Transcript("Where is the canoe?").event())
        assert (reply.type, reply.data["text"]) == ("not-handled", "I can't reach my memory.")


async def test_failures_are_error_events_and_the_bridge_goes_on(nowhere):
    with bridge("--server", nowhere) as assist:
        assert "not available" in (await assist.transcribe("ada-1")).data["text"]
        assert "malformed" in (await assist.send(Event("transcript"))).data["text"]
        assert (await assist.send(Describe().event())).type == "info"
    with bridge("--recognizer", nowhere) as assist:
        assert "recogniser" in (await assist.transcribe("ada-1")).data["text"]


async def test_only_allowed_peers_are_served():
    with bridge("--allow", "127.0.0.2") as assist:
        with contextlib.suppress(ConnectionError):
            assert await assist.send(Describe().event()) is None
        reader, writer = await asyncio.open_connection(
            "127.0.0.1", assist.port, local_addr=("127.0.0.2", 0)
        )
        writer.write(b'{"type": "describe"}\n')
        assert b"info" in await reader.readline()
        writer.close()
    command = ["earwitness-wyoming", "--listen", f"0.0.0.0:{free_port()}"]
    refused = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert refused.returncode == 2
    assert "name them with --allow" in refused.stderr
