#include <sndfile.h>

#include "absl/strings/str_cat.h"
#include "server/audio/decoder.h"

namespace earwitness {

absl::StatusOr<std::string> EncodeOggOpus(absl::Span<const float> samples) {
  // Ogg is written front to back, so the file is a string that only grows.
  const auto size = [](void* file) -> sf_count_t {
    return static_cast<std::string*>(file)->size();
  };
  SF_VIRTUAL_IO io{
      .get_filelen = size,
      .seek = [](sf_count_t, int, void* file) -> sf_count_t {
        return static_cast<std::string*>(file)->size();
      },
      .read = [](void*, sf_count_t, void*) -> sf_count_t { return 0; },
      .write =
          [](const void* bytes, sf_count_t count, void* file) {
            static_cast<std::string*>(file)->append(static_cast<const char*>(bytes), count);
            return count;
          },
      .tell = size,
  };
  SF_INFO info{
      .samplerate = kTimelineRateHz, .channels = 1, .format = SF_FORMAT_OGG | SF_FORMAT_OPUS};
  std::string bytes;
  SNDFILE* file = sf_open_virtual(&io, SFM_WRITE, &info, &bytes);
  if (file == nullptr) {
    return absl::InternalError(absl::StrCat("cannot encode Opus: ", sf_strerror(nullptr)));
  }
  const bool written =
      sf_writef_float(file, samples.data(), std::ssize(samples)) == std::ssize(samples);
  if (sf_close(file) != 0 || !written) return absl::InternalError("cannot encode Opus");
  return bytes;
}

}  // namespace earwitness
