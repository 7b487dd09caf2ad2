#ifndef EARWITNESS_SERVER_LLM_LLM_READER_H_
#define EARWITNESS_SERVER_LLM_LLM_READER_H_

#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "server/llm/endpoint.h"
#include "server/llm/outcome.h"
#include "server/llm/settings.h"

namespace earwitness {

class ToldQuestion;

// Has the operator's LLM read the evidence for a question about what was told. Thread-safe.
class LlmReader {
 public:
  // Null if the settings name no LLM. It does not connect, so the LLM may start later.
  static absl::StatusOr<std::unique_ptr<LlmReader>> Create(const LlmSettings& settings);

  // Makes at most one request, and has `told` adopt the reading if its values stand in their turns.
  // It blocks, so hold no view of the space and no worker. It gives up early enough for the
  // built-in reader to answer within `time_left`, and at once if `wanted` returns false.
  LlmOutcome Read(ToldQuestion& told, absl::Duration time_left, absl::FunctionRef<bool()> wanted);

  // What the operator should mend, until the LLM next gives a reading. Otherwise empty.
  std::string trouble() const;

 private:
  LlmReader(LlmSettings settings, std::string request, std::unique_ptr<ChatEndpoint> endpoint);

  LlmOutcome Fail(const LlmFailure& failure);
  void Note(const std::string& trouble);

  const LlmSettings settings_;
  // As JSON: all of a request but its messages.
  const std::string request_;
  const std::unique_ptr<ChatEndpoint> endpoint_;

  mutable absl::Mutex mutex_;
  std::string trouble_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_LLM_LLM_READER_H_
