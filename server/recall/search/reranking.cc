#include "server/recall/search/reranking.h"

#include "models/models.h"
#include "proto/support/status_macros.h"

namespace earwitness {

absl::StatusOr<float> Reranking::Score(const Models& models, std::string_view query,
                                       const std::string& passage) {
  if (!ran_) {
    query_ = query;
    return logits_[passage];
  }
  if (const auto known = logits_.find(passage); known != logits_.end()) return known->second;
  return models.reranker().Score(query, passage);
}

absl::Status Reranking::Run(const Models& models) {
  for (auto& [passage, logit] : logits_) {
    ASSIGN_OR_RETURN(logit, models.reranker().Score(query_, passage));
  }
  ran_ = true;
  return absl::OkStatus();
}

}  // namespace earwitness
