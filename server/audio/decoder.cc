#include "server/audio/decoder.h"

#include "absl/strings/str_cat.h"
#include "proto/support/status_macros.h"
#include "server/audio/decoders.h"

namespace earwitness {

absl::StatusOr<std::unique_ptr<AudioDecoder>> AudioDecoder::Create(const v1::AudioFormat& format,
                                                                   int64_t start) {
  switch (format.encoding()) {
    case v1::AudioFormat::ENCODING_OPUS_CONTAINER:
      return MakeContainerDecoder(start);
    case v1::AudioFormat::ENCODING_OPUS_PACKETS:
      return MakePacketDecoder(start);
    case v1::AudioFormat::ENCODING_PCM_S16LE:
    case v1::AudioFormat::ENCODING_PCM_F32LE:
      return MakePcmDecoder(format, start);
    default:
      return absl::InvalidArgumentError("format.encoding is not set; say how the audio is encoded");
  }
}

absl::StatusOr<std::vector<float>> DecodeClip(const v1::Audio& audio, absl::Duration limit) {
  ASSIGN_OR_RETURN(const auto decoder, AudioDecoder::Create(audio.format()));
  RETURN_IF_ERROR(decoder->Push(audio.content()));
  decoder->Finish();
  std::vector<float> samples;
  while (true) {
    ASSIGN_OR_RETURN(const std::optional<AudioBlock> block, decoder->Next());
    if (!block) return samples;
    if (SamplesToDuration(block->start + std::ssize(block->samples)) > limit) {
      return absl::InvalidArgumentError(absl::StrCat("the clip is longer than ",
                                                     absl::FormatDuration(limit),
                                                     "; shorten it, or stream a long recording"));
    }
    samples.resize(block->start);
    samples.insert(samples.end(), block->samples.begin(), block->samples.end());
  }
}

}  // namespace earwitness
