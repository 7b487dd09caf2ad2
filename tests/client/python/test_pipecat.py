"""Runs real pipelines, with Pipecat's own aggregators and a scripted recogniser and LLM."""

import asyncio
import contextlib
import socket

import earwitness
from conftest import clip, count, samples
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
from pipecat.turns.user_turn_strategies import ExternalUserTurnStrategies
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


@contextlib.asynccontextmanager
async def bot(address=None, **options):
    """Gives a function that speaks a turn, and returns the messages that the LLM was shown."""
    turns = LLMUserAggregatorParams(user_turn_strategies=ExternalUserTurnStrategies())
    user, assistant = LLMContextAggregatorPair(LLMContext(), user_params=turns)
    llm, replies = ScriptedLlm(), asyncio.Queue()
    assistant.add_event_handler("on_assistant_turn_stopped", lambda _, m: replies.put_nowait(m))
    async with earwitness.AsyncClient(address) as client:
        memory = Memory(client, assistant, **options)
        pipeline = Pipeline([memory.tap, user, memory.recall, llm, assistant])
        task = PipelineWorker(pipeline, enable_rtvi=False)
        runner = WorkerRunner(handle_sigint=False)
        await runner.add_workers(task)
        running = asyncio.create_task(runner.run())

        async def say(name, text, before=()):
            await task.queue_frames(
                [
                    *before,
                    frames.VADUserStartedSpeakingFrame(),
                    frames.UserStartedSpeakingFrame(),
                    *audio(name),
                    frames.TranscriptionFrame(text, "", "", finalized=True),
                    frames.VADUserStoppedSpeakingFrame(),
                    frames.UserStoppedSpeakingFrame(),
                ]
            )
            await asyncio.wait_for(replies.get(), 120)
            return llm.prompt

        try:
            yield say
        finally:
            await task.queue_frame(frames.EndFrame())
            await running


def recalled(prompt):
    return [message["content"] for message in prompt if message["role"] == "developer"]


async def test_it_stores_both_sides_and_recalls_for_the_llm(memory):
    memory.enroll("Ada", clip("ada-3"), clip("ada-4"), clip("ada-5"))
    async with bot(deadline=60) as say:
        await say("ada-1", "The canoe is stored behind the boathouse.")
        before = count(memory, "canoe")
        prompts = [await say("question-canoe", "Where is the canoe stored?") for _ in range(5)]
    for prompt in prompts:
        assert prompt[-1] == {"role": "user", "content": "Where is the canoe stored?"}
        assert recalled(prompt) == recalled(prompts[0])
    [note] = recalled(prompts[0])
    assert "boathouse" in note
    assert "Ada" in note
    assert count(memory, "canoe") == before == "1"

    said = memory.records(v1.RecordFilter(roles=[v1.ROLE_PERSON]))
    assert said[0].text_supplied
    assert said[0].speaker.name == "Ada"
    assert [record.query for record in said] == [False] + [True] * 5
    replies = memory.records(v1.RecordFilter(roles=[v1.ROLE_ASSISTANT]))
    assert [(r.text, r.query) for r in replies] == [(REPLY, False)] + [(REPLY, True)] * 5


async def test_the_bots_echo_is_credited_to_nobody(memory):
    echo = [frames.BotStartedSpeakingFrame(), *audio("emil-1"), frames.BotStoppedSpeakingFrame()]
    async with bot(deadline=60, speaker="Bea") as say:
        await say("bea-1", "I planted tulips.", before=echo)
    [said] = memory.records(v1.RecordFilter(roles=[v1.ROLE_PERSON]))
    assert (said.speaker.name, said.text) == ("Bea", "I planted tulips.")
    assert said.duration.ToMilliseconds() <= len(samples("bea-1")) / 32
    assert [speaker.name for speaker in memory.list_speakers()] == ["Bea"]


async def test_a_turn_goes_on_when_the_daemon_is_down(nowhere):
    async with bot(nowhere) as say:
        prompt = await say("question-canoe", "Where is the canoe stored?")
    assert prompt == [{"role": "user", "content": "Where is the canoe stored?"}]


async def test_a_turn_goes_on_when_the_daemon_hangs():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        async with bot(f"127.0.0.1:{silent.getsockname()[1]}", deadline=0.1) as say:
            prompt = await say("question-canoe", "Where is the canoe stored?")
            silent.close()
    assert prompt == [{"role": "user", "content": "Where is the canoe stored?"}]
