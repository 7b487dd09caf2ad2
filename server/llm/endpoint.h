#ifndef EARWITNESS_SERVER_LLM_ENDPOINT_H_
#define EARWITNESS_SERVER_LLM_ENDPOINT_H_

#include <future>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "server/llm/outcome.h"
#include "server/llm/settings.h"

namespace earwitness {

// An OpenAI-compatible chat endpoint. It follows no redirect and uses no proxy, so it connects only
// to the host that the operator named. Thread-safe.
class ChatEndpoint {
 public:
  // Checks the URL and reads the key, without connecting. No error quotes either of them.
  static absl::StatusOr<std::unique_ptr<ChatEndpoint>> Create(const LlmSettings& settings);

  // Sends one request, and gives the body of a successful reply. It hangs up once `time` has
  // passed, or `wanted` returns false.
  OrLlmFailure<std::string> Post(std::string body, absl::Duration time,
                                 absl::FunctionRef<bool()> wanted);

 private:
  explicit ChatEndpoint(LlmSettings settings) : settings_(std::move(settings)) {}

  const LlmSettings settings_;
  std::string origin_;
  std::string path_;
  std::string key_;

  absl::Mutex mutex_;
  // Each call has a thread, since looking up a host and connecting cannot be interrupted. One that
  // was given up keeps its place until its thread ends, which the destructor waits for.
  std::vector<std::shared_future<void>> calls_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_LLM_ENDPOINT_H_
