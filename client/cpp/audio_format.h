// Tells audio formats apart by their first bytes. Private to the library.
#ifndef EARWITNESS_CLIENT_CPP_AUDIO_FORMAT_H_
#define EARWITNESS_CLIENT_CPP_AUDIO_FORMAT_H_

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "client/cpp/audio_source.h"

namespace earwitness {

// Enough to reach the first packet of an Ogg file.
inline constexpr size_t kSignatureBytes = 36;

bool IsOpusContainer(std::string_view start);

// As `OpenAudioFile`, for a file's bytes.
absl::StatusOr<AudioFile> OpenAudioBytes(std::string bytes);

}  // namespace earwitness

#endif  // EARWITNESS_CLIENT_CPP_AUDIO_FORMAT_H_
