"""The calls that store and ask, written once as coroutines for both clients."""

import functools
import hashlib
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta

import grpc

from earwitness import v1
from earwitness._audio import AudioFile
from earwitness._base import Base, time_range, timestamp
from earwitness._connection import RETRY_SECONDS, StrPath
from earwitness._routes import Tries


def privacy(private: bool | Sequence[str]) -> v1.Privacy | None:
    """True is private to the speaker. Names add those people, and no names are the same as True."""
    if isinstance(private, bool):
        return v1.Privacy() if private else None
    return v1.Privacy(people=[private] if isinstance(private, str) else private)


class Calls(Base):
    async def ask(
        self,
        question: str | v1.Audio | v1.Plan,
        *,
        asker: str = "",
        now: datetime | None = None,
        question_record_id: str = "",
        prompt_token_budget: int = 0,
        min_confidence: float | None = None,
        follows: v1.AskResponse | bool = True,
        decline_llm: bool = False,
        timeout: float | None = None,
    ) -> v1.AskResponse:
        """Answers with evidence, or abstains: see `HasField("abstention")`. It stores nothing.

        A question may follow up this client's last reply to the same `asker`, for two minutes.
        `follows` gives another reply in its place, or is False for none. With `decline_llm` the
        operator's LLM is sent nothing. The reply's `reader` says what read the evidence.
        `timeout` replaces the client's; the daemon gives up on its LLM in time to meet it.
        """
        earlier = self._follow_ups.last(asker, asker) if follows is True else follows or None
        request = v1.AskRequest(
            space=self.space,
            audio=question if isinstance(question, v1.Audio) else None,
            plan=question if isinstance(question, v1.Plan) else None,
            asker=asker,
            now=timestamp(now),
            question_record_id=question_record_id,
            prompt_token_budget=prompt_token_budget,
            min_confidence=min_confidence,
            follows=None if isinstance(question, v1.Plan) else earlier,
            decline_llm=decline_llm,
        )
        if isinstance(question, str):
            request.text = question
        reply = await self._call(self.memory.Ask, request, v1.AskResponse, timeout or 0)
        if follows is True:
            self._follow_ups.note(asker, asker, reply)
        return reply

    async def digest(
        self,
        since: datetime | None = None,
        until: datetime | None = None,
        *,
        asker: str = "",
        now: datetime | None = None,
        limit: int = 0,
    ) -> v1.DigestResponse:
        """The turns that matter in a period, by default today, and those that plan for it."""
        request = v1.DigestRequest(
            space=self.space,
            period=time_range(since, until),
            asker=asker,
            now=timestamp(now),
            limit=limit,
        )
        return await self._call(self.memory.Digest, request, v1.DigestResponse)

    async def get_context(
        self, *, asker: str = "", now: datetime | None = None, prompt_token_budget: int = 0
    ) -> v1.GetContextResponse:
        """What an assistant should know as a conversation with `asker` starts."""
        request = v1.GetContextRequest(
            space=self.space,
            asker=asker,
            now=timestamp(now),
            prompt_token_budget=prompt_token_budget,
        )
        return await self._call(self.memory.GetContext, request, v1.GetContextResponse)

    async def classify_turn(self, text: str) -> v1.ClassifyTurnResponse:
        """Tells a question to the memory from a fact and from other talk. It stores nothing."""
        request = v1.ClassifyTurnRequest(space=self.space, text=text)
        return await self._call(self.memory.ClassifyTurn, request, v1.ClassifyTurnResponse)

    async def search(
        self,
        query: str | v1.Example,
        *,
        filter: v1.RecordFilter | None = None,
        limit: int = 10,
        rerank: bool = False,
        asker: str = "",
        question_record_id: str = "",
        prompt_token_budget: int = 0,
    ) -> v1.SearchResponse:
        """Finds records by words or by example, best first."""
        request = v1.SearchRequest(
            space=self.space,
            example=query if isinstance(query, v1.Example) else None,
            filter=filter,
            limit=limit,
            rerank=rerank,
            asker=asker,
            question_record_id=question_record_id,
            prompt_token_budget=prompt_token_budget,
        )
        if isinstance(query, str):
            request.text = query
        return await self._call(self.memory.Search, request, v1.SearchResponse)

    async def remember(
        self,
        text: str = "",
        *,
        audio: v1.Audio | None = None,
        speaker: str = "",
        role: v1.Role.ValueType = v1.ROLE_PERSON,
        session: str = "",
        device: str = "",
        at: datetime | None = None,
        id: str = "",
        query: bool = False,
        detect_queries: bool = False,
        private: bool | Sequence[str] = False,
        metadata: Mapping[str, str] | None = None,
        despite_pause: bool = False,
    ) -> list[v1.Record]:
        """Stores one turn, and returns no record if policy or a pause kept it out.

        With an `id`, a repeat is a no-op. A `query` is no evidence; with `detect_queries` the
        daemon judges that. `private` keeps it to its speaker, or to them and the people named.
        """
        turn = v1.Turn(
            id=id,
            text=text,
            audio=audio,
            speaker=speaker,
            role=role,
            session=session,
            device=device,
            capture_time=timestamp(at),
            query=query,
            privacy=privacy(private),
            metadata=metadata,
        )
        reply = await Calls.add_turns(
            self, [turn], detect_queries=detect_queries, despite_pause=despite_pause
        )
        return list(reply.records)

    async def add_turns(
        self,
        turns: Sequence[v1.Turn],
        *,
        detect_queries: bool = False,
        despite_pause: bool = False,
        include_forgotten: bool = False,
        validate_only: bool = False,
    ) -> v1.AddTurnsResponse:
        """Stores whole turns. All are checked before any is stored."""
        request = v1.AddTurnsRequest(
            space=self.space,
            time_zone=self.time_zone,
            turns=turns,
            detect_queries=detect_queries,
            despite_pause=despite_pause,
            include_forgotten=include_forgotten,
            validate_only=validate_only,
        )
        if len(self._routes) > 1:
            request.request_id = uuid.uuid4().hex
        return await self._call(self.memory.AddTurns, request, v1.AddTurnsResponse)

    async def ingest(
        self,
        path: StrPath,
        *,
        session: str = "",
        device: str = "",
        at: datetime | None = None,
        metadata: Mapping[str, str] | None = None,
    ) -> list[v1.Record]:
        """Streams a recording of any length, and returns its records.

        It survives a dropped connection, and a repeat stores nothing twice. `at` is when it
        began. Without it, an Opus file begins now, and any other ends now.
        """
        file = await self._work(lambda: AudioFile(path))
        began = at or datetime.now(UTC) - timedelta(seconds=file.seconds)
        start = self._start(session, device, began)
        start.format.CopyFrom(file.format)
        start.source_digest = file.digest
        start.metadata.update(metadata or {})
        # With no time of its own, it was not captured in a pause that happens to be under way.
        start.despite_pause = at is None
        identity = repr((session, device, at and at.timestamp())).encode()
        start.stream_id = hashlib.sha256(file.digest + identity).hexdigest()

        def requests() -> Iterator[v1.ListenRequest]:
            # Always from the top: the daemon skips what is durable, and reports its records again.
            yield v1.ListenRequest(start=start)
            for chunk in file.chunks():
                yield v1.ListenRequest(audio=v1.AudioChunk(data=chunk))

        records: dict[str, v1.Record] = {}
        durable, give_up = -1, 0.0
        tries = Tries(self._routes, self.address)
        while True:
            call = self._listen(requests(), route=tries.next_route())
            try:
                while reply := await self._work(functools.partial(next, call, None)):
                    tries.answered()
                    if reply.HasField("stored"):
                        records[reply.stored.record.id] = reply.stored.record
                    if (offset := reply.progress.durable_offset.ToNanoseconds()) > durable:
                        durable, give_up = offset, time.monotonic() + self.timeout
                return sorted(records.values(), key=lambda r: r.capture_time.ToNanoseconds())
            except grpc.RpcError as failure:
                if (error := tries.failed(failure)) is None:
                    continue
                if not error.retryable or time.monotonic() > give_up:
                    raise error from None
            finally:
                call.cancel()
            await self._work(lambda: time.sleep(RETRY_SECONDS))
