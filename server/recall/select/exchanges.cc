#include "server/recall/select/exchanges.h"

#include <algorithm>
#include <vector>

#include "absl/time/time.h"
#include "server/english/stance.h"

namespace earwitness {
namespace {

constexpr absl::Duration kLongestPause = absl::Minutes(3);
// How many rows of other things may lie between two turns, and how many turns a reply may take.
constexpr int kLongestDetour = 6;
// Cosines between two turns. In tests/eval/histories, turns on different matters stay below the
// first, and one person's consecutive turns on one matter are seldom below the second.
constexpr float kSameMatter = 0.4F;
constexpr float kOtherMatter = 0.15F;

}  // namespace

Row Exchanges::Step(Row row, Direction way) const {
  Row at = scope_.neighbour(row, way);
  for (int passed = 0; at != kNoRow; at = scope_.neighbour(at, way)) {
    const absl::Duration pause = std::max(scope_.capture_time(at) - scope_.end_time(row),
                                          scope_.capture_time(row) - scope_.end_time(at));
    if (pause > kLongestPause) break;
    if (!scope_.reader().Visible(at)) continue;
    const bool in_talk = (scope_.reader().Role(at) == stored::ROLE_MEDIA) ==
                         (scope_.reader().Role(row) == stored::ROLE_MEDIA);
    if (scope_.has_speech(at) && in_talk && scope_.Usable(at)) return at;
    if (++passed == kLongestDetour) break;
  }
  return kNoRow;
}

bool Exchanges::Continues(Row row, Row earlier, Row reply) const {
  if (!scope_.external_id(row).empty() && scope_.external_id(row) == scope_.external_id(earlier))
    return true;
  if (EndsInQuestion(scope_.text(reply != kNoRow ? reply : earlier)) &&
      (reply != kNoRow || scope_.voice(row) != scope_.voice(earlier) || scope_.voice(row) == 0)) {
    return true;
  }
  const float cosine = vectors_ != nullptr ? vectors_->Cosine(row, earlier) : 0;
  if (cosine >= kSameMatter) return true;
  const bool one_speaker = scope_.voice(row) == scope_.voice(earlier) || scope_.voice(row) == 0 ||
                           scope_.voice(earlier) == 0;
  if (!one_speaker) {
    // People who talk to each other keep to the matter. After the assistant has closed one,
    // another person mostly brings their own.
    return reply == kNoRow || (OpensAsReply(scope_.text(row)) && HasClaim(scope_.text(row)));
  }
  // Speech of no known voice is mostly a fragment, but typed notes may all lack a speaker.
  const bool fragment = scope_.voice(row) != scope_.voice(earlier) ||
                        (scope_.voice(row) == 0 && scope_.duration(row) > absl::ZeroDuration());
  if (reply == kNoRow && (cosine >= kOtherMatter || fragment)) return true;
  return OpensAsReply(scope_.text(row)) ||
         (RefersBack(scope_.text(row)) && HasClaim(scope_.text(row)));
}

Row Exchanges::FindParent(Row row) const {
  if (!scope_.has_speech(row)) return kNoRow;
  Row earlier = Step(row, Direction::kEarlier);
  const Row reply = earlier != kNoRow && IsAssistant(earlier) ? earlier : kNoRow;
  for (int i = 0; earlier != kNoRow && IsAssistant(earlier); ++i) {
    // An assistant that speaks first sets the matter itself.
    const Row before = i < kLongestDetour ? Step(earlier, Direction::kEarlier) : kNoRow;
    if (before == kNoRow) break;
    earlier = before;
  }
  if (earlier == kNoRow) return kNoRow;
  return IsAssistant(row) || Continues(row, earlier, reply) ? earlier : kNoRow;
}

Row Exchanges::Parent(Row row) {
  const auto [found, added] = parents_.try_emplace(row, kNoRow);
  if (added) found->second = FindParent(row);
  return found->second;
}

bool Exchanges::Joined(Row earlier, Row later) {
  if (scope_.session(earlier) != scope_.session(later)) return false;
  const std::vector<Row> around = Around(later);
  return std::ranges::find(around, earlier) != around.end();
}

std::vector<Row> Exchanges::Around(Row row) {
  if (!scope_.has_speech(row)) return {row};
  Row first = row;
  for (int i = 0; i < kReach && Parent(first) != kNoRow; ++i) first = Parent(first);
  std::vector<Row> rows;
  for (Row at = row; at != first && at != kNoRow; at = Step(at, Direction::kEarlier)) {
    rows.push_back(at);
  }
  rows.push_back(first);
  std::ranges::reverse(rows);
  int people = 0;
  Row at = Step(row, Direction::kLater);
  for (int i = 0; at != kNoRow && i < 3 * kReach; ++i, at = Step(at, Direction::kLater)) {
    if (Parent(at) == kNoRow || (!IsAssistant(at) && ++people > kReach)) break;
    rows.push_back(at);
  }
  return rows;
}

}  // namespace earwitness
