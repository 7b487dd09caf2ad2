"""Runs real pipelines, with Pipecat's own aggregators and a scripted recogniser and LLM."""

import asyncio
import contextlib
import socket

import earwitness
import pytest
from conftest import clip, count, samples, told, turns
from earwitness import v1
from earwitness.bridges.pipecat import Memory
from pipecat.frames import frames
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import (
    LLMContextAggregatorPair,
    LLMUserAggregatorParams,
)
from pipecat.processors.frame_processor import FrameProcessor
from pipecat.turns.user_mute import AlwaysUserMuteStrategy
from pipecat.turns.user_turn_strategies import EagerUserTurnStrategies, ExternalUserTurnStrategies
from pipecat.workers.runner import WorkerRunner

REPLY = "The canoe is a fine boat."


def audio(name):
    data = samples(name)
    pieces = [data[at : at + 3200] for at in range(0, len(data), 3200)]
    return [frames.InputAudioRawFrame(piece, 16000, 1) for piece in pieces]


class ScriptedLlm(FrameProcessor):
    def __init__(self):
        super().__init__()
        self.prompt = None

    async def process_frame(self, frame, direction):
        await super().process_frame(frame, direction)
        if not isinstance(frame, frames.LLMContextFrame):
            return await self.push_frame(frame, direction)
        self.prompt = list(frame.context.get_messages())
        await self.push_frame(frames.LLMFullResponseStartFrame())
        await self.push_frame(frames.LLMTextFrame(REPLY))
        await self.push_frame(frames.LLMFullResponseEndFrame())


class Bot:
    """Each way of taking a turn returns the messages that the LLM was shown."""

    def __init__(self, client, params, recalls, options):
        params = {"user_turn_strategies": ExternalUserTurnStrategies()} | params
        self.context = LLMContext()
        user, assistant = LLMContextAggregatorPair(
            self.context, user_params=LLMUserAggregatorParams(**params)
        )
        self.llm, self.replies, self.accepted = ScriptedLlm(), asyncio.Queue(), asyncio.Queue()
        memory = Memory(client, assistant, **options)
        assistant.add_event_handler(
            "on_assistant_turn_stopped", lambda _, m: self.replies.put_nowait(m)
        )
        user.add_event_handler(
            "on_user_turn_message_added", lambda _, m: self.accepted.put_nowait(m)
        )
        self.user = user
        pipeline = Pipeline([memory.tap, user, *[memory.recall] * recalls, self.llm, assistant])
        self.task = PipelineWorker(pipeline, enable_rtvi=False)

    async def send(self, *sent):
        await self.task.queue_frames(sent)
        await asyncio.wait_for(self.replies.get(), 120)
        return self.llm.prompt

    async def say(self, name, text, before=()):
        return await self.send(*before, *speech(name), *ending(text))

    async def type(self, text):
        message = {"role": "user", "content": text}
        return await self.send(frames.LLMMessagesAppendFrame([message], run_llm=True))


def speech(name):
    return [frames.VADUserStartedSpeakingFrame(), frames.UserStartedSpeakingFrame(), *audio(name)]


def ending(text):
    return [
        frames.TranscriptionFrame(text, "", "", finalized=True),
        frames.VADUserStoppedSpeakingFrame(),
        frames.UserStoppedSpeakingFrame(),
    ]


@contextlib.asynccontextmanager
async def running(address=None, params=None, recalls=True, **options):
    async with earwitness.AsyncClient(address) as client:
        bot = Bot(client, params or {}, recalls, options)
        runner = WorkerRunner(handle_sigint=False)
        await runner.add_workers(bot.task)
        run = asyncio.create_task(runner.run())
        try:
            yield bot
        finally:
            await bot.task.queue_frame(frames.EndFrame())
            await run


def recalled(prompt):
    return [message["content"] for message in prompt if message["role"] == "developer"]


async def test_it_stores_both_sides_and_recalls_for_the_llm(memory):
    memory.enroll("Ada", clip("ada-3"), clip("ada-4"), clip("ada-5"))
    async with running(deadline=60) as bot:
        await bot.say("ada-1", "The canoe is stored behind the boathouse.")
        before = count(memory, "canoe")
        prompts = [await bot.say("question-canoe", "Where is the canoe stored?") for _ in range(3)]
    for prompt in prompts:
        assert prompt[-1] == {"role": "user", "content": "Where is the canoe stored?"}
        [note] = recalled(prompt)
        assert "boathouse" in note
        assert "Ada" in note
        assert "Where" not in note
    assert count(memory, "canoe") == before == "1"

    said = memory.records(v1.RecordFilter(roles=[v1.ROLE_PERSON]))
    assert said[0].text_supplied
    assert said[0].speaker.name == "Ada"
    assert [record.query for record in said] == [False] + [True] * 3
    replies = memory.records(v1.RecordFilter(roles=[v1.ROLE_ASSISTANT]))
    assert [(r.text, r.query) for r in replies] == [(REPLY, False)] + [(REPLY, True)] * 3


