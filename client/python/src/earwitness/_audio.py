"""Turns files and samples into the API's audio."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from earwitness import v1
from earwitness._connection import StrPath

CHUNK_BYTES = 32 << 10
# The daemon decodes these itself. libsndfile reads the rest.
_OPUS_SUFFIXES = (".opus", ".webm")
# A call holds 4 MiB, of which this much may be audio.
CALL_AUDIO_BYTES = (4 << 20) - (32 << 10)
# The daemon hears everything at this rate, in one channel.
_HEARING_RATE = 16000


def pcm_format(sample_rate: int, channels: int) -> v1.AudioFormat:
    if sample_rate <= 0 or channels <= 0:
        raise ValueError(f"sample_rate is {sample_rate} and channels {channels}; both must be > 0")
    return v1.AudioFormat(
        encoding=v1.AudioFormat.ENCODING_PCM_S16LE, sample_rate_hz=sample_rate, channels=channels
    )


def pcm(samples: bytes, sample_rate: int = 16000, channels: int = 1) -> v1.Audio:
    """A clip of signed 16-bit little-endian samples."""
    return v1.Audio(format=pcm_format(sample_rate, channels), content=v1.AudioChunk(data=samples))


class AudioFile:
    """A file that can be read in pieces, any number of times."""

    def __init__(self, path: StrPath) -> None:
        self._path = Path(path)
        with self._path.open("rb") as file:
            self.digest = hashlib.file_digest(file, "sha256").digest()
        self.format = v1.AudioFormat(encoding=v1.AudioFormat.ENCODING_OPUS_CONTAINER)
        self.seconds = 0.0  # Unknown for Opus.
        if self._path.suffix.lower() not in _OPUS_SUFFIXES:
            import soundfile  # It loads NumPy, which a bridge has no other use for.

            info = soundfile.info(self._path)
            self.format = pcm_format(info.samplerate, info.channels)
            self.format.encoding = v1.AudioFormat.ENCODING_PCM_F32LE
            self.seconds = info.duration

    def chunks(self) -> Iterator[bytes]:
        if self.format.encoding == v1.AudioFormat.ENCODING_OPUS_CONTAINER:
            with self._path.open("rb") as file:
                yield from iter(lambda: file.read(CHUNK_BYTES), b"")
        else:
            import soundfile

            frames = CHUNK_BYTES // (4 * self.format.channels)
            # As floats, since libsndfile does not scale a file of floats to integers.
            for block in soundfile.blocks(self._path, frames, dtype="float32"):
                yield block.tobytes()


def read_audio(path: StrPath) -> v1.Audio:
    """A clip from a .opus, .webm, WAV, FLAC, Ogg or MP3 file. A call holds two minutes of PCM."""
    file = AudioFile(path)
    content = v1.AudioChunk(data=b"".join(file.chunks()))
    return fitted(v1.Audio(format=file.format, content=content))


def fitted(clip: v1.Audio) -> v1.Audio:
    """`clip`, or if it is PCM that no call could hold, the same as 16-bit mono at 16 kHz."""
    kinds = {v1.AudioFormat.ENCODING_PCM_S16LE: "<i2", v1.AudioFormat.ENCODING_PCM_F32LE: "<f4"}
    kind = kinds.get(clip.format.encoding)
    if kind is None or not clip.format.sample_rate_hz or clip.ByteSize() <= CALL_AUDIO_BYTES:
        return clip
    import numpy
    import soxr

    frames = numpy.frombuffer(clip.content.data, kind).reshape(-1, clip.format.channels or 1)
    # A channel that is inverted would cancel the first, so it is turned over.
    wide = numpy.nan_to_num(frames.astype("float32"))
    opposed = 4 * ((wide[:, :1] + wide) ** 2).sum(0) < ((wide[:, :1] - wide) ** 2).sum(0)
    mono = numpy.where(opposed, -wide, wide).mean(axis=1, dtype="float32") * (
        32768 if kind == "<f4" else 1
    )
    mono = soxr.resample(numpy.nan_to_num(mono), clip.format.sample_rate_hz, _HEARING_RATE)
    return pcm(mono.round().clip(-32768, 32767).astype("<i2").tobytes(), _HEARING_RATE)


def clips_by_call(clips: Sequence[StrPath | v1.Audio]) -> list[list[v1.Audio]]:
    """Reads `clips`, and divides them among as few calls as hold them. There is always one."""
    calls: list[list[v1.Audio]] = [[]]
    for given in clips:
        clip = fitted(given) if isinstance(given, v1.Audio) else read_audio(given)
        if calls[-1] and sum(c.ByteSize() for c in [*calls[-1], clip]) > CALL_AUDIO_BYTES:
            calls.append([])
        calls[-1].append(clip)
    return calls
