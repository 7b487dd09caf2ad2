#ifndef EARWITNESS_SERVER_RECALL_SELECT_SELECTOR_H_
#define EARWITNESS_SERVER_RECALL_SELECT_SELECTOR_H_

#include <optional>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "earwitness/v1/plan.pb.h"
#include "server/recall/outcome.h"
#include "server/recall/scope.h"
#include "server/recall/select/cues.h"
#include "server/recall/select/exchanges.h"
#include "server/recall/select/grouping.h"
#include "server/recall/select/topic.h"

namespace earwitness {

struct Selected {
  // Oldest first, borderline ones included.
  std::vector<Occasion> occasions;
  // Why there can be no answer, whatever the reduction.
  std::optional<Refusal> refusal;
  // The best matches of the topic, whether or not they passed the other tests.
  std::vector<ScoredRow> nearest;
  // The records of the anchors, and the chance that they are the ones meant.
  std::vector<ScoredRow> anchors;
  float confidence = 1;
  // The likeliest match whose sound or delivery is too faint to count, if there is one.
  std::optional<ScoredRow> maybe;
  // What `said` and the anchors leave.
  Interval said;
  // Policy removed evidence that might have matched.
  bool lost = false;
  bool incomplete = false;
};

// Holds what a plan selected while the space is let go for a reading, so that it selects once.
class KeptSelections {
 public:
  void Keep(const Scope& scope, Selected selected);
  // Gives up what was kept, in order. It is empty if a record of it has since been forgotten,
  // changed or hidden. Records that have been added are not looked at.
  std::vector<Selected> Take(const Scope& scope);

 private:
  std::vector<Selected> selections_;
  std::vector<std::pair<Row, RecordId>> records_;
};

// Runs the first step of a plan. Not thread-safe: each call makes one, and its arguments must
// outlive it.
class Selector {
 public:
  Selector(const Scope& scope, Exchanges& exchanges, TopicMatcher& topics)
      : scope_(scope), exchanges_(exchanges), topics_(topics) {}

  // With `counting`, a turn that only replies to a match is no match itself.
  absl::StatusOr<Selected> Select(const v1::Selection& selection, const v1::Projection& projection,
                                  bool counting);

 private:
  class Run;

  const Scope& scope_;
  Exchanges& exchanges_;
  TopicMatcher& topics_;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_SELECT_SELECTOR_H_
