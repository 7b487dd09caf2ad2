#include "server/recall/answer/silence.h"

#include <algorithm>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/time/time.h"
#include "server/recall/select/cues.h"
#include "server/recall/select/topic.h"
#include "storage/policy.h"

namespace earwitness {
namespace {

using v1::Abstention;

// Listening through this share of a time is enough to say that nothing happened in it.
constexpr double kWholeTime = 0.9;

// How long the selection's devices listened within `during`, and in its hours of the day.
absl::Duration Listened(const Scope& scope, const v1::Selection& select, const Cues& cues,
                        const Interval& during) {
  std::vector<Interval> spans;
  for (const auto& [id, span] : scope.index().listening()) {
    if (!select.devices().empty() && !absl::c_linear_search(select.devices(), span.device()))
      continue;
    spans.push_back({std::max(during.start, absl::FromUnixMicros(span.start_time_us())),
                     std::min(during.end, absl::FromUnixMicros(span.end_time_us()))});
  }
  std::ranges::sort(spans, {}, &Interval::start);
  absl::Duration total;
  absl::Time covered = absl::InfinitePast();
  for (const Interval& span : spans) {
    const absl::Time start = std::max(span.start, covered);
    if (start >= span.end) continue;
    covered = span.end;
    const absl::Time last = std::min(span.end, start + absl::Hours(7 * 24));
    bool in_hours = cues.InHours(span.end - absl::Microseconds(1));
    for (absl::Time at = start; at < last && !in_hours; at += absl::Hours(1)) {
      in_hours = cues.InHours(at);
    }
    if (in_hours) total += span.end - start;
  }
  return total;
}

// Whether policy drops, or has by now dropped, what the selection looks for.
bool NotKept(const Scope& scope, const v1::Selection& select, const Interval& said) {
  const stored::Policy& policy = scope.index().settings().policy();
  const auto gone = [&](const stored::Retention& retention) {
    return retention.off() || (retention.period_us() > 0 &&
                               said.end < scope.now() - absl::Microseconds(retention.period_us()));
  };
  const bool lone_sound = select.speech() == v1::Selection::SPEECH_ABSENT ||
                          (!select.sounds().empty() && select.topic().empty());
  return (!select.topic().empty() && gone(policy.words())) ||
         (!select.speakers().empty() && gone(policy.speaker())) ||
         (!select.delivery().empty() && gone(policy.delivery())) ||
         (lone_sound && gone(policy.sound_records())) ||
         ((lone_sound || !select.sounds().empty()) && gone(policy.sound())) ||
         (absl::c_linear_search(select.roles(), v1::ROLE_MEDIA) && gone(policy.media_records()));
}

}  // namespace

Outcome ExplainSilence(const Scope& scope, const v1::Plan& plan, const Selected& selected) {
  const v1::Selection& select = plan.select();
  Outcome outcome{.evidence = selected.nearest, .incomplete = selected.incomplete};
  const auto refuse = [&](Abstention::Reason reason) {
    outcome.refusal = Refusal{reason};
    return outcome;
  };
  if (selected.maybe) {
    outcome.evidence = {*selected.maybe};
    outcome.refusal = Refusal{.subject = "", .maybe = true};
    return outcome;
  }
  if (selected.lost || NotKept(scope, select, selected.said)) {
    return refuse(Abstention::REASON_NOT_KEPT);
  }

  v1::Selection setting;
  *setting.mutable_devices() = select.devices();
  *setting.mutable_weekdays() = select.weekdays();
  if (select.has_hours()) *setting.mutable_hours() = select.hours();
  Cues cues(scope, setting);
  cues.Narrow(selected.said);
  const Interval during{selected.said.start, std::min(selected.said.end, scope.now())};
  const absl::Duration listened = Listened(scope, select, cues, during);
  const bool heard_anything = std::ranges::any_of(
      cues.RowsInTime(), [&](Row row) { return cues.InSetting(row) && scope.Usable(row); });
  const bool timed = select.has_said() || select.has_hours() || !select.weekdays().empty();
  if (listened == absl::ZeroDuration() && !heard_anything) {
    return refuse(timed ? Abstention::REASON_NOT_LISTENING : Abstention::REASON_NO_EVIDENCE);
  }

  const bool topic_known = !selected.nearest.empty() && selected.nearest[0].score >= kRelevant;
  if (!select.topic().empty() && !topic_known) return refuse(Abstention::REASON_NO_EVIDENCE);
  if (topic_known && !select.speakers().empty()) {
    // The turn may well be theirs, if nobody could be told from its audio.
    const Row nearest = selected.nearest[0].row;
    if (scope.voice(nearest) == 0 && scope.role(nearest) == stored::ROLE_PERSON &&
        scope.duration(nearest) > absl::ZeroDuration()) {
      return refuse(Abstention::REASON_SPEAKER_UNKNOWN);
    }
  }
  // Separate recordings cannot show that something never happened between them.
  const bool counts = plan.reduce() == v1::REDUCTION_COUNT && listened > absl::ZeroDuration();
  if (plan.reduce() != v1::REDUCTION_ANY && !counts) {
    return refuse(topic_known && !timed ? Abstention::REASON_FALSE_PREMISE
                                        : Abstention::REASON_NO_EVIDENCE);
  }
  outcome.values = {{.text = counts ? "0" : "no", .normalized = counts ? "0" : ""}};
  outcome.incomplete |= during.start != absl::InfinitePast() && !select.has_hours() &&
                        listened < kWholeTime * (during.end - during.start);
  return outcome;
}

}  // namespace earwitness
