"""The everyday calls, written once as coroutines for both clients."""

import functools
import hashlib
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

import grpc
from google.protobuf.field_mask_pb2 import FieldMask

from earwitness import v1
from earwitness._audio import AudioFile, read_audio
from earwitness._base import Base, timestamp
from earwitness._connection import (
    RETRY_SECONDS,
    Error,
    StrPath,
    convert_error,
)


class Calls(Base):
    async def status(self) -> v1.GetStatusResponse:
        """Reports on the daemon."""
        return await self._call(self.admin.GetStatus, v1.GetStatusRequest(), v1.GetStatusResponse)

    async def ask(
        self,
        question: str | v1.Audio | v1.Plan,
        *,
        asker: str = "",
        now: datetime | None = None,
        question_record_id: str = "",
        prompt_token_budget: int = 0,
    ) -> v1.AskResponse:
        """Answers with evidence, or abstains: see `HasField("abstention")`. It stores nothing."""
        request = v1.AskRequest(
            space=self.space,
            audio=question if isinstance(question, v1.Audio) else None,
            plan=question if isinstance(question, v1.Plan) else None,
            asker=asker,
            now=timestamp(now),
            question_record_id=question_record_id,
            prompt_token_budget=prompt_token_budget,
        )
        if isinstance(question, str):
            request.text = question
        return await self._call(self.memory.Ask, request, v1.AskResponse)

    async def search(
        self,
        query: str | v1.Example,
        *,
        filter: v1.RecordFilter | None = None,
        limit: int = 10,
        rerank: bool = False,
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
    ) -> list[v1.Record]:
        """Stores one turn. With an `id`, a repeat is a no-op. A `query` is no evidence."""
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
        )
        return list((await Calls.add_turns(self, [turn])).records)

    async def add_turns(self, turns: Sequence[v1.Turn]) -> v1.AddTurnsResponse:
        """Stores whole turns. All are checked before any is stored."""
        request = v1.AddTurnsRequest(space=self.space, time_zone=self.time_zone, turns=turns)
        return await self._call(self.memory.AddTurns, request, v1.AddTurnsResponse)

    async def ingest(
        self, path: StrPath, *, session: str = "", device: str = "", at: datetime | None = None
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
        identity = repr((session, device, at and at.timestamp())).encode()
        start.stream_id = hashlib.sha256(file.digest + identity).hexdigest()

        def requests() -> Iterator[v1.ListenRequest]:
            # Always from the top: the daemon skips what is durable, and reports its records again.
            yield v1.ListenRequest(start=start)
            for chunk in file.chunks():
                yield v1.ListenRequest(audio=v1.AudioChunk(data=chunk))

        records: dict[str, v1.Record] = {}
        durable, give_up = -1, 0.0
        while True:
            call = self._streams.Listen(requests())
            try:
                while reply := await self._work(functools.partial(next, call, None)):
                    if reply.HasField("stored"):
                        records[reply.stored.record.id] = reply.stored.record
                    if (offset := reply.progress.durable_offset.ToNanoseconds()) > durable:
                        durable, give_up = offset, time.monotonic() + self.timeout
                return sorted(records.values(), key=lambda r: r.capture_time.ToNanoseconds())
            except grpc.RpcError as failure:
                error = convert_error(failure, self.address)
                if not error.retryable or time.monotonic() > give_up:
                    raise error from None
            finally:
                call.cancel()
            await self._work(lambda: time.sleep(RETRY_SECONDS))

    async def records(self, filter: v1.RecordFilter | None = None) -> list[v1.Record]:
        """Every matching record, oldest first."""
        request = v1.ListRecordsRequest(space=self.space, filter=filter, page_size=1000)
        records: list[v1.Record] = []
        while True:
            page = await self._call(self.memory.ListRecords, request, v1.ListRecordsResponse)
            records += page.records
            if not page.next_page_token:
                return records
            request.page_token = page.next_page_token

    async def mark_query(self, record_id: str) -> None:
        """Marks a stored record as a question to the memory, and so as no evidence."""
        request = v1.UpdateRecordRequest(
            space=self.space,
            record=v1.Record(id=record_id, query=True),
            update_mask=FieldMask(paths=["query"]),
        )
        await self._call(self.memory.UpdateRecord, request, v1.UpdateRecordResponse)

    async def forget(self, target: v1.ForgetTarget, confirmation: str = "") -> v1.ForgetResponse:
        """Previews. Called again with the preview's `confirmation`, it forgets for good."""
        request = v1.ForgetRequest(space=self.space, target=target, confirmation=confirmation)
        return await self._call(self.memory.Forget, request, v1.ForgetResponse)

    async def enroll(self, name: str, *clips: StrPath | v1.Audio) -> v1.Speaker:
        """Learns a voice from about 10 s of that person alone."""
        audio = await self._work(
            lambda: [clip if isinstance(clip, v1.Audio) else read_audio(clip) for clip in clips]
        )
        request = v1.EnrollSpeakerRequest(
            space=self.space, time_zone=self.time_zone, name=name, clips=audio
        )
        reply = await self._call(self.speakers.EnrollSpeaker, request, v1.EnrollSpeakerResponse)
        return reply.speaker

    async def list_speakers(self) -> list[v1.Speaker]:
        """Every named and unnamed voice."""
        request = v1.ListSpeakersRequest(space=self.space, page_size=1000)
        speakers: list[v1.Speaker] = []
        while True:
            page = await self._call(self.speakers.ListSpeakers, request, v1.ListSpeakersResponse)
            speakers += page.speakers
            if not page.next_page_token:
                return speakers
            request.page_token = page.next_page_token

    async def name_speaker(self, speaker: str, name: str, *, merge: bool = False) -> v1.Speaker:
        """Names a voice, and so its past. With `merge`, it joins whoever has that name already."""
        request = v1.UpdateSpeakerRequest(
            space=self.space,
            speaker=v1.Speaker(id=speaker, name=name),
            update_mask=FieldMask(paths=["name"]),
        )
        try:
            named = await self._call(self.speakers.UpdateSpeaker, request, v1.UpdateSpeakerResponse)
        except Error as error:
            if not merge or error.code != grpc.StatusCode.ALREADY_EXISTS:
                raise
        else:
            return named.speaker
        join = v1.MergeSpeakersRequest(space=self.space, source=speaker, target=name)
        joined = await self._call(self.speakers.MergeSpeakers, join, v1.MergeSpeakersResponse)
        return joined.speaker
