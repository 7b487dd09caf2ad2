#ifndef EARWITNESS_SERVER_RECALL_TOLD_DIGEST_H_
#define EARWITNESS_SERVER_RECALL_TOLD_DIGEST_H_

#include <cstddef>
#include <vector>

#include "absl/status/status.h"
#include "earwitness/v1/recall.pb.h"
#include "server/recall/read/passage.h"
#include "server/speakers/record_reader.h"

namespace earwitness {

class Models;

// One `Digest` call, in three steps. Only the first and the last need a view of the space, and the
// last leaves out whatever was forgotten in between. Not thread-safe.
class Digester {
 public:
  // The arguments must outlive it.
  Digester(const Models& models, const v1::DigestRequest& request);

  absl::Status Gather(const SpaceView& view, const Visibility& visibility);
  // Has the reader judge which turns matter.
  absl::Status Weigh();
  v1::DigestResponse Render(const SpaceView& view) const;

 private:
  // The turns that may go in one list, oldest first, and how much each matters.
  struct List {
    Passage passage;
    std::vector<float> worth;
  };

  std::vector<size_t> Chosen(const Scope& scope, const List& list) const;

  const Models& models_;
  const v1::DigestRequest& request_;
  const absl::Time now_;
  Visibility visibility_;
  VoiceId asker_ = 0;
  size_t limit_ = 0;
  List said_;
  List planned_;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_TOLD_DIGEST_H_
