#ifndef EARWITNESS_SERVER_RECALL_SELECT_TOPIC_H_
#define EARWITNESS_SERVER_RECALL_SELECT_TOPIC_H_

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/recall/scope.h"
#include "server/recall/select/exchanges.h"
#include "server/recall/select/relevance.h"

namespace earwitness {

class Models;

// A row is taken to be about a topic from this chance up.
inline constexpr float kRelevant = 0.5F;
// Rows below this raise no doubt about an answer.
inline constexpr float kBorderline = 0.12F;

struct TopicMatch {
  Row row = kNoRow;
  RelevanceFeatures features = {};
  // The log odds that the turn is about the topic.
  float strength = 0;
  // The turn itself holds every telling word of the topic.
  bool names_topic = false;
};

struct TopicMatches {
  // The strongest first. The weakest are only good as the nearest evidence.
  std::vector<TopicMatch> matches;
  // More rows might have matched than could be judged.
  bool incomplete = false;
};

// Judges which turns are about a topic. A turn's chance rests on the turn, its exchange and the
// topic's best matches, and never on how many other records there are. Not thread-safe: each call
// makes one, and its arguments must outlive it.
class TopicMatcher {
 public:
  TopicMatcher(const Scope& scope, const Models& models, Exchanges& exchanges);
  ~TopicMatcher();

  // Judges the few closest usable rows, and a bounded number of those that are `wanted`.
  absl::StatusOr<TopicMatches> Match(std::string_view topic, absl::FunctionRef<bool(Row)> wanted);
  // Every usable row that is likely about the topic, or names it, in no order. Its work has no
  // bound.
  absl::StatusOr<std::vector<Row>> All(std::string_view topic);

  const Models& models() const { return models_; }

 private:
  class Topic;

  absl::StatusOr<const Topic*> Prepare(std::string_view topic);

  const Scope& scope_;
  const Models& models_;
  Exchanges& exchanges_;
  std::map<std::string, std::unique_ptr<Topic>, std::less<>> topics_;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_SELECT_TOPIC_H_
