"""Finds where a live Ogg Opus or WebM stream can be resumed. It decodes and changes nothing."""

import dataclasses
import struct
from collections.abc import Iterator

OGG_MAGIC = b"OggS"
WEBM_MAGIC = b"\x1a\x45\xdf\xa3"
# Opus counts time at this rate, whatever it encodes.
OPUS_RATE = 48000
# Bounds what is held back while waiting for the end of an element or a header.
_MOST_HELD_BYTES = 8 << 20

# RFC 3533, section 6: flags, granule position, serial number and count of segments.
_OGG_PAGE = struct.Struct("<5xBq4s8xB")
_CONTINUED, _FIRST_PAGE, _FULL_SEGMENT = 1, 2, 255

_SEGMENT, _INFO, _TIMESTAMP_SCALE, _CLUSTER = 0x18538067, 0x1549A966, 0x2AD7B1, 0x1F43B675
_TIMESTAMP, _SIMPLE_BLOCK, _BLOCK_GROUP, _BLOCK, _CRC = 0xE7, 0xA3, 0xA0, 0xA1, 0xBF


def packet_frames(packet: bytes | bytearray) -> int:
    """The length of an Opus packet at 48 kHz (RFC 6716, section 3.1); 0 if it states none."""
    if not packet or (packet[0] & 3 == 3 and len(packet) < 2):
        return 0
    config, code = packet[0] >> 3, packet[0] & 3
    if config < 12:
        frame = (480, 960, 1920, 2880)[config % 4]
    else:
        frame = 480 << config % 2 if config < 16 else 120 << config % 4
    return frame * (packet[1] & 63 if code == 3 else 2 if code else 1)


@dataclasses.dataclass(frozen=True)
class Piece:
    data: bytes
    # In frames at 48 kHz from the stream's start. The end is approximate.
    begin: int
    end: int
    # What a connection that starts with this piece must send first. None: none can start here.
    header: bytes | None


class Splitter:
    """Cuts a stream at its pages or elements."""

    def __init__(self) -> None:
        self.rest = bytearray()  # After the last whole piece.
        self._passed = 0
        self._position = 0
        self._header = b""
        self._in_header = True

    def push(self, data: bytes) -> Iterator[Piece]:
        """The pieces that `data` completed. Raises `ValueError` where the stream is damaged."""
        self.rest += data
        while self.rest:
            begin = self._position
            size, resume = self._measure(self.rest)
            if not size or size > len(self.rest):
                break
            whole = bytes(self.rest[:size])
            del self.rest[:size]
            header = b"" if not self._passed else None if resume is None else self._header
            self._passed += size
            if self._in_header:
                self._header += whole
            yield Piece(whole, begin if resume is None else resume, self._position, header)
        if len(self.rest) + len(self._header) > _MOST_HELD_BYTES:
            raise self._damage()

    def _measure(self, data: bytearray) -> tuple[int, int | None]:
        """The size of the next piece, or 0 to wait; and its offset, if it can be resumed from."""
        raise NotImplementedError

    def _damage(self) -> ValueError:
        return ValueError(f"the audio stops being Ogg or WebM near byte {self._passed}")


class OggSplitter(Splitter):
    _serial = b""
    _header_packets = 0
    _pre_skip = 0
    _link_start = 0
    _first_granule: int | None = None
    _granule = 0

    def _measure(self, data: bytearray) -> tuple[int, int | None]:
        if len(data) < _OGG_PAGE.size:
            return 0, None
        if not data.startswith(OGG_MAGIC):
            raise self._damage()
        flags, granule, serial, segments = _OGG_PAGE.unpack_from(data)
        body_at = _OGG_PAGE.size + segments
        lacing = data[_OGG_PAGE.size : body_at]
        size = body_at + sum(lacing)
        if len(data) < size:
            return 0, None
        body = data[body_at:size]
        if flags & _FIRST_PAGE and body.startswith(b"OpusHead"):  # A new link of the chain.
            self._serial, self._link_start, self._first_granule = serial, self._position, None
            self._header, self._in_header, self._header_packets = b"", True, 0
            self._pre_skip = int.from_bytes(body[10:12], "little")
        if serial != self._serial:
            return size, None
        if self._header_packets < 2:
            self._header_packets += sum(segment != _FULL_SEGMENT for segment in lacing)
            return size, None
        self._in_header = False
        resume = None
        # A decoder drops the pre-skip after every header, so what it plays first lies that late.
        if self._first_granule is not None and not flags & _CONTINUED:
            resume = self._link_start + self._granule - self._first_granule
        if granule >= 0:
            if self._first_granule is None:  # A stream that was joined midway starts above zero.
                self._first_granule = max(0, granule - _page_frames(lacing, body))
            self._granule = max(granule, self._first_granule)
            played = self._granule - self._first_granule - self._pre_skip
            self._position = self._link_start + max(0, played)
        return size, resume


def _page_frames(lacing: bytearray, body: bytearray) -> int:
    frames = start = end = 0
    for segment in lacing:
        end += segment
        if segment != _FULL_SEGMENT:
            frames += packet_frames(body[start:end])
            start = end
    return frames


class WebmSplitter(Splitter):
    _tick_ns = 1_000_000
    _first_ticks: int | None = None
    _cluster_ticks = 0

    def _measure(self, data: bytearray) -> tuple[int, int | None]:
        kind, body_at, end = self._element(data, 0)
        # The children of these are read as they come, since a live stream does not know their size.
        if kind in (_SEGMENT, _INFO, _BLOCK_GROUP):
            return body_at, None
        if kind == _CLUSTER:
            return self._cluster(data, body_at)
        if not kind or len(data) < end:
            return 0, None
        body = data[body_at:end]
        if kind == _TIMESTAMP_SCALE:
            self._tick_ns = int.from_bytes(body)
        elif kind in (_SIMPLE_BLOCK, _BLOCK):
            ticks = self._cluster_ticks + int.from_bytes(body[1:3], signed=True)
            self._position = max(self._position, self._frames(ticks) + packet_frames(body[4:]))
        return end, None

    def _cluster(self, data: bytearray, at: int) -> tuple[int, int | None]:
        """A cluster's piece runs to the end of its timestamp, which is first but for a checksum."""
        kind, body_at, end = self._element(data, at)
        if kind == _CRC:
            kind, body_at, end = self._element(data, end)
        if kind and (kind != _TIMESTAMP or end - body_at > 8):
            raise self._damage()
        if not kind or len(data) < end:
            return 0, None
        ticks = int.from_bytes(data[body_at:end])
        self._in_header = False
        if self._first_ticks is None:
            self._first_ticks = ticks
        self._cluster_ticks = ticks - self._first_ticks
        return end, self._frames(self._cluster_ticks) if self._cluster_ticks > 0 else None

    def _frames(self, ticks: int) -> int:
        return ticks * self._tick_ns * OPUS_RATE // 10**9

    def _element(self, data: bytearray, at: int) -> tuple[int, int, int]:
        """The id of the EBML element at `at`, and where its body starts and ends; 0s to wait."""
        numbers = []
        for _ in "id", "size":
            if at >= len(data):
                return 0, 0, 0
            if not data[at]:
                raise self._damage()
            width = 9 - data[at].bit_length()
            numbers.append(int.from_bytes(data[at : at + width]))
            at += width
        if at > len(data):
            return 0, 0, 0
        return numbers[0], at, at + (numbers[1] & (1 << 7 * width) - 1)
