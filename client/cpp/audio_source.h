#ifndef EARWITNESS_CLIENT_CPP_AUDIO_SOURCE_H_
#define EARWITNESS_CLIENT_CPP_AUDIO_SOURCE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "earwitness/v1/audio.pb.h"

namespace earwitness {

// Audio as ENCODING_OPUS_CONTAINER. Ogg Opus and WebM pass through unchanged, and all else is
// encoded. A format is told by its content, never by a file's name. Not thread-safe.
class AudioSource {
 public:
  virtual ~AudioSource() = default;
  // The next bytes; empty at the end.
  virtual absl::StatusOr<std::string> Read() = 0;
  // What is wrong with the audio, though it can be read, as in "it is cut short after 3s". Some
  // faults show only as they are reached, so ask at the end.
  virtual std::vector<std::string> Notices() const { return {}; }
};

// A recording: Ogg Opus, WebM, WAV, FLAC, MP3, Ogg Vorbis, or whatever else libsndfile reads, or
// several joined end to end. With the programs `ffmpeg` and `ffprobe` on the PATH, also M4A, AAC,
// AMR, WMA and a video's sound track.
struct AudioFile {
  std::unique_ptr<AudioSource> source;
  // A hash of the file's own bytes, for `source_digest`.
  std::string digest;
  // As the file states it. The daemon reports what it decoded.
  absl::Duration duration;
  // When it began, if it is a voice memo or a video that says so.
  std::optional<absl::Time> recorded;
  bool needs_ffmpeg = false;
  // Where a reader that believed the first header would stop, if that may be before the end.
  std::optional<absl::Duration> header_duration;
};

// "-" is standard input, which like any pipe is first read to its end. Errors name the file.
absl::StatusOr<AudioFile> OpenAudioFile(const std::string& path);

// Whether `OpenAudioFile` failed because the file is something else, such as a picture, and not
// because a recording is broken.
bool IsNotAudio(const absl::Status& status);

// The most that a clip may hold, so that a request with it fits in gRPC's 4 MiB.
inline constexpr size_t kMaxClipBytes = 4'000'000;

struct Clip {
  v1::Audio audio;
  std::string digest;
  // As `AudioSource::Notices`.
  std::vector<std::string> notices;
};

// Reads a whole recording, for the calls that take a clip.
absl::StatusOr<Clip> ReadClip(const std::string& path);

struct Samples {
  int sample_rate_hz = 0;
  int channels = 0;
  std::vector<float> interleaved;
};

// Decodes a file's bytes in memory. It reads all that `OpenAudioFile` does; WebM needs FFmpeg.
absl::StatusOr<Samples> DecodeAudio(std::string_view bytes);

// Little-endian samples with no header.
struct PcmFormat {
  enum class Sample : uint8_t { kU8, kS16, kS24, kS32, kF32 };
  int sample_rate_hz = 0;
  int channels = 1;
  Sample sample = Sample::kS16;
};

struct LiveAudioOptions {
  // Read until its end. It stays open.
  int descriptor = 0;
  // What the audio is if it has no header. Without it, such audio is refused.
  std::optional<PcmFormat> raw;
  // The audio ends early once this becomes readable. Negative: never.
  int stop_descriptor = -1;
};

// Passes Ogg Opus, WebM, PCM in WAV and raw PCM on as they arrive. Any other format is first read
// to its end. It waits for the first bytes.
absl::StatusOr<std::unique_ptr<AudioSource>> OpenLiveAudio(const LiveAudioOptions& options);

}  // namespace earwitness

#endif  // EARWITNESS_CLIENT_CPP_AUDIO_SOURCE_H_
