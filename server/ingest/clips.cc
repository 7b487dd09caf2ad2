#include "server/ingest/clips.h"

#include "absl/strings/str_cat.h"
#include "proto/support/status_macros.h"
#include "server/ingest/common/limits.h"
#include "server/ingest/turn_hearing.h"

namespace earwitness {

absl::Status ForEachClip(const Clips& clips,
                         absl::FunctionRef<absl::Status(absl::Span<const float>)> use) {
  if (clips.empty() || clips.size() > kMaxClips) {
    return absl::InvalidArgumentError(
        absl::StrCat(clips.size(), " clips were given; give from 1 to ", kMaxClips));
  }
  absl::Duration total;
  for (int i = 0; i < clips.size(); ++i) {
    const std::string where = absl::StrCat("clips[", i, "]");
    const absl::StatusOr<std::vector<float>> samples = DecodeClip(clips[i], kMaxClipsAudio);
    RETURN_IF_ERROR(At(where, samples.status()));
    total += SamplesToDuration(std::ssize(*samples));
    if (total > kMaxClipsAudio) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the clips last over ", absl::FormatDuration(kMaxClipsAudio), " in all; give fewer"));
    }
    RETURN_IF_ERROR(At(where, use(*samples)));
  }
  return absl::OkStatus();
}

absl::Status FindSpeech(absl::Span<const float> samples, SpeechFinder& finder) {
  // In seconds, which bounds the detector's memory.
  for (size_t begin = 0; begin < samples.size(); begin += kTimelineRateHz) {
    RETURN_IF_ERROR(finder.Push(begin, samples.subspan(begin, kTimelineRateHz)));
  }
  return finder.Cut();
}

}  // namespace earwitness
