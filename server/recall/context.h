#ifndef EARWITNESS_SERVER_RECALL_CONTEXT_H_
#define EARWITNESS_SERVER_RECALL_CONTEXT_H_

#include "absl/status/statusor.h"
#include "earwitness/v1/memory.pb.h"
#include "server/speakers/record_reader.h"

namespace earwitness {

class Models;

// Serves `GetContext`. It chooses records, and writes no text of its own. Thread-safe.
class ContextMaker {
 public:
  // `models` must outlive it.
  explicit ContextMaker(const Models& models) : models_(models) {}

  // The reader's asker is whom the conversation is with.
  absl::StatusOr<v1::GetContextResponse> Make(const RecordReader& reader,
                                              const v1::GetContextRequest& request) const;

 private:
  const Models& models_;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_CONTEXT_H_
