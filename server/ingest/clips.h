// What the calls that take whole clips of audio share.
#ifndef EARWITNESS_SERVER_INGEST_CLIPS_H_
#define EARWITNESS_SERVER_INGEST_CLIPS_H_

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "earwitness/v1/audio.pb.h"
#include "server/ingest/hearing/speech_finder.h"

namespace earwitness {

using Clips = google::protobuf::RepeatedPtrField<v1::Audio>;

// Calls `use` with the samples of each clip, within the limits for a call.
absl::Status ForEachClip(const Clips& clips,
                         absl::FunctionRef<absl::Status(absl::Span<const float>)> use);

// Gives `finder` a whole clip, and ends its last segment.
absl::Status FindSpeech(absl::Span<const float> samples, SpeechFinder& finder);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_INGEST_CLIPS_H_
