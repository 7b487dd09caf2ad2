"""Runs a real `AgentSession` with no server, and a scripted recogniser and LLM."""

import asyncio
import contextlib
from datetime import UTC, datetime

import earwitness
import pytest
from conftest import clip, samples, told, turns
from earwitness import v1
from earwitness.bridges.livekit import Memory, MemoryAgent
from livekit import rtc
from livekit.agents import DEFAULT_API_CONNECT_OPTIONS, AgentSession, function_tool, llm, stt
from livekit.agents.voice import io

REPLY = "That is good to know."


class Microphone(io.AudioInput):
    def __init__(self):
        super().__init__(label="test")
        self.frames = asyncio.Queue()

    async def __anext__(self):
        return await self.frames.get()


class ScriptedStt(stt.STT):
    """Marks each of the microphone's frames as done, and reports the events that it is given."""

    def __init__(self, microphone):
        super().__init__(capabilities=stt.STTCapabilities(streaming=True, interim_results=False))
        self.microphone = microphone

    async def _recognize_impl(self, *_, **__):
        raise NotImplementedError

    def report(self, kind, text=""):
        said = [stt.SpeechData(language="en", text=text)] if text else []
        self.events.send_nowait(stt.SpeechEvent(type=kind, alternatives=said))

    def stream(self, *, conn_options=DEFAULT_API_CONNECT_OPTIONS, **_):
        class Stream(stt.RecognizeStream):
            async def _run(stream):
                self.events = stream._event_ch
                async for _ in stream._input_ch:
                    # A closing session adds silence of its own.
                    with contextlib.suppress(ValueError):
                        self.microphone.frames.task_done()

        return Stream(stt=self, conn_options=conn_options)


class ScriptedLlm(llm.LLM):
    def __init__(self):
        super().__init__()
        self.prompts = asyncio.Queue()

    def chat(self, *, chat_ctx, tools=None, conn_options=DEFAULT_API_CONNECT_OPTIONS, **_):
        self.prompts.put_nowait([(m.role, m.text_content) for m in chat_ctx.messages()])
        delta = llm.ChoiceDelta(role="assistant", content=REPLY)
        if tools and chat_ctx.items[-1].type == "message":
            call = llm.FunctionToolCall(name="weather", arguments="{}", call_id="1")
            delta = llm.ChoiceDelta(role="assistant", tool_calls=[call])

        class Stream(llm.LLMStream):
            async def _run(self):
                self._event_ch.send_nowait(llm.ChatChunk(id="1", delta=delta))

        return Stream(self, chat_ctx=chat_ctx, tools=tools or [], conn_options=conn_options)


