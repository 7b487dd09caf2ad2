"""What a live stream must keep in order to resume. It does no I/O and takes no lock."""

import collections
import dataclasses
import logging
import time
import uuid

from google.protobuf.duration_pb2 import Duration

from earwitness import v1
from earwitness._audio import CHUNK_BYTES
from earwitness._connection import Error

_log = logging.getLogger("earwitness")
# A resumed stream reports again only the records past its offset, which are few.
_REMEMBERED_REPLIES = 256


@dataclasses.dataclass(frozen=True)
class _Entry:
    request: v1.ListenRequest
    begin: int  # In frames from the stream's start.
    end: int


def _duration(seconds: float) -> Duration:
    duration = Duration()
    duration.FromNanoseconds(round(seconds * 1e9))
    return duration


class Backlog:
    """The messages that the daemon has not yet made durable, oldest first."""

    def __init__(
        self, start: v1.ListenStart, buffer_seconds: float, patience: float, wait_for_daemon: bool
    ) -> None:
        if buffer_seconds < 1:
            raise ValueError(f"buffer_seconds is {buffer_seconds}; it must be at least 1")
        self._start = start
        self._rate = start.format.sample_rate_hz
        self._frame_bytes = 2 * start.format.channels
        self._capacity = round(buffer_seconds * self._rate)
        self._patience = patience
        self._may_retry = wait_for_daemon

        self._sent: collections.deque[_Entry] = collections.deque()
        self._unsent: collections.deque[_Entry] = collections.deque()
        self._frames = 0  # In both.
        self._partial_frame = b""
        self._position = 0
        self._sent_position = 0
        self._transcribed = 0.0
        # The markers that have left the backlog, and that a new connection must hear again.
        self._playing: dict[int, v1.ListenRequest] = {}
        self._seen: collections.deque[bytes] = collections.deque(maxlen=_REMEMBERED_REPLIES)
        self._away_since: float | None = None

        self.acknowledgements: dict[str, v1.TurnAcknowledgement | None] = {}
        self.dropped_seconds = 0.0
        self.closing = False
        self.ended = False
        self.error: Error | None = None

    @property
    def position(self) -> float:
        return self._position / self._rate

    @property
    def away(self) -> bool:
        return self._away_since is not None

    def check_open(self) -> None:
        if self.error:
            raise self.error
        if self.closing:
            raise ValueError("the stream is closed")

    def has_room(self) -> bool:
        """False while writing more would drop audio that the daemon is there to take."""
        waiting = self._position - self._unsent[0].begin if self._unsent else 0
        return self.ended or self.away or waiting < self._capacity // 2

    def add_audio(self, samples: bytes) -> None:
        self.check_open()
        samples = self._partial_frame + samples
        whole = len(samples) - len(samples) % self._frame_bytes
        samples, self._partial_frame = samples[:whole], samples[whole:]
        step = CHUNK_BYTES - CHUNK_BYTES % self._frame_bytes
        for at in range(0, whole, step):
            chunk = v1.AudioChunk(data=samples[at : at + step])
            self._add(v1.ListenRequest(audio=chunk), len(chunk.data) // self._frame_bytes)
        while self._frames > self._capacity:
            if self._sent:
                self._retire(self._sent)
            else:
                self.dropped_seconds += self._retire(self._unsent) / self._rate

    def skip(self, seconds: float) -> None:
        self._position += max(0, round(seconds * self._rate))

    def add_transcript(
        self, text: str, speaker: str, start: float | None, end: float | None
    ) -> None:
        # Always with offsets, so that the daemon knows it again when it is resent.
        end = self.position if end is None else end
        start = min(self._transcribed, end) if start is None else start
        self._transcribed = end
        transcript = v1.Transcript(
            text=text, speaker=speaker, start_offset=_duration(start), end_offset=_duration(end)
        )
        self._add(v1.ListenRequest(transcript=transcript))

    def add_playback(self, playing: bool, role: v1.Role.ValueType) -> None:
        marker = v1.Playback(role=role, playing=playing, offset=_duration(self.position))
        self._add(v1.ListenRequest(playback=marker))

    def add_mark(self, query: bool) -> str:
        """Returns the key in `acknowledgements`, which the caller must remove."""
        mark = v1.EndOfTurn(id=uuid.uuid4().hex, query=query)
        self._add(v1.ListenRequest(end_of_turn=mark))
        self.acknowledgements[mark.id] = None
        return mark.id

    def _add(self, request: v1.ListenRequest, frames: int = 0) -> None:
        self.check_open()
        if not self._start.HasField("start_time"):
            self._start.start_time.FromNanoseconds(time.time_ns() - frames * 10**9 // self._rate)
        self._unsent.append(_Entry(request, self._position, self._position + frames))
        self._position += frames
        self._frames += frames

    def _retire(self, entries: collections.deque[_Entry]) -> int:
        entry = entries.popleft()
        if entry.request.playback.playing:
            self._playing[entry.request.playback.role] = entry.request
        elif entry.request.HasField("playback"):
            self._playing.pop(entry.request.playback.role, None)
        self._frames -= entry.end - entry.begin
        return entry.end - entry.begin

    def has_news(self) -> bool:
        return bool(self._unsent) or self.closing or self.ended

    def needs_connection(self) -> bool:
        return not self.ended and bool(self._unsent or self._sent)

    def open_connection(self) -> list[v1.ListenRequest]:
        """Rewinds, and returns a new connection's first messages."""
        self._sent_position = self._unsent[0].begin
        self._start.offset.CopyFrom(_duration(self._sent_position / self._rate))
        return [v1.ListenRequest(start=self._start), *self._playing.values()]

    def next_request(self) -> v1.ListenRequest | None:
        """Once `has_news`: None ends the connection. Audio after a gap needs a new one."""
        if self.ended or not self._unsent or self._unsent[0].begin != self._sent_position:
            return None
        self._sent.append(self._unsent.popleft())
        self._sent_position = self._sent[-1].end
        return self._sent[-1].request

    def take(self, response: v1.ListenResponse) -> bool:
        """Returns false for a reply that an earlier connection gave already."""
        if self.away:
            _log.info("earwitnessd is back; %.0f s of audio dropped so far", self.dropped_seconds)
        self._may_retry = True
        self._away_since = None
        if response.HasField("progress"):
            durable = response.progress.durable_offset.ToNanoseconds() * self._rate // 10**9
            while self._sent and self._sent[0].begin < durable and self._sent[0].end <= durable:
                self._retire(self._sent)
        elif response.end_of_turn.id in self.acknowledgements:
            self.acknowledgements[response.end_of_turn.id] = response.end_of_turn
        elif response.HasField("stored") or response.HasField("transcript"):
            record, words = response.stored.record, response.transcript
            key = f"{record.id} {record.text}".encode() + words.SerializeToString()
            if key in self._seen:
                return False
            self._seen.append(key)
        return True

    def close_connection(self, error: Error | None) -> None:
        """Notes how a connection ended, and ends the stream if there is no point in another."""
        if error is None or self.ended:
            while self._sent:
                self._retire(self._sent)
            return
        self._unsent.extendleft(reversed(self._sent))
        self._sent.clear()
        hopeful = error.retryable and self._may_retry
        if self._away_since is None:
            self._away_since = time.monotonic()
            if hopeful:
                _log.warning("reconnecting: %s", error)
        if not hopeful or (self.closing and time.monotonic() - self._away_since >= self._patience):
            self.ended, self.error = True, error
