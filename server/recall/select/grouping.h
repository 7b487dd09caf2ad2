#ifndef EARWITNESS_SERVER_RECALL_SELECT_GROUPING_H_
#define EARWITNESS_SERVER_RECALL_SELECT_GROUPING_H_

#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "earwitness/v1/plan.pb.h"
#include "server/recall/scope.h"
#include "server/recall/select/exchanges.h"

namespace earwitness {

// The matches that give one value and count once.
struct Occasion {
  // Oldest first.
  absl::InlinedVector<Row, 2> rows;
  // The best match among them.
  Row lead = kNoRow;
  // The log odds that it is about the topic.
  float strength = kCertain;
  // Whose the words say the topic is, as in `my dentist` or `Ann's dentist`; 0 if nobody's.
  VoiceId possessor = 0;

  static constexpr float kCertain = 20;
};

// A row that passed a selection.
struct Match {
  Row row = kNoRow;
  float strength = Occasion::kCertain;
  // The share of the topic's words that the turn itself holds.
  float own_words = 0;
};

// Groups `matches`, which are oldest first, by the projection's unit. What two devices heard counts
// once, and so does an unbroken episode of one sound.
std::vector<Occasion> Group(const Scope& scope, Exchanges& exchanges,
                            absl::Span<const Match> matches, const v1::Projection& projection,
                            bool has_topic);

// Those that match the topic about as well as the best one does, in their order.
std::vector<const Occasion*> Strongest(absl::Span<const Occasion* const> occasions);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_SELECT_GROUPING_H_
