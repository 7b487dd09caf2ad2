"""Gives a Pipecat pipeline a memory. A daemon that is down or slow never holds a turn back."""

from collections.abc import Awaitable, Callable, Iterator, Mapping

from pipecat.frames import frames
from pipecat.processors.aggregators.llm_context import LLMContext, LLMContextMessage
from pipecat.processors.aggregators.llm_response_universal import (
    AssistantTurnStoppedMessage,
    LLMAssistantAggregator,
    LLMUserAggregator,
    UserTurnMessageAddedMessage,
)
from pipecat.processors.frame_processor import FrameDirection, FrameProcessor
from pipecat.services.stt_service import STTService

from earwitness import AsyncClient
from earwitness.bridges.conversation import DEADLINE_SECONDS, HEADING, TOKEN_BUDGET, Conversation


class _Stage(FrameProcessor):
    """Shows each frame to `see`, and passes it on."""

    def __init__(
        self, name: str, see: Callable[[frames.Frame], Awaitable[None]], conversation: Conversation
    ) -> None:
        super().__init__(name=name)
        self._see = see
        self._conversation = conversation

    async def process_frame(self, frame: frames.Frame, direction: FrameDirection) -> None:
        await super().process_frame(frame, direction)
        await self._see(frame)
        await self.push_frame(frame, direction)

    async def cleanup(self) -> None:
        await super().cleanup()  # type: ignore[no-untyped-call]
        await self._conversation.close()


class Memory:
    """One conversation's memory, as two processors on either side of the user's aggregator:

        Pipeline([input, stt, memory.tap, user, memory.recall, llm, tts, output, assistant])

    It stores the turns that the aggregator accepts, with their audio, and those that are typed.
    `recall` adds what bears on the turn to the context. Replies are taken from `assistant`, as far
    as they were spoken. The options are `Conversation`'s.
    """

    def __init__(
        self,
        client: AsyncClient,
        assistant: LLMAssistantAggregator,
        *,
        speaker: str = "",
        session: str = "",
        device: str = "pipecat",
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
        self._context = assistant.context
        self._user: LLMUserAggregator | None = None
        self._recognizers: list[STTService] = []
        self._muted = False
        self._turn = ""

        self.tap: FrameProcessor = _Stage("EarwitnessTap", self._tap, self._conversation)
        self.recall: FrameProcessor = _Stage("EarwitnessRecall", self._recall, self._conversation)
        assistant.add_event_handler("on_assistant_turn_stopped", self._replied)

    def _find_neighbours(self) -> None:
        self._recognizers = [p for p in _walk(self.tap, "previous") if isinstance(p, STTService)]
        for processor in (*_walk(self.tap, "next"), *_walk(self.recall, "previous")):
            if self._user is None and isinstance(processor, LLMUserAggregator):
                self._user = processor
                processor.add_event_handler("on_user_turn_message_added", self._said)

    async def _tap(self, frame: frames.Frame) -> None:
        if isinstance(frame, frames.StartFrame):
            self._find_neighbours()
            if self._user is None:
                await self.tap.push_error("memory.tap must stand before the user's aggregator")
        elif isinstance(frame, frames.LLMMessagesAppendFrame):
            for message in frame.messages:
                self._conversation.said(_user_text(message), typed=True)
        elif isinstance(frame, frames.InputTextRawFrame):
            self._conversation.said(frame.text, typed=True)
        elif self.recall.previous is None:  # A pipeline that only stores.
            self._hear(frame)

    def _hear(self, frame: frames.Frame) -> None:
        """Best done past the aggregator, which lets no muted audio through."""
        conversation = self._conversation
        if isinstance(frame, frames.InputAudioRawFrame):
            if not self._muted and not any(stt.is_muted for stt in self._recognizers):
                conversation.hear(frame.audio, frame.sample_rate, frame.num_channels)
        elif isinstance(frame, frames.UserMuteStartedFrame | frames.UserMuteStoppedFrame):
            self._muted = isinstance(frame, frames.UserMuteStartedFrame)
        elif isinstance(frame, frames.BotStartedSpeakingFrame | frames.BotStoppedSpeakingFrame):
            conversation.playback(isinstance(frame, frames.BotStartedSpeakingFrame))
        elif isinstance(frame, frames.VADUserStartedSpeakingFrame):
            conversation.speech_started(frame.start_secs)
        elif isinstance(frame, frames.VADUserStoppedSpeakingFrame):
            conversation.speech_stopped(frame.stop_secs)

    async def _recall(self, frame: frames.Frame) -> None:
        if isinstance(frame, frames.LLMContextUserTurnFrame):
            self._turn = frame.text
        elif isinstance(frame, frames.LLMContextFrame):
            await self._add_note(frame.context)
        else:
            self._hear(frame)

    async def _add_note(self, context: LLMContext) -> None:
        messages = context.get_messages()
        if not messages or not (text := _user_text(turn := messages[-1])):
            return
        # A speculation runs on a copy, and if it holds, the real context never comes this way.
        for each in context, self._context:
            each.set_messages([m for m in each.get_messages() if not _is_note(m)])
        # The message may open with Pipecat's own remarks on the tone.
        text = self._turn if self._turn and text.endswith(self._turn) else text
        self._turn = ""
        if note := await self._conversation.recall(text):
            messages = list(context.get_messages())
            at = next((n for n, m in enumerate(messages) if m is turn), len(messages))
            messages.insert(at, {"role": "developer", "content": note})
            context.set_messages(messages)

    async def _said(self, _: FrameProcessor, message: UserTurnMessageAddedMessage) -> None:
        self._conversation.said(message.content)

    async def _replied(self, _: FrameProcessor, message: AssistantTurnStoppedMessage) -> None:
        self._conversation.replied(message.content)


def _walk(start: FrameProcessor, link: str) -> Iterator[FrameProcessor]:
    processor = getattr(start, link)
    while processor:
        yield processor
        processor = getattr(processor, link)


def _user_text(message: LLMContextMessage) -> str:
    match message:
        case {"role": "user", "content": str(text)}:
            return text.strip()
        case {"role": "user", "content": [*parts]}:
            return " ".join(str(p.get("text", "")) for p in parts if isinstance(p, dict)).strip()
    return ""


def _is_note(message: LLMContextMessage) -> bool:
    match message:
        case {"role": "developer", "content": str(text)}:
            return text.startswith(HEADING)
    return False
