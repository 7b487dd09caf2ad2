#include "server/recall/topic.h"

#include <algorithm>

#include "base/status_macros.h"
#include "models/models.h"
#include "server/recall/query_words.h"
#include "storage/embedding.h"

namespace earwitness {

absl::StatusOr<TopicMatches> TopicMatcher::Match(std::string_view topic,
                                                 absl::FunctionRef<bool(Row)> /*wanted*/) {
  const TextEncoder& encoder = models_.text_encoder();
  ASSIGN_OR_RETURN(const std::vector<float> embedded, encoder.Embed(topic));
  const VectorIndex* vectors = scope_.index().Vectors(stored::KIND_WORDS, encoder.model_id());
  const absl::Span<const Row> rows = scope_.rows();
  const std::vector<float> cosines =
      vectors != nullptr ? vectors->Cosines(Quantize(encoder.model_id(), embedded), rows)
                         : std::vector<float>(rows.size());
  const std::vector<QueryWord> words = LookUpWords(scope_, topic);
  std::vector<float> shares(scope_.index().row_limit());
  for (const QueryWord& word : words) {
    for (const ScoredRow& holder : word.rows) shares[holder.row] += 1.0F / words.size();
  }
  TopicMatches judged;
  for (size_t i = 0; i < rows.size(); ++i) {
    const float strength = 12 * cosines[i] + 3 * shares[rows[i]] - 5.5F;
    if (strength > -4 && scope_.Usable(rows[i])) {
      judged.matches.push_back({rows[i], {cosines[i], shares[rows[i]]}, strength});
    }
  }
  std::ranges::stable_sort(judged.matches, std::greater(), &TopicMatch::strength);
  return judged;
}

absl::StatusOr<std::vector<Row>> TopicMatcher::All(std::string_view topic) {
  ASSIGN_OR_RETURN(const TopicMatches judged, Match(topic, [](Row) { return true; }));
  std::vector<Row> rows;
  for (const TopicMatch& match : judged.matches) {
    if (Chance(match.strength) < kBorderline) break;
    for (const Row row : exchanges_.Around(match.row)) rows.push_back(row);
  }
  return rows;
}

}  // namespace earwitness
