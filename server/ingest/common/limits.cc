#include "server/ingest/common/limits.h"

#include <algorithm>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/civil_time.h"
#include "proto/support/proto_time.h"
#include "proto/support/status_macros.h"
#include "server/speakers/annotations.h"
#include "server/speakers/names.h"

namespace earwitness {
namespace {

constexpr int32_t kNanosInSecond = 1'000'000'000;

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

absl::Status CheckTime(std::string_view field, const google::protobuf::Timestamp& time) {
  const absl::civil_year_t year = absl::ToCivilYear(FromProto(time), absl::UTCTimeZone()).year();
  if (year >= 1 && year < 9000 && time.nanos() >= 0 && time.nanos() < kNanosInSecond) {
    return absl::OkStatus();
  }
  return Invalid(field, " is no time between the years 1 and 9000; it counts seconds from 1970");
}

absl::Status CheckOffset(std::string_view field, const google::protobuf::Duration& offset) {
  const absl::Duration value = FromProto(offset);
  if (value >= absl::ZeroDuration() && value <= kMaxOffset) return absl::OkStatus();
  return Invalid(field, " is ", absl::FormatDuration(value), "; give from zero to ten years");
}

absl::Status CheckSpeaker(std::string_view speaker) {
  return speaker.empty() ? absl::OkStatus() : At("speaker", CheckName(speaker));
}

absl::Status CheckLabels(std::string_view field,
                         const google::protobuf::RepeatedPtrField<std::string>& labels) {
  if (labels.size() > kMaxLabels) {
    return Invalid(field, " has ", labels.size(), " labels; the limit is ", kMaxLabels);
  }
  for (const std::string& label : labels) {
    if (!label.empty()) RETURN_IF_ERROR(At(field, CheckName(label)));
  }
  return absl::OkStatus();
}

absl::Status CheckTranscript(const v1::Transcript& transcript) {
  RETURN_IF_ERROR(CheckLength("text", transcript.text(), kMaxTextBytes));
  RETURN_IF_ERROR(CheckLength("external_id", transcript.external_id()));
  RETURN_IF_ERROR(CheckSpeaker(transcript.speaker()));
  RETURN_IF_ERROR(CheckOffset("start_offset", transcript.start_offset()));
  RETURN_IF_ERROR(CheckOffset("end_offset", transcript.end_offset()));
  if (!(transcript.confidence() >= 0 && transcript.confidence() <= 1)) {
    return Invalid("confidence is ", transcript.confidence(), "; give from 0 to 1");
  }
  if (!transcript.has_start_offset() || !transcript.has_end_offset()) return absl::OkStatus();
  const absl::Duration length =
      FromProto(transcript.end_offset()) - FromProto(transcript.start_offset());
  if (length < absl::ZeroDuration()) return Invalid("end_offset lies before start_offset");
  if (length > kMaxTranscribedAudio) {
    return Invalid("it covers ", absl::FormatDuration(length), "; divide it into stretches of ",
                   absl::FormatDuration(kMaxTranscribedAudio), " at most");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status At(std::string_view where, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(where, ": ", status.message())};
}

absl::Status CheckTurn(const v1::Turn& turn) {
  RETURN_IF_ERROR(CheckLength("id", turn.id()));
  RETURN_IF_ERROR(CheckLength("session", turn.session()));
  RETURN_IF_ERROR(CheckLength("device", turn.device()));
  RETURN_IF_ERROR(CheckLength("source_digest", turn.source_digest()));
  RETURN_IF_ERROR(CheckLength("text", turn.text(), kMaxTextBytes));
  RETURN_IF_ERROR(CheckTime("capture_time", turn.capture_time()));
  RETURN_IF_ERROR(CheckSpeaker(turn.speaker()));
  RETURN_IF_ERROR(CheckLabels("delivery", turn.delivery()));
  RETURN_IF_ERROR(CheckLabels("sounds", turn.sounds()));
  RETURN_IF_ERROR(CheckMetadata(turn.metadata()));
  if (!v1::Role_IsValid(turn.role())) {
    return Invalid("role is ", static_cast<int>(turn.role()), "; give person, assistant or media");
  }
  const bool has_sound =
      std::ranges::any_of(turn.sounds(), [](const std::string& label) { return !label.empty(); });
  if (absl::StripAsciiWhitespace(turn.text()).empty() && !turn.has_audio() && !has_sound) {
    return Invalid("it holds nothing; give text, audio or a sound");
  }
  return absl::OkStatus();
}

absl::Status CheckStart(const v1::ListenStart& start) {
  RETURN_IF_ERROR(CheckLength("stream_id", start.stream_id()));
  RETURN_IF_ERROR(CheckLength("session", start.session()));
  RETURN_IF_ERROR(CheckLength("device", start.device()));
  RETURN_IF_ERROR(CheckLength("source_digest", start.source_digest()));
  RETURN_IF_ERROR(CheckTime("start_time", start.start_time()));
  RETURN_IF_ERROR(CheckMetadata(start.metadata()));
  return CheckOffset("offset", start.offset());
}

absl::Status CheckEvent(const v1::ListenRequest& request) {
  switch (request.event_case()) {
    case v1::ListenRequest::kAudio:
      return absl::OkStatus();
    case v1::ListenRequest::kTranscript:
      return At("transcript", CheckTranscript(request.transcript()));
    case v1::ListenRequest::kEndOfTurn:
      return CheckLength("end_of_turn.id", request.end_of_turn().id());
    case v1::ListenRequest::kPlayback:
      if (request.playback().role() != v1::ROLE_ASSISTANT &&
          request.playback().role() != v1::ROLE_MEDIA) {
        return Invalid("playback.role must be ROLE_ASSISTANT or ROLE_MEDIA");
      }
      return CheckOffset("playback.offset", request.playback().offset());
    case v1::ListenRequest::kStart:
      return Invalid("a stream has one start message, its first");
    default:
      return Invalid("a message holds no event; give audio, playback, transcript or end_of_turn");
  }
}

}  // namespace earwitness
