#include "server/ingest/commit/queries.h"

#include "proto/support/status_macros.h"
#include "server/recall/planner/turn_kind.h"

namespace earwitness {

absl::Status DetectQueries(const IngestContext& context, absl::Span<Draft> drafts) {
  for (Draft& draft : drafts) {
    if (draft.record.role() != stored::ROLE_PERSON) continue;
    ASSIGN_OR_RETURN(const v1::ClassifyTurnResponse judged,
                     JudgeTurn(context.models.planner(), draft.record.text()));
    draft.kind = judged.kind();
    if (draft.kind == v1::TURN_KIND_QUERY) draft.record.set_query(true);
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::TurnKind> KindToReport(const IngestContext& context, const v1::Record& record,
                                          v1::TurnKind judged) {
  // That a voice is a programme's is settled only at the commit.
  if (record.role() != v1::ROLE_PERSON) return v1::TURN_KIND_UNSPECIFIED;
  if (judged != v1::TURN_KIND_UNSPECIFIED) return judged;
  ASSIGN_OR_RETURN(const v1::ClassifyTurnResponse again,
                   JudgeTurn(context.models.planner(), record.text()));
  return again.kind();
}

}  // namespace earwitness
