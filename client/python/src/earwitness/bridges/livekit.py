"""Gives a LiveKit Agents session a memory. A daemon that is down or slow holds no turn back."""

import contextlib
import time
from collections.abc import AsyncIterable, AsyncIterator, Callable, Mapping
from typing import Any

from livekit import rtc
from livekit.agents import (
    Agent,
    AgentSession,
    AgentStateChangedEvent,
    ConversationItemAddedEvent,
    FlushSentinel,
    ModelSettings,
    UserInputTranscribedEvent,
    UserStateChangedEvent,
    get_job_context,
    llm,
    stt,
)

from earwitness import AsyncClient
from earwitness.bridges.conversation import DEADLINE_SECONDS, TOKEN_BUDGET, Conversation


class Memory:
    """One session's memory. Make it before the session starts, and give it to each `MemoryAgent`.

    It stores the turns that enter the session's history, and closes with the session. The options
    are `Conversation`'s.
    """

    def __init__(
        self,
        client: AsyncClient,
        agent_session: AgentSession[Any],
        *,
        speaker: str = "",
        session: str = "",
        device: str = "livekit",
        metadata: Mapping[str, str] | None = None,
        deadline: float = DEADLINE_SECONDS,
        token_budget: int = TOKEN_BUDGET,
        decline_llm: bool = True,
        is_query: Callable[[str], bool] | None = None,
    ) -> None:
        self._conversation = Conversation(
            client,
            speaker=speaker,
            session=session,
            device=device,
            metadata=metadata,
            deadline=deadline,
            token_budget=token_budget,
            decline_llm=decline_llm,
            is_query=is_query,
        )
        self._transcripts: list[str] = []
        self._note = ("", "")  # A user message's id, and what was recalled for it.
        agent_session.on("user_state_changed", self._user_changed)
        agent_session.on("agent_state_changed", self._agent_changed)
        agent_session.on("user_input_transcribed", self._transcribed)
        agent_session.on("conversation_item_added", self._added)
        agent_session.on("close", lambda _: self._conversation.close())
        if job := get_job_context(required=False):
            job.add_shutdown_callback(self.aclose)

    async def tap(self, audio: AsyncIterable[rtc.AudioFrame]) -> AsyncIterator[rtc.AudioFrame]:
        """For `stt_node`, which is given no audio that the session discards: passes it on."""
        async for frame in audio:
            self._conversation.hear(bytes(frame.data), frame.sample_rate, frame.num_channels)
            yield frame

    async def recall(self, chat_ctx: llm.ChatContext) -> llm.ChatContext:
        """For `llm_node`: a copy of `chat_ctx`, with what bears on the user's turn before it.

        Changing the context any earlier would cancel the session's preemptive generation.
        """
        spoken = [m for m in chat_ctx.messages() if m.role in ("user", "assistant")]
        turn = next((m for m in reversed(spoken) if m.role == "user"), None)
        if turn is None:
            return chat_ctx
        if turn.id != self._note[0]:  # The node runs again after each tool call.
            if turn is not spoken[-1]:
                return chat_ctx
            self._note = (turn.id, await self._conversation.recall(turn.text_content or ""))
        if not self._note[1]:
            return chat_ctx
        chat_ctx = chat_ctx.copy()
        note = llm.ChatMessage(role="system", content=[self._note[1]], created_at=turn.created_at)
        chat_ctx.items.insert(chat_ctx.items.index(turn), note)
        return chat_ctx

    async def aclose(self) -> None:
        """Waits until the last turns are stored. A job does so by itself as it shuts down."""
        await self._conversation.close()

    def _user_changed(self, event: UserStateChangedEvent) -> None:
        seconds_ago = max(0, time.time() - event.created_at)
        if event.new_state == "speaking":
            self._conversation.speech_started(seconds_ago)
        elif event.old_state == "speaking":
            self._conversation.speech_stopped(seconds_ago)

    def _agent_changed(self, event: AgentStateChangedEvent) -> None:
        self._conversation.playback(event.new_state == "speaking")

    def _transcribed(self, event: UserInputTranscribedEvent) -> None:
        if event.is_final and event.transcript.strip():
            self._transcripts.append(event.transcript.strip())

    def _added(self, event: ConversationItemAddedEvent) -> None:
        if not isinstance(event.item, llm.ChatMessage):
            return
        text = event.item.text_content or ""
        if event.item.role == "user":
            heard, self._transcripts = self._transcripts, []
            self._conversation.said(text, typed=not any(part in text for part in heard))
        elif event.item.role == "assistant":
            self._conversation.replied(text)


class MemoryAgent(Agent):
    """An `Agent` that hears and recalls through `memory`. Other arguments are `Agent`'s."""

    def __init__(self, memory: Memory, **arguments: Any) -> None:  # noqa: ANN401
        super().__init__(**arguments)
        self.memory = memory

    def stt_node(
        self, audio: AsyncIterable[rtc.AudioFrame], model_settings: ModelSettings
    ) -> AsyncIterable[stt.SpeechEvent | str]:
        return Agent.default.stt_node(self, self.memory.tap(audio), model_settings)

    async def llm_node(
        self, chat_ctx: llm.ChatContext, tools: list[llm.Tool], model_settings: ModelSettings
    ) -> AsyncIterable[llm.ChatChunk | str | FlushSentinel]:
        chat_ctx = await self.memory.recall(chat_ctx)
        chunks = Agent.default.llm_node(self, chat_ctx, tools, model_settings)
        async with contextlib.aclosing(chunks):
            async for chunk in chunks:
                yield chunk
