#ifndef EARWITNESS_SERVER_RECALL_RECALL_H_
#define EARWITNESS_SERVER_RECALL_RECALL_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "earwitness/stored/stored.pb.h"
#include "earwitness/v1/recall.pb.h"
#include "server/speakers/record_reader.h"
#include "storage/space_view.h"

namespace earwitness {

class Models;
class Reranking;

// What was heard of a spoken question or an example clip. What could not be heard stays empty.
struct HeardQuery {
  std::string text;
  // The known voice that spoke it, or 0.
  VoiceId speaker = 0;
  float speaker_confidence = 0;
  stored::Embedding voice;
  stored::Embedding prosody;
  stored::Embedding sound;
};

// Searches one space at a time. It stores nothing. Thread-safe. `Inquiry` answers questions.
//
// A request that is malformed or over a limit (see plan.proto and recall.proto) is
// INVALID_ARGUMENT. One that touches delivery without that visibility is PERMISSION_DENIED. Rows
// that are not visible give no answer, count or context.
class Recall {
 public:
  // `models` must outlive it.
  explicit Recall(const Models& models) : models_(models) {}

  // `heard` is needed when the request holds audio, and is otherwise null. Without `reranking`, the
  // reranker runs while `view` is held.
  absl::StatusOr<v1::SearchResponse> Search(const v1::SearchRequest& request, const SpaceView& view,
                                            const Visibility& visibility,
                                            const HeardQuery* heard = nullptr,
                                            Reranking* reranking = nullptr) const;

  // Every visible row about `topic`, of any role, with the turns that answer, amend or repeat one.
  // Oldest first.
  absl::StatusOr<std::vector<Row>> About(const RecordReader& reader, std::string_view topic) const;

 private:
  const Models& models_;
};

// The visible rows that pass `filter`, oldest first. A name or label that the space does not know
// matches nothing.
absl::StatusOr<std::vector<Row>> Filter(const RecordReader& reader, const v1::RecordFilter& filter);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_RECALL_H_
