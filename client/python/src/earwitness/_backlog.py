"""What a live stream must keep in order to resume. It does no I/O and takes no lock."""

import collections
import dataclasses
import itertools
import logging
import time
import uuid

from google.protobuf.duration_pb2 import Duration

from earwitness import v1
from earwitness._audio import CHUNK_BYTES
from earwitness._connection import Error
from earwitness._containers import (
    OGG_MAGIC,
    OPUS_RATE,
    WEBM_MAGIC,
    OggSplitter,
    Splitter,
    WebmSplitter,
    packet_frames,
)

_log = logging.getLogger("earwitness")
# A resumed stream reports again only the records past its offset, which are few.
_REMEMBERED_REPLIES = 256
_SPLITTERS = {OGG_MAGIC: OggSplitter, WEBM_MAGIC: WebmSplitter}


@dataclasses.dataclass(frozen=True)
class _Entry:
    request: v1.ListenRequest
    begin: int  # In frames from the stream's start.
    end: int
    # What a connection that starts with this entry must send first. None: none can start here.
    header: bytes | None
    # A connection carries consecutive numbers only.
    number: int


def _duration(seconds: float) -> Duration:
    duration = Duration()
    duration.FromNanoseconds(round(seconds * 1e9))
    return duration


class Backlog:
    """The messages that the daemon has not yet made durable, oldest first.

    It always begins with an entry that a connection can start with.
    """

    def __init__(
        self, start: v1.ListenStart, buffer_seconds: float, patience: float, wait_for_daemon: bool
    ) -> None:
        if buffer_seconds < 1:
            raise ValueError(f"buffer_seconds is {buffer_seconds}; it must be at least 1")
        self._start = start
        self._rate = start.format.sample_rate_hz
        self._frame_bytes = 2 * start.format.channels
        self._buffer_seconds = buffer_seconds
        self._patience = patience
        self._may_retry = wait_for_daemon

        self._sent: collections.deque[_Entry] = collections.deque()
        self._unsent: collections.deque[_Entry] = collections.deque()
        self._frames = 0  # In both.
        self._partial_frame = b""
        # Whether the first audio has fixed the encoding, and if that is a container, its splitter.
        self._encoding_known = False
        self._splitter: Splitter | None = None
        self._position = 0
        self._next_number = 0
        self._number_to_send = 0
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

    @property
    def _capacity(self) -> int:
        return round(self._buffer_seconds * self._rate)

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
        samples, self._partial_frame = self._partial_frame + samples, b""
        if not self._encoding_known:
            if any(len(samples) < len(m) and m.startswith(samples) for m in _SPLITTERS):
                self._partial_frame = samples
                return
            if splitter := _SPLITTERS.get(samples[: len(OGG_MAGIC)]):
                self._use_opus(v1.AudioFormat.ENCODING_OPUS_CONTAINER)
                self._splitter = splitter()
            self._encoding_known = True
        if self._start.format.encoding == v1.AudioFormat.ENCODING_OPUS_PACKETS:
            raise ValueError("this stream began with write_packet, and so takes only packets")
        if self._splitter:
            for piece in self._splitter.push(samples):
                request = v1.ListenRequest(audio=v1.AudioChunk(data=piece.data))
                self._position = piece.begin
                self._add(request, max(0, piece.end - piece.begin), piece.header)
        else:
            self._add_samples(samples)
        self._drop_excess()

    def add_packet(self, packet: bytes) -> None:
        self.check_open()
        if not 0 < (frames := packet_frames(packet)) <= OPUS_RATE * 0.12:
            raise ValueError("that is no Opus packet, which holds 2.5 to 120 ms of audio")
        if not self._encoding_known:
            self._use_opus(v1.AudioFormat.ENCODING_OPUS_PACKETS)
        if self._start.format.encoding != v1.AudioFormat.ENCODING_OPUS_PACKETS:
            raise ValueError("this stream began with write, and so takes no bare packets")
        placed = v1.OpusPacket(data=packet, offset=_duration(self.position))
        self._add(v1.ListenRequest(audio=v1.AudioChunk(packets=[placed])), frames)
        self._drop_excess()

    def finish(self) -> None:
        """Takes no more. A container's last bytes are sent, for the daemon to judge."""
        if self._splitter and self._splitter.rest and not self.closing and not self.ended:
            rest = v1.AudioChunk(data=bytes(self._splitter.rest[:CHUNK_BYTES]))
            self._add(v1.ListenRequest(audio=rest), 0, None)
        self.closing = True

    def _use_opus(self, encoding: v1.AudioFormat.Encoding.ValueType) -> None:
        self._position = self._position * OPUS_RATE // self._rate
        self._rate, self._encoding_known = OPUS_RATE, True
        self._start.format.CopyFrom(v1.AudioFormat(encoding=encoding))
        self._next_number += 1  # A connection that markers opened has announced PCM.

    def _add_samples(self, samples: bytes) -> None:
        whole = len(samples) - len(samples) % self._frame_bytes
        samples, self._partial_frame = samples[:whole], samples[whole:]
        step = CHUNK_BYTES - CHUNK_BYTES % self._frame_bytes
        for at in range(0, whole, step):
            chunk = v1.AudioChunk(data=samples[at : at + step])
            self._add(v1.ListenRequest(audio=chunk), len(chunk.data) // self._frame_bytes)

    def _drop_excess(self) -> None:
        while self._frames > self._capacity:
            later = enumerate(itertools.chain(self._sent, self._unsent))
            count = next((n for n, entry in later if n and entry.header is not None), 0)
            if not count:
                return
            for _ in range(count):
                if self._sent:
                    self._retire(self._sent)
                else:
                    self.dropped_seconds += self._retire(self._unsent) / self._rate

    def skip(self, seconds: float) -> None:
        if self._splitter:
            raise ValueError("Ogg and WebM keep their own time; open a new stream after a gap")
        if (frames := round(seconds * self._rate)) > 0:
            self._position += frames
            # Bare packets carry their offsets, and need no new connection.
            self._next_number += self._start.format.encoding != v1.AudioFormat.ENCODING_OPUS_PACKETS

    def add_transcript(
        self, text: str, speaker: str, start: float | None, end: float | None, query: bool
    ) -> None:
        # Always with offsets, so that the daemon knows it again when it is resent.
        end = self.position if end is None else end
        start = min(self._transcribed, end) if start is None else start
        self._transcribed = end
        transcript = v1.Transcript(
            text=text,
            speaker=speaker,
            start_offset=_duration(start),
            end_offset=_duration(end),
            query=query,
        )
        self._add_event(v1.ListenRequest(transcript=transcript))

    def add_playback(self, playing: bool, role: v1.Role.ValueType) -> None:
        marker = v1.Playback(role=role, playing=playing, offset=_duration(self.position))
        self._add_event(v1.ListenRequest(playback=marker))

    def add_mark(self, query: bool) -> str:
        """Returns the key in `acknowledgements`, which the caller must remove."""
        mark = v1.EndOfTurn(id=uuid.uuid4().hex, query=query)
        self._add_event(v1.ListenRequest(end_of_turn=mark))
        self.acknowledgements[mark.id] = None
        return mark.id

    def _add_event(self, request: v1.ListenRequest) -> None:
        self._add(request, 0, None if self._splitter else b"")

    def _add(self, request: v1.ListenRequest, frames: int, header: bytes | None = b"") -> None:
        self.check_open()
        if not self._start.HasField("start_time"):
            self._start.start_time.FromNanoseconds(time.time_ns() - frames * 10**9 // self._rate)
        end = self._position + frames
        self._unsent.append(_Entry(request, self._position, end, header, self._next_number))
        self._next_number += 1
        self._position = end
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
        """Returns a new connection's first messages."""
        first = self._unsent[0]
        self._number_to_send = first.number
        self._start.offset.CopyFrom(_duration(first.begin / self._rate))
        opening = [v1.ListenRequest(start=self._start), *self._playing.values()]
        if first.header:
            opening.append(v1.ListenRequest(audio=v1.AudioChunk(data=first.header)))
        return opening

    def next_request(self) -> v1.ListenRequest | None:
        """Once `has_news`: None ends the connection. Audio after a gap needs a new one."""
        if self.ended or not self._unsent or self._unsent[0].number != self._number_to_send:
            return None
        self._sent.append(self._unsent.popleft())
        self._number_to_send += 1
        return self._sent[-1].request

    def take(self, response: v1.ListenResponse) -> bool:
        """Returns false for a reply that an earlier connection gave already."""
        if self.away:
            _log.info("earwitnessd is back; %.0f s of audio dropped so far", self.dropped_seconds)
        self._may_retry = True
        self._away_since = None
        if response.HasField("progress"):
            durable = response.progress.durable_offset.ToNanoseconds() * self._rate // 10**9
            for _ in range(self._count_before(durable)):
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

    def _count_before(self, durable: int) -> int:
        """How many sent entries a new connection would not need."""
        count = 0
        for index, entry in enumerate(self._sent):
            if entry.header is not None and entry.begin <= durable:
                count = index
            if entry.begin >= durable or entry.end > durable:
                return count
        # What a container holds next may be no place to start.
        return count if self._splitter else len(self._sent)

    def rewind(self) -> None:
        """What was sent, and is not durable, is to be sent again."""
        self._unsent.extendleft(reversed(self._sent))
        self._sent.clear()

    def close_connection(self, error: Error | None) -> None:
        """Notes how a connection ended, and ends the stream if there is no point in another."""
        if error is None or self.ended:
            while self._sent:
                self._retire(self._sent)
            return
        self.rewind()
        hopeful = error.retryable and self._may_retry
        if self._away_since is None:
            self._away_since = time.monotonic()
            if hopeful:
                _log.warning("reconnecting: %s", error)
        if not hopeful or (self.closing and time.monotonic() - self._away_since >= self._patience):
            self.ended, self.error = True, error
