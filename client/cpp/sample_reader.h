// The decoders behind `AudioSource`. Private to the library.
#ifndef EARWITNESS_CLIENT_CPP_SAMPLE_READER_H_
#define EARWITNESS_CLIENT_CPP_SAMPLE_READER_H_

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/cpp/audio_format.h"
#include "client/cpp/audio_source.h"
#include "client/cpp/file_bytes.h"

namespace earwitness {

class SampleReader {
 public:
  virtual ~SampleReader() = default;
  // About a second at most; no samples at the end. The rate and the channels may change.
  virtual absl::StatusOr<Samples> Read() = 0;

  // What has been lost so far, as `AudioSource::Notices` words it. Empty if nothing has.
  const std::string& fault() const { return fault_; }
  // Only the first is kept, since the others usually follow from it.
  void Report(std::string_view fault) {
    if (fault_.empty()) fault_ = fault;
  }

 private:
  std::string fault_;
};

struct OpenedPart {
  // Null if there are no samples.
  std::unique_ptr<SampleReader> reader;
  absl::Duration duration;
  // See `AudioFile`.
  std::optional<absl::Duration> header_duration;
  std::optional<absl::Time> recorded;
  bool needs_ffmpeg = false;
};

// The part's bytes must outlive each reader.
absl::StatusOr<OpenedPart> OpenWithLibsndfile(const FilePart& part);
absl::StatusOr<OpenedPart> OpenWithMpg123(const FilePart& part);
absl::StatusOr<OpenedPart> OpenWithFfmpeg(const FileBytes& file, const FilePart& part);

// Encodes all that `reader` gives. Each change of format starts a new link of the Ogg chain.
std::unique_ptr<AudioSource> EncodeSamples(std::unique_ptr<SampleReader> reader);

// As `OpenAudioFile`, for a file's bytes.
absl::StatusOr<AudioFile> OpenAudioBytes(std::string bytes);

// The error for which `IsNotAudio` holds.
absl::Status NotAudio(std::string_view why = "it is not audio in a known format");

}  // namespace earwitness

#endif  // EARWITNESS_CLIENT_CPP_SAMPLE_READER_H_
