#ifndef EARWITNESS_SERVER_RECALL_SEARCH_RERANKING_H_
#define EARWITNESS_SERVER_RECALL_SEARCH_RERANKING_H_

#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"

namespace earwitness {

class Models;

// Keeps the reranker's work out of a space's lock. Search once, which only notes the passages; let
// go of the view and call `Run`; then search again with a new view, whose hits are the answer.
class Reranking {
 public:
  // Until `Run`, this is 0. After it, only a passage that is new meanwhile runs the model.
  absl::StatusOr<float> Score(const Models& models, std::string_view query,
                              const std::string& passage);

  bool wanted() const { return !logits_.empty(); }
  absl::Status Run(const Models& models);

 private:
  bool ran_ = false;
  std::string query_;
  absl::flat_hash_map<std::string, float> logits_;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_SEARCH_RERANKING_H_
