#include "server/llm/llm_reader.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>
#include <variant>

#include "absl/strings/str_cat.h"
#include "proto/support/status_macros.h"
#include "server/llm/prompt.h"
#include "server/llm/reply.h"
#include "server/recall/told/told.h"

namespace earwitness {
namespace {

// Of a caller's deadline, this is kept back for the built-in reader.
constexpr absl::Duration kBuiltInReaderTime = absl::Seconds(2);

std::string DumpRequest(const nlohmann::json& request) {
  return request.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// It sets no limit on tokens. Servers disagree on that field's name, a model that thinks needs
// many, and hanging up ends the reply.
absl::StatusOr<std::string> RequestOf(const LlmSettings& settings) {
  const nlohmann::json format = {
      {"name", "answer"}, {"strict", true}, {"schema", LlmAnswerSchema()}};
  nlohmann::json request = {
      {"model", settings.model},
      {"temperature", 0},
      {"response_format", {{"type", "json_schema"}, {"json_schema", format}}}};
  if (settings.options.empty()) return DumpRequest(request);
  const auto options = nlohmann::json::parse(settings.options, nullptr, /*allow_exceptions=*/false);
  if (!options.is_object()) {
    return absl::InvalidArgumentError(
        R"(--llm-options must be a JSON object, such as {"reasoning_effort": "none"})");
  }
  for (const char* key : {"model", "messages", "stream", "tools", "functions"}) {
    if (options.contains(key)) {
      return absl::InvalidArgumentError(absl::StrCat("--llm-options may not set \"", key, "\""));
    }
  }
  request.merge_patch(options);
  return DumpRequest(request);
}

}  // namespace

absl::StatusOr<std::unique_ptr<LlmReader>> LlmReader::Create(const LlmSettings& settings) {
  if (settings.url.empty() && settings.model.empty()) return nullptr;
  if (settings.url.empty() || settings.model.empty()) {
    return absl::InvalidArgumentError("an LLM needs both --llm-url and --llm-model");
  }
  ASSIGN_OR_RETURN(std::string request, RequestOf(settings));
  ASSIGN_OR_RETURN(std::unique_ptr<ChatEndpoint> endpoint, ChatEndpoint::Create(settings));
  return std::unique_ptr<LlmReader>(
      new LlmReader(settings, std::move(request), std::move(endpoint)));
}

LlmReader::LlmReader(LlmSettings settings, std::string request,
                     std::unique_ptr<ChatEndpoint> endpoint)
    : settings_(std::move(settings)),
      request_(std::move(request)),
      endpoint_(std::move(endpoint)) {}

LlmOutcome LlmReader::Read(ToldQuestion& told, absl::Duration time_left,
                           absl::FunctionRef<bool()> wanted) {
  Passage passage = PassageForLlm(told);
  if (passage.turns.empty()) return LlmOutcome::kNothingToRead;
  if (!wanted()) return LlmOutcome::kCancelled;
  const absl::Duration time = std::min(settings_.timeout, time_left - kBuiltInReaderTime);
  if (time <= absl::ZeroDuration()) return LlmOutcome::kTimedOut;

  nlohmann::json request = nlohmann::json::parse(request_);
  request["messages"] = {{{"role", "system"}, {"content", LlmInstructions()}},
                         {{"role", "user"}, {"content", LlmQuestion(passage)}}};
  const OrLlmFailure<std::string> body = endpoint_->Post(DumpRequest(request), time, wanted);
  if (const auto* failure = std::get_if<LlmFailure>(&body)) return Fail(*failure);
  OrLlmFailure<ShortForm> form = ReadCompletion(std::get<std::string>(body), passage);
  if (const auto* failure = std::get_if<LlmFailure>(&form)) return Fail(*failure);

  Note("");
  const bool abstained = std::get<ShortForm>(form).parts.empty();
  told.Adopt(std::move(passage), std::get<ShortForm>(std::move(form)));
  return abstained ? LlmOutcome::kAbstained : LlmOutcome::kAnswered;
}

std::string LlmReader::trouble() const {
  const absl::MutexLock lock(mutex_);
  return trouble_;
}

LlmOutcome LlmReader::Fail(const LlmFailure& failure) {
  if (!failure.trouble.empty()) Note(failure.trouble);
  return failure.outcome;
}

void LlmReader::Note(const std::string& trouble) {
  const absl::MutexLock lock(mutex_);
  if (!trouble.empty() && trouble != trouble_) spdlog::warn("the LLM failed: {}", trouble);
  trouble_ = trouble;
}

}  // namespace earwitness
