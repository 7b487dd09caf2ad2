#ifndef EARWITNESS_SERVER_AUDIO_DECODERS_H_
#define EARWITNESS_SERVER_AUDIO_DECODERS_H_

#include <cstdint>
#include <memory>

#include "server/audio/decoder.h"

namespace earwitness {

// The kinds of decoder that `AudioDecoder::Create` chooses from.
absl::StatusOr<std::unique_ptr<AudioDecoder>> MakeContainerDecoder(int64_t start);
absl::StatusOr<std::unique_ptr<AudioDecoder>> MakePacketDecoder(int64_t start);
absl::StatusOr<std::unique_ptr<AudioDecoder>> MakePcmDecoder(const v1::AudioFormat& format,
                                                             int64_t start);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_AUDIO_DECODERS_H_
