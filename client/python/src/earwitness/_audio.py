"""Turns files and samples into the API's audio."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from earwitness import v1
from earwitness._connection import StrPath

CHUNK_BYTES = 32 << 10
# The daemon decodes these itself. libsndfile reads the rest.
_OPUS_SUFFIXES = (".opus", ".webm")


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
    """A short clip from a .opus, .webm, WAV, FLAC, Ogg or MP3 file. A call holds 4 MiB."""
    file = AudioFile(path)
    return v1.Audio(format=file.format, content=v1.AudioChunk(data=b"".join(file.chunks())))
