"""Talks to the bridge as Home Assistant does: a new connection for each utterance and reply."""

import asyncio
import contextlib
import re
import subprocess
from datetime import UTC, datetime

import pytest
from conftest import clip, count, free_port, samples, serving, spoken, told, turns
from earwitness import v1
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.event import Event
from wyoming.handle import Handled, NotHandled
from wyoming.info import Describe, Info
from wyoming.intent import Intent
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

    async def say(self, *clips, satellite="kitchen"):
        return await self.type(Transcript.from_event(await self.transcribe(*clips)).text, satellite)


@contextlib.contextmanager
def bridge(*flags, **options):
    port = free_port()
    command = ["earwitness-wyoming", "--listen", f"127.0.0.1:{port}", "--deadline", "60", *flags]
    with serving(command, port, **options):
        yield Assist(port)


class Recognizer:
    """Stands for the user's own recogniser, which hears whatever `text` is, and for their agent."""

    text = ""
    heard_bytes = 0
    refuses = False

    def handler(self, *streams):
        recognizer = self

        class Handler(AsyncEventHandler):
            async def handle_event(self, event):
                recognizer.heard_bytes += len(event.payload or b"")
                if AudioStop.is_type(event.type):
                    await self.write_event(Transcript(recognizer.text).event())
                elif Transcript.is_type(event.type):
                    text = event.data["text"]
                    reply = Handled(f"Other: {text}", continue_conversation="timer" in text)
                    reply = NotHandled("Other: sorry.") if recognizer.refuses else reply
                    await self.write_event(
                        (Intent("HassTurnOn") if "lamp" in text else reply).event()
                    )
                return True

        return Handler(*streams)


@pytest.fixture
async def recognizer():
    recognizer, server = Recognizer(), AsyncTcpServer("127.0.0.1", free_port())
    recognizer.flags = ("--recognizer", f"tcp://127.0.0.1:{server.port}")
    recognizer.as_agent = ("--agent", f"127.0.0.1:{server.port}")
    await server.start(recognizer.handler)
    yield recognizer
    await server.stop()


@pytest.fixture
def house(memory, recognizer):
    """Gives a function that says any words in a voice and a room, and returns the reply."""
    memory.enroll("Ada", clip("ada-3"), clip("ada-4"), clip("ada-5"))
    memory.enroll("Dov", clip("dov-3"), clip("dov-4"), clip("dov-5"))
    with bridge(*recognizer.flags) as assist:

        async def say(voice, text, room="kitchen"):
            recognizer.text = text
            if room is None:  # Home Assistant handles it by itself.
                return await assist.transcribe(voice)
            return await (assist.say(voice, satellite=room) if voice else assist.type(text, room))

        yield say


async def test_it_remembers_as_it_transcribes_and_knows_who_asks(memory):
    memory.enroll("Ada", clip("ada-3"), clip("ada-4"), clip("ada-5"))
    with bridge() as assist:
        about = Info.from_event(await assist.send(Describe().event()))
        assert about.asr[0].models[0].languages == about.handle[0].models[0].languages == ["en"]
        assert not about.asr[0].prefers_auto_gain_enabled
        assert not about.asr[0].prefers_noise_reduction_enabled
        assert "Wednesday" in (await assist.transcribe("ada-2")).data["text"]
        memory.remember("My trombone lesson is on Saturday at nine.", speaker="Dov")
        before = count(memory, "trombone lesson")
        answers = {await assist.say("question-trombone") for _ in range(3)}
        assert len(answers) == 1
        assert "Wednesday" in answers.pop()
        assert count(memory, "trombone lesson") == before
        assert sum(record.query for record in memory.records()) == 3
        # Typed, the same words have no voice, and the abstention is no error.
        assert "Wednesday" not in await assist.type("When is my trombone lesson?")
        assert (await assist.transcribe()).data["text"] == ""


async def test_remember_and_forget_are_confirmed_aloud(memory, recognizer):
    with bridge(*recognizer.flags) as assist:

        async def say(text, voice="ada-2"):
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


