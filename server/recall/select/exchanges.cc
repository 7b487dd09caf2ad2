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

Row Exchanges::Step(Row row, Row Entry::* way) const {
  const Entry& from = scope_.entry(row);
  Row at = from.*way;
  for (int passed = 0; at != kNoRow; at = scope_.entry(at).*way) {
    const Entry& entry = scope_.entry(at);
    const absl::Duration pause =
        std::max(entry.capture_time - from.end_time(), from.capture_time - entry.end_time());
    if (pause > kLongestPause) break;
    if (!scope_.reader().Visible(at)) continue;
    const bool in_talk = (scope_.reader().Role(at) == stored::ROLE_MEDIA) ==
                         (scope_.reader().Role(row) == stored::ROLE_MEDIA);
    if (entry.has_speech && in_talk && scope_.Usable(at)) return at;
    if (++passed == kLongestDetour) break;
  }
  return kNoRow;
}

bool Exchanges::Continues(Row row, Row earlier, Row reply) const {
  const Entry& now = scope_.entry(row);
  const Entry& then = scope_.entry(earlier);
  if (!now.external_id.empty() && now.external_id == then.external_id) return true;
  if (EndsInQuestion(scope_.entry(reply != kNoRow ? reply : earlier).text) &&
      (reply != kNoRow || now.voice != then.voice || now.voice == 0)) {
    return true;
  }
  const float cosine = vectors_ != nullptr ? vectors_->Cosine(row, earlier) : 0;
  if (cosine >= kSameMatter) return true;
  const bool one_speaker = now.voice == then.voice || now.voice == 0 || then.voice == 0;
  if (!one_speaker) {
    // People who talk to each other keep to the matter. After the assistant has closed one,
    // another person mostly brings their own.
    return reply == kNoRow || (OpensAsReply(now.text) && HasClaim(now.text));
  }
  if (reply == kNoRow && (cosine >= kOtherMatter || now.voice == 0 || then.voice == 0)) return true;
  return OpensAsReply(now.text) || (RefersBack(now.text) && HasClaim(now.text));
}

Row Exchanges::FindParent(Row row) const {
  if (!scope_.entry(row).has_speech) return kNoRow;
  Row earlier = Step(row, &Entry::previous);
  const Row reply = earlier != kNoRow && IsAssistant(earlier) ? earlier : kNoRow;
  for (int i = 0; earlier != kNoRow && IsAssistant(earlier); ++i) {
    // An assistant that speaks first sets the matter itself.
    const Row before = i < kLongestDetour ? Step(earlier, &Entry::previous) : kNoRow;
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
  if (scope_.entry(earlier).session != scope_.entry(later).session) return false;
  const std::vector<Row> around = Around(later);
  return std::ranges::find(around, earlier) != around.end();
}

std::vector<Row> Exchanges::Around(Row row) {
  if (!scope_.entry(row).has_speech) return {row};
  Row first = row;
  for (int i = 0; i < kReach && Parent(first) != kNoRow; ++i) first = Parent(first);
  std::vector<Row> rows;
  for (Row at = row; at != first && at != kNoRow; at = Step(at, &Entry::previous)) {
    rows.push_back(at);
  }
  rows.push_back(first);
  std::ranges::reverse(rows);
  int people = 0;
  Row at = Step(row, &Entry::next);
  for (int i = 0; at != kNoRow && i < 3 * kReach; ++i, at = Step(at, &Entry::next)) {
    if (Parent(at) == kNoRow || (!IsAssistant(at) && ++people > kReach)) break;
    rows.push_back(at);
  }
  return rows;
}

}  // namespace earwitness