async def test_the_bots_echo_is_credited_to_nobody(memory):
    echo = [frames.BotStartedSpeakingFrame(), *audio("emil-1"), frames.BotStoppedSpeakingFrame()]
    async with running(deadline=60, speaker="Bea") as bot:
        await bot.say("bea-1", "I planted tulips.", before=echo)
    [said] = memory.records(v1.RecordFilter(roles=[v1.ROLE_PERSON]))
    assert (said.speaker.name, said.text) == ("Bea", "I planted tulips.")
    assert said.duration.ToMilliseconds() <= len(samples("bea-1")) / 32
    assert [speaker.name for speaker in memory.list_speakers()] == ["Bea"]


async def test_the_tap_alone_stores_by_the_callers_own_rule(memory):
    async with running(recalls=False, is_query=lambda text: "tulips" in text) as bot:
        await bot.say("bea-1", "I planted tulips.")
        assert not recalled(await bot.say("bea-2", "Where is the lantern?"))
    assert turns(memory) == [("I planted tulips.", True), ("Where is the lantern?", False)]
    assert all(r.prosody.pitch_hz for r in memory.records(v1.RecordFilter(roles=[v1.ROLE_PERSON])))


async def test_words_said_just_before_a_hang_up_are_stored(memory):
    async with running(deadline=60) as bot:
        await bot.task.queue_frames([*speech("bea-1"), ending("I planted tulips.")[0]])
        await bot.task.flush_pipeline()
        await bot.task.cancel()
    assert turns(memory) == [("I planted tulips.", False)]


async def test_muted_speech_leaves_no_record(memory):
    mute = {"user_mute_strategies": [AlwaysUserMuteStrategy()]}
    async with running(params=mute, deadline=60, speaker="Bea") as bot:
        unmuted = asyncio.Event()
        bot.user.add_event_handler("on_user_mute_stopped", lambda _: unmuted.set())
        aside = [*speech("dov-1"), *ending("My PIN is 4417.")]
        await bot.task.queue_frames([frames.BotStartedSpeakingFrame(), *aside])
        await bot.task.flush_pipeline()
        await bot.task.queue_frame(frames.BotStoppedSpeakingFrame())
        await unmuted.wait()
        await bot.say("bea-1", "I planted tulips.")
    assert sorted(record.text for record in memory.records()) == ["I planted tulips.", REPLY]


async def test_typed_turns_are_stored_and_only_the_memorys_replies_are_no_evidence(memory):
    async with running(deadline=60, speaker="Ada", metadata={"call": "7"}) as bot:
        await bot.type("The ladder is in the shed.")
        assert not recalled(await bot.type("Which laptop should I buy?"))
        await bot.type("What is the capital of Peru?")
        [note] = recalled(await bot.type("Where is the ladder?"))
    assert "The memory's answer" in note
    assert [query for _, query in turns(memory)] == [False, False, False, True]
    assert [query for _, query in turns(memory, v1.ROLE_ASSISTANT)] == [False, False, False, True]
    assert len(memory.records(v1.RecordFilter(metadata={"call": "7"}))) == 8


async def test_a_speculation_that_holds_ends_its_turn(memory):
    memory.enroll("Ada", clip("ada-3"), clip("ada-4"), clip("ada-5"))
    # The note can hold this only if the voice is known before the turn is stored.
    told(memory, "My trombone lesson is on Wednesday.", "Ada", private=True)
    told(memory, "The canoe is behind the boathouse.", "Dov")
    question = "When is my trombone lesson?"
    eager = {"user_turn_strategies": EagerUserTurnStrategies(speculation_timeout=120)}
    async with running(params=eager, deadline=60) as bot:
        assert "boathouse" in str(await bot.say("ada-1", "Where is the canoe?"))
        guess = frames.EagerTranscriptionFrame(question, "", "")
        [note] = recalled(await bot.send(*speech("question-trombone"), guess))
        assert question not in str(turns(memory))
        await bot.task.queue_frames(ending(question))
        await asyncio.wait_for(bot.accepted.get(), 120)
        assert not recalled(bot.context.get_messages())
    assert turns(memory)[1:] == [("Where is the canoe?", True), (question, True)]
    assert memory.records(v1.RecordFilter(roles=[v1.ROLE_PERSON]))[-1].speaker.name == "Ada"
    assert "Wednesday" in note.partition("The memory's answer")[2]


@pytest.mark.parametrize("keep_out", [False, True])
async def test_nothing_is_written_once_the_space_is_deleted(memory, keep_out):
    async with running(deadline=60) as bot:
        await bot.say("bea-1", "I planted tulips.")
        while not turns(memory, v1.ROLE_ASSISTANT):
            await asyncio.sleep(0.05)
        memory.delete_space(keep_out=keep_out)
        await bot.type("The ladder is in the shed.")
        await bot.say("bea-2", "The lantern needs batteries.")
    assert memory.space not in [space.name for space in memory.list_spaces()]


async def test_a_turn_goes_on_when_the_daemon_is_down(nowhere):
    async with running(nowhere) as bot:
        prompt = await bot.say("question-canoe", "Where is the canoe stored?")
    assert prompt == [{"role": "user", "content": "Where is the canoe stored?"}]


async def test_a_turn_goes_on_when_the_daemon_hangs():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        async with running(f"127.0.0.1:{silent.getsockname()[1]}", deadline=0.1) as bot:
            prompt = await bot.say("question-canoe", "Where is the canoe stored?")
            silent.close()
    assert prompt == [{"role": "user", "content": "Where is the canoe stored?"}]