async def test_forget_that_means_the_askers_own_last_fact(memory, house):
    await house("ada-1", "The spare key is under the blue pot.")
    await house("ada-2", "Turn on the kitchen light.", room=None)
    await house("dov-1", "My locker code is 4417.", "study")
    assert "haven't" in await house("", "Forget that.", "a-chat")
    assert "haven't" in await house("cleo-1", "Forget that.", "study")
    assert "locker" in await house("dov-2", "Forget that.", "kitchen")
    assert "nothing" in await house("dov-2", "No, forget it.", "kitchen")
    assert (
        await house("ada-2", "Forget that.")
        == 'Shall I forget "The spare key is under the blue pot"?'
    )
    assert "forgotten" in await house("ada-2", "Yes, forget it.")
    assert "haven't" in await house("ada-2", "Forget that.")
    assert [text for text, query in turns(memory) if not query] == [
        "Turn on the kitchen light.",
        "My locker code is 4417.",
    ]


async def test_a_topic_is_forgotten_with_the_echo_of_the_offer(memory, house):
    memory.remember("The gate code is 8841.", speaker="Ada")
    memory.remember("The oars are in the loft.", speaker="Ada")
    assert "nothing about" in await house("", "Forget my passport number.")
    assert "command line" in await house("", "Forget everything.")
    offer = await house("dov-1", "Forget the gate code.")
    assert offer == 'Shall I forget "The gate code is 8841"?'
    memory.remember(offer, device="always-on")
    assert "forgotten" in await house("dov-2", "Okay.")
    assert spoken(memory) == ["the oars are in the loft.", "okay."]


async def test_the_offer_reads_out_what_a_topic_would_take(memory):
    with bridge() as assist:
        assert await assist.type("Forget the gate code.") == "I remember nothing about that."
        codes = [f"The gate code is {8840 + n}" for n in range(7)]
        for code in codes[0], *codes[:2]:
            memory.remember(code, speaker="Ada")
        assert await assist.type("Forget the gate code.") == (
            f'I remember 2 things about that: "{codes[0]}"; "{codes[1]}". Shall I forget them?'
        )
        for code in codes[2:]:
            memory.remember(code, speaker="Ada")
        assert f'"{codes[4]}"; and 2 more.' in await assist.type("Forget the gate code.")
        assert "forgotten" in await assist.type("Forget them.")
    assert not spoken(memory)


async def test_a_private_fact_is_told_only_to_its_speaker(memory, house):
    await house("ada-1", "Dov's present is in the attic.")
    assert await house("ada-2", "Keep that private.") == "I'll tell that only to you, Ada."
    assert "Dov" in await house("dov-1", "The cake is in the cellar. Don't tell anyone.", "study")
    assert "attic" in await house("ada-2", "Where is Dov's present?")
    assert "attic" not in await house("dov-2", "Where is Dov's present?")
    assert "attic" not in await house("", "Forget that.")
    assert "cellar" not in await house("ada-2", "Where is the cake?")
    assert "kept nothing" in await house("", "The ring is in the vase, keep that private.")
    assert "kept nothing" in await house("", "Keep this private: the ring is in the vase.")
    assert not re.search("attic|cellar|vase", " ".join(spoken(memory)))


async def test_nothing_is_kept_during_a_pause(memory, house):
    assert (await house("ada-1", "Stop listening for an hour.")).endswith("for 1 hour.")
    left = memory.list_devices().paused_until_time.ToDatetime(UTC) - datetime.now(UTC)
    assert left.total_seconds() == pytest.approx(3600, abs=120)
    assert "kept nothing" in await house("ada-2", "The ring is in the vase.")
    assert await house("ada-2", "Start listening again.") == "I'm listening again."
    assert await house("ada-2", "The oars are in the loft.") == "I'll remember that."
    assert [text for text, query in turns(memory) if not query] == ["The oars are in the loft."]


