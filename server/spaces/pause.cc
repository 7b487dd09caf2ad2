#include "server/spaces/pause.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "proto/support/proto_time.h"
#include "proto/support/status_macros.h"

namespace earwitness {
namespace {

constexpr absl::Duration kLongestPause = absl::Hours(366 * 24);
// Past pauses are remembered for the devices that upload late.
constexpr int kMostPauses = 64;

}  // namespace

std::optional<absl::Time> PausedUntil(const stored::Settings& settings, absl::Time now) {
  if (settings.pauses().empty()) return std::nullopt;
  const absl::Time end = absl::FromUnixMicros(settings.pauses().rbegin()->end_time_us());
  return end > now ? std::optional(end) : std::nullopt;
}

absl::StatusOr<v1::PauseListeningResponse> PauseListening(
    Store& store, const v1::PauseListeningRequest& request) {
  const absl::Duration length = FromProto(request.duration());
  if (!request.has_duration() || length < absl::ZeroDuration() || length > kLongestPause) {
    return absl::InvalidArgumentError(absl::StrCat(
        "duration is ", request.has_duration() ? absl::FormatDuration(length) : "missing",
        "; give up to a year, or zero to end a pause"));
  }
  ASSIGN_OR_RETURN(const std::shared_ptr<Space> space,
                   store.FindOrCreate(request.space(), request.time_zone()));
  v1::PauseListeningResponse response;
  const auto make = [&](const SpaceView& view) -> absl::StatusOr<stored::Change> {
    const absl::Time now = store.Now();
    const bool paused = PausedUntil(view->settings(), now).has_value();
    stored::Change change;
    if (!paused && length == absl::ZeroDuration()) return change;
    auto& pauses = *(*change.mutable_settings() = view->settings()).mutable_pauses();
    if (!paused) pauses.Add()->set_start_time_us(absl::ToUnixMicros(now));
    const int64_t end_us = absl::ToUnixMicros(now + length);
    pauses.rbegin()->set_end_time_us(end_us);
    pauses.DeleteSubrange(0, std::max(pauses.size() - kMostPauses, 0));
    if (length > absl::ZeroDuration()) {
      *response.mutable_paused_until_time() = ToProto(absl::FromUnixMicros(end_us));
    }
    return change;
  };
  RETURN_IF_ERROR(space->Write(make).status());
  return response;
}

}  // namespace earwitness