class Call:
    def __init__(self):
        self.microphone, self.llm, self.replies = Microphone(), ScriptedLlm(), asyncio.Queue()
        self.stt = ScriptedStt(self.microphone)
        handling = {
            "turn_detection": "stt",
            "endpointing": {"min_delay": 0},
            "preemptive_generation": {"enabled": True, "max_speech_duration": 600},
        }
        self.session = AgentSession(stt=self.stt, llm=self.llm, vad=None, turn_handling=handling)
        self.session.input.audio = self.microphone
        self.session.on(
            "conversation_item_added",
            lambda e: getattr(e.item, "role", "") == "assistant" and self.replies.put_nowait(e),
        )

    async def play(self, pcm):
        for at in range(0, len(pcm), 1600):
            piece = pcm[at : at + 1600]
            self.microphone.frames.put_nowait(rtc.AudioFrame(piece, 16000, 1, len(piece) // 2))
        await self.microphone.frames.join()

    async def say(self, name, text, *, guess=False):
        """Returns the one prompt that the turn cost."""
        await self.play(bytes(1600))
        self.stt.report(stt.SpeechEventType.START_OF_SPEECH)
        while self.session.user_state != "speaking":
            await asyncio.sleep(0.01)
        await self.play(samples(name))
        if guess:
            self.stt.report(stt.SpeechEventType.PREFLIGHT_TRANSCRIPT, text)
            prompt = await self.llm.prompts.get()
        self.stt.report(stt.SpeechEventType.FINAL_TRANSCRIPT, text)
        self.stt.report(stt.SpeechEventType.END_OF_SPEECH)
        await self.replies.get()
        prompt = prompt if guess else self.llm.prompts.get_nowait()
        assert self.llm.prompts.empty()
        return prompt

    async def type(self, text):
        await self.session.generate_reply(user_input=text)
        await self.replies.get()
        return self.llm.prompts.get_nowait()


@contextlib.asynccontextmanager
async def calling(address=None, tools=(), **options):
    async with asyncio.timeout(120), earwitness.AsyncClient(address) as client:
        call = Call()
        memory = Memory(client, call.session, **options)
        await call.session.start(MemoryAgent(memory, instructions="Be brief.", tools=list(tools)))
        try:
            yield call
        finally:
            await call.session.aclose()
            await memory.aclose()


def recalled(prompt):
    return [text for role, text in prompt if text.startswith("Recalled")]


async def test_it_knows_who_asks_at_one_llm_call_a_turn(memory):
    memory.enroll("Ada", clip("ada-3"), clip("ada-4"), clip("ada-5"))
    memory.remember("My trombone lesson is on Saturday.", speaker="Dov", device="phone")
    fact, question = "My trombone lesson is on Wednesday.", "When is my trombone lesson?"
    async with calling(deadline=60) as call:
        began = datetime.now(UTC)
        await call.play(bytes(4 * 32000))
        await call.say("ada-2", fact)
        prompts = [await call.say("question-trombone", question, guess=g) for g in (True, False)]
        assert "Recalled" not in str(call.session.history.to_dict())
    for prompt in prompts:
        assert prompt[-1] == ("user", question)
        [note] = recalled(prompt)
        assert "Wednesday" in note.partition("The memory's answer")[2]
    heard = memory.records(v1.RecordFilter(devices=["livekit"], roles=[v1.ROLE_PERSON]))
    assert [(r.text, r.query) for r in heard] == [(fact, False), (question, True), (question, True)]
    assert {record.speaker.name for record in heard} == {"Ada"}
    assert heard[0].prosody.pitch_hz > 0
    assert (heard[0].capture_time.ToDatetime(UTC) - began).total_seconds() > 3
    assert turns(memory, v1.ROLE_ASSISTANT) == [(REPLY, False), (REPLY, True), (REPLY, True)]


async def test_typed_turns_and_follow_ups(memory):
    told(memory, "The hammer is in the cellar.", "Dov")
    async with calling(deadline=60, speaker="Ada") as call:
        await call.type("The ladder is in the shed.")
        await call.type("What did Ada say?")
        [note] = recalled(await call.type("What about Dov?"))
    assert "cellar" in note.partition("The memory's answer")[2]
    assert [query for _, query in turns(memory)] == [False, False, True, True]


async def test_the_note_outlasts_a_tool_call(memory):
    @function_tool
    async def weather() -> str:
        """Gives the weather."""
        return "Fine."

    told(memory, "The ladder is in the shed.")
    async with calling(deadline=60, tools=[weather]) as call:
        before = recalled(await call.type("Where is the ladder?"))
        assert recalled(call.llm.prompts.get_nowait()) == before
    assert "shed" in before[0]


async def test_closing_the_session_ends_the_stream(memory):
    async with calling(deadline=60) as call:
        await call.say("bea-1", "I planted tulips.")
        assert memory.list_devices().devices[0].connected
        await call.session.aclose()
        while memory.list_devices().devices[0].connected:
            await asyncio.sleep(0.05)
    assert turns(memory) == [("I planted tulips.", False)]


@pytest.mark.parametrize("fault", ["down", "frozen"])
async def test_a_turn_goes_on_without_the_daemon(daemon, nowhere, fault):
    async with calling(nowhere if fault == "down" else None, deadline=0.1) as call:
        with daemon.frozen() if fault == "frozen" else contextlib.nullcontext():
            prompt = await call.say("question-canoe", "Where is the canoe stored?")
    assert prompt == [("system", "Be brief."), ("user", "Where is the canoe stored?")]