async def test_facts_are_acknowledged_however_they_are_put(memory, house):
    asked = "Put me down for the third of March, would you?"
    assert await house("ada-1", asked) == "I'll remember that."
    assert await house("", "The ladder is in the shed.") == "I'll remember that."
    assert "can't remind you" in await house("", "Remember to water the ferns.")
    assert "can't set reminders" in await house("", "Remind me to call the vet at five.")
    assert "no question or command" in await house("", "Turn on the lamp.")
    introduced = "My name is Anna and I am allergic to nuts."
    assert await house("", introduced) == "I'll remember that."
    kept = [asked, "The ladder is in the shed.", "Remember to water the ferns.", introduced]
    assert turns(memory) == [(text, False) for text in kept]


async def test_a_follow_up_stays_in_its_room(memory, house):
    memory.remember("The ladder is in the shed.", speaker="Ada")
    memory.remember("The hammer is in the cellar.", speaker="Dov")
    assert (await house("", "How many times did Ada speak today?")).startswith("1 time")
    assert "1 time" not in await house("", "What about Dov?", "study")
    assert (await house("", "What about Dov?")).startswith("1 time")


async def test_other_talk_goes_to_the_other_agent(memory, recognizer, nowhere):
    with bridge(*recognizer.as_agent) as assist:
        assert await assist.type("The ladder is in the shed.") == "I'll remember that."
        assert "shed" in await assist.type("Where is the ladder?")
        assert await assist.type("Tell me a joke.") == "Other: Tell me a joke."
        assert await assist.type("Set a timer.") == "Other: Set a timer."
        assert (
            await assist.type("The pasta needs ten minutes.")
            == "Other: The pasta needs ten minutes."
        )
        assert (await assist.send(Transcript("Turn on the lamp.").event())).type == "intent"
    with bridge("--server", nowhere, *recognizer.as_agent) as assist:
        assert await assist.type("Tell me a joke.") == "Other: Tell me a joke."
        assert (
            (await assist.send(Transcript("Forget that.").event())).data["text"].startswith("You")
        )
        assert (await assist.send(Transcript("Stop listening.").event())).type == "not-handled"


async def test_the_other_agent_gets_the_questions_that_the_memory_cannot_answer(memory, recognizer):
    told(memory, "The ladder is in the shed.", "Ada")
    with bridge(*recognizer.as_agent) as assist:
        for text in (
            "What's the weather tomorrow?",
            "How long do I boil an egg?",
            "When is my flight?",
        ):
            assert await assist.type(text) == f"Other: {text}"
        recognizer.refuses = True
        assert await assist.type("When is my flight?") == "I haven't heard anything about that."
        both = await assist.type("I sold the bicycle today. Where is the ladder?")
        assert both.startswith("I'll remember that.")
        assert "shed" in both
        assert "oiled" not in await assist.type("I oiled the gate today. Where is the kettle?")
    assert len(turns(memory)) == 3


async def test_a_frozen_daemon_is_given_up_on_and_logged(daemon, tmp_path):
    log = tmp_path / "log"
    with log.open("w") as file, bridge("--deadline", "0.3", stderr=file) as assist, daemon.frozen():
        assert "did not transcribe" in (await assist.transcribe("ada-1")).data["text"]
        reply = await assist.send(Transcript("Where is the canoe?").event())
        assert (reply.type, reply.data["text"]) == ("not-handled", "I can't reach my memory.")
    assert "did not reply within 0.3 s" in log.read_text()
    assert "canoe" not in log.read_text()


async def test_an_introduction_names_the_past_but_never_renames(memory, recognizer):
    with bridge(*recognizer.flags) as assist:

        async def say(text, *voice):
            recognizer.text = text
            return await assist.say(*voice)

        await say("I planted tulips.", "bea-1", "bea-2")
        assert "voice" not in await say("This is wonderful.", "bea-5")
        await say("This is Anna.", "bea-3")
        assert "Hello" not in await say("Okay, forget it.", "yeah")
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
