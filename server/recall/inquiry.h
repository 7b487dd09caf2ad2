#ifndef EARWITNESS_SERVER_RECALL_INQUIRY_H_
#define EARWITNESS_SERVER_RECALL_INQUIRY_H_

#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "earwitness/v1/recall.pb.h"
#include "server/recall/outcome.h"
#include "server/recall/read/value_reader.h"
#include "server/recall/recall.h"
#include "server/recall/scope.h"
#include "server/recall/select/selector.h"
#include "server/recall/told/told.h"

namespace earwitness {

// One `Ask` call. It stores nothing, and is not thread-safe.
//
// The reader is slow, and must not hold up the space's writers. So call `Advance` with a view of
// the space, and then, until it is `done`, `Read` with no view and `Advance` with a new one. The
// reply is made wholly from the last view, and so holds nothing that was forgotten meanwhile.
//
// A request that is malformed or over a limit (see plan.proto and recall.proto) is
// INVALID_ARGUMENT. One that touches delivery without that visibility is PERMISSION_DENIED. Rows
// that are not visible give no answer, count or context.
class Inquiry {
 public:
  // `models` and `request` must outlive it. A request with no `now` is asked at the system's time.
  Inquiry(const Models& models, const v1::AskRequest& request, const Visibility& visibility);

  // A request that holds audio needs this before the first `Advance`.
  void Hear(HeardQuery heard) { heard_ = std::move(heard); }
  absl::Status Advance(const SpaceView& view);
  absl::Status Read();

  bool done() const { return done_; }
  v1::AskResponse TakeResponse() { return std::move(response_); }
  // After the first `Advance`: the question, if it is about what was told. Otherwise null.
  ToldQuestion* told() { return told_ ? &*told_ : nullptr; }

 private:
  absl::Status Understand(const Scope& scope);
  // Nothing while there is more to read.
  absl::StatusOr<std::optional<Outcome>> RunPlan(const Scope& scope);
  void Reply(const Scope& scope, Outcome outcome);

  const Models& models_;
  const v1::AskRequest& request_;
  const Visibility visibility_;
  const absl::Time now_;
  std::optional<HeardQuery> heard_;

  bool understood_ = false;
  float plan_confidence_ = 1;
  // Set if the question has no plan that can answer it.
  std::optional<v1::Abstention::Reason> unplanned_;
  std::optional<ToldQuestion> told_;
  ValueReader value_reader_;
  KeptSelections kept_;
  v1::AskResponse response_;
  bool done_ = false;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_INQUIRY_H_
