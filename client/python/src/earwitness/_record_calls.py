"""The calls that list, follow, correct and forget records."""

import time
from collections.abc import AsyncGenerator, Mapping, Sequence
from datetime import UTC, datetime, timedelta

import grpc

from earwitness import v1
from earwitness._base import Base, changes, time_range
from earwitness._calls import privacy
from earwitness._connection import RETRY_SECONDS
from earwitness._routes import Tries


class RecordCalls(Base):
    """An `asker` is who is looking: records that are private to others are left out."""

    async def records(
        self,
        filter: v1.RecordFilter | None = None,
        *,
        asker: str = "",
        newest_first: bool = False,
        limit: int | None = None,
    ) -> list[v1.Record]:
        """Every matching record, or the first `limit`, oldest first."""
        request = v1.ListRecordsRequest(
            space=self.space, filter=filter, asker=asker, newest_first=newest_first
        )
        return await self._pages(self.memory.ListRecords, request, "records", limit)

    async def get_record(self, record_id: str, *, asker: str = "") -> v1.Record:
        request = v1.GetRecordRequest(space=self.space, id=record_id, asker=asker)
        return (await self._call(self.memory.GetRecord, request, v1.GetRecordResponse)).record

    async def get_record_audio(self, record_id: str, *, asker: str = "") -> bytes:
        """An Ogg Opus file, where policy keeps audio."""
        request = v1.GetRecordAudioRequest(space=self.space, id=record_id, asker=asker)
        reply = await self._call(self.memory.GetRecordAudio, request, v1.GetRecordAudioResponse)
        return reply.audio.content.data

    async def update_record(
        self,
        record_id: str,
        *,
        text: str | None = None,
        role: v1.Role.ValueType | None = None,
        delivery: Sequence[str] | None = None,
        sounds: Sequence[str] | None = None,
        query: bool | None = None,
        private: bool | Sequence[str] | None = None,
        metadata: Mapping[str, str] | None = None,
        asker: str = "",
    ) -> v1.Record:
        """Changes what is given. `private` is as in `remember`, and False makes a record public."""
        fields, mask = changes(
            text=text,
            role=role,
            delivery=delivery and [v1.Label(label=label) for label in delivery],
            sounds=sounds and [v1.Label(label=label) for label in sounds],
            query=query,
            privacy=private,
            metadata=metadata,
        )
        if private is not None:
            fields["privacy"] = privacy(private)
            self._follow_ups.clear()
        record = v1.Record(id=record_id, **fields)
        request = v1.UpdateRecordRequest(
            space=self.space, record=record, update_mask=mask, asker=asker
        )
        return (await self._call(self.memory.UpdateRecord, request, v1.UpdateRecordResponse)).record

    async def mark_query(self, record_id: str) -> None:
        """Marks a stored record as a question to the memory, and so as no evidence."""
        await RecordCalls.update_record(self, record_id, query=True)

    async def count_records(
        self,
        *facets: v1.CountRecordsRequest.Facet.ValueType,
        filter: v1.RecordFilter | None = None,
        asker: str = "",
    ) -> list[v1.RecordCount]:
        """Counts records in groups, such as by `v1.CountRecordsRequest.FACET_DAY`."""
        request = v1.CountRecordsRequest(
            space=self.space, facets=facets, filter=filter, asker=asker
        )
        reply = await self._call(self.memory.CountRecords, request, v1.CountRecordsResponse)
        return list(reply.counts)

    async def watch(
        self, filter: v1.RecordFilter | None = None, *, asker: str = "", cursor: str = ""
    ) -> AsyncGenerator[v1.WatchResponse, None]:
        """Yields a message at once, whenever records are stored, and at least every 5 seconds.

        It resumes after a dropped connection with nothing missed, for up to the client's `timeout`.
        """
        request = v1.WatchRequest(space=self.space, filter=filter, asker=asker, cursor=cursor)
        # When the daemon went away; long ago, if it was never there.
        away_since: float | None = float("-inf")
        tries = Tries(self._routes, self.address)
        while True:
            call = self.memory.Watch(request, route=tries.next_route())
            try:
                async for reply in self._messages(call):
                    tries.answered()
                    request.cursor, away_since = reply.cursor, None
                    yield reply
            except grpc.RpcError as failure:
                if (error := tries.failed(failure)) is None:
                    continue
                away_since = away_since or time.monotonic()
                if not error.retryable or time.monotonic() - away_since > self.timeout:
                    raise error from None
            finally:
                call.cancel()
            await self._work(lambda: time.sleep(RETRY_SECONDS))

    async def forget(
        self,
        target: v1.ForgetTarget,
        confirmation: str = "",
        *,
        asker: str = "",
        page_size: int = 0,
        page_token: str = "",
    ) -> v1.ForgetResponse:
        """Previews. Called again with the preview's `confirmation`, it forgets for good."""
        request = v1.ForgetRequest(
            space=self.space,
            target=target,
            confirmation=confirmation,
            asker=asker,
            page_size=page_size,
            page_token=page_token,
        )
        if confirmation:
            self._follow_ups.clear()
        return await self._call(self.memory.Forget, request, v1.ForgetResponse)

    async def list_sessions(
        self, *, asker: str = "", newest_first: bool = False, limit: int | None = None
    ) -> list[v1.Session]:
        """Every conversation, or the first `limit`, oldest first."""
        request = v1.ListSessionsRequest(space=self.space, asker=asker, newest_first=newest_first)
        return await self._pages(self.memory.ListSessions, request, "sessions", limit)

    async def get_session(self, session: str, *, asker: str = "") -> v1.Session:
        request = v1.GetSessionRequest(space=self.space, id=session, asker=asker)
        return (await self._call(self.memory.GetSession, request, v1.GetSessionResponse)).session

    async def list_devices(
        self, since: datetime | None = None, until: datetime | None = None, *, asker: str = ""
    ) -> v1.ListDevicesResponse:
        """The microphones and clients, any pause, and with a period, when each was listening."""
        request = v1.ListDevicesRequest(
            space=self.space, listening=time_range(since, until), asker=asker
        )
        return await self._call(self.memory.ListDevices, request, v1.ListDevicesResponse)

    async def pause_listening(self, duration: timedelta | float) -> datetime | None:
        """Keeps nothing for that long, or that many seconds, and returns when the pause ends.

        Zero ends a pause, and returns None.
        """
        request = v1.PauseListeningRequest(space=self.space, time_zone=self.time_zone)
        span = duration if isinstance(duration, timedelta) else timedelta(seconds=duration)
        request.duration.FromTimedelta(span)
        reply = await self._call(self.memory.PauseListening, request, v1.PauseListeningResponse)
        paused = reply.HasField("paused_until_time")
        return reply.paused_until_time.ToDatetime(UTC) if paused else None
