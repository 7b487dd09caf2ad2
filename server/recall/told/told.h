#ifndef EARWITNESS_SERVER_RECALL_TOLD_TOLD_H_
#define EARWITNESS_SERVER_RECALL_TOLD_TOLD_H_

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "earwitness/v1/recall.pb.h"
#include "server/recall/outcome.h"
#include "server/recall/read/passage.h"
#include "server/recall/scope.h"
#include "server/recall/told/leads.h"
#include "server/recall/told/signs.h"

namespace earwitness {

// A question about what was told, as FIELD_ANSWER asks it. It copies its evidence out of the space,
// so that a reader can take its time with the space let go. Not thread-safe.
class ToldQuestion {
 public:
  // Finds the evidence. `earlier` is the reply before, and may be empty.
  static absl::StatusOr<ToldQuestion> Pose(const Scope& scope, const Models& models,
                                           const v1::Plan& plan, const v1::AskResponse& earlier);

  // Best first.
  const std::vector<Lead>& leads() const { return leads_; }
  // The question, with as many of the best leads as fit in `bytes`.
  Passage PassageWithin(size_t bytes) const { return PassageOf(bytes, bytes); }

  // Has the built-in reader read the best leads.
  absl::Status Read(const Reader& reader);
  // Takes another reader's reading instead. Its answer is as sure as its `roughly`.
  void Adopt(Passage passage, ShortForm form);

  // The answer, by the space as it is now. Nothing if it must first be `Read`: because it has not
  // been, because a turn that was read is gone, or because another reader's answer failed its
  // checks.
  std::optional<Outcome> Conclude(const Scope& scope);
  // Whether the last outcome was another reader's, and if not, what its confidence rests on.
  bool adopted() const { return adopted_; }
  const AnswerSigns& signs() const { return signs_; }

 private:
  ToldQuestion() = default;

  // With the best leads up to `usual_bytes`, and likely ones up to `most_bytes`.
  Passage PassageOf(size_t usual_bytes, size_t most_bytes) const;
  // Catching up on some days reads out no turn of another.
  void KeepQuotesToPeriod();
  // Whether the question is of what happened on some day, and the answer rests on no turn of it.
  bool JudgesByAnotherDay() const;
  // Whether it is not known who is asking, and the answer is some one person's own fact. Where
  // there is no answer, it goes by the likeliest turn.
  bool DependsOnAsker(const Outcome& outcome) const;

  // With no turns.
  Passage asked_;
  // A name in the selection that the space does not know.
  std::string unknown_speaker_;
  std::vector<Lead> leads_;
  Passage passage_;
  std::optional<ShortForm> form_;
  bool adopted_ = false;
  AnswerSigns signs_{};
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_TOLD_TOLD_H_
