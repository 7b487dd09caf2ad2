#ifndef EARWITNESS_SERVER_LLM_REPLY_H_
#define EARWITNESS_SERVER_LLM_REPLY_H_

#include <nlohmann/json_fwd.hpp>
#include <string_view>

#include "server/llm/outcome.h"
#include "server/recall/read/passage.h"
#include "server/recall/read/short_form.h"

namespace earwitness {

// The JSON schema of the answer that the LLM is asked for.
nlohmann::json LlmAnswerSchema();

// Turns the body of a chat completion into a short form, which has no parts for an abstention. It
// fails if any value does not stand in the turn of `passage` that it cites. The LLM's sentence is
// dropped, since no check can tell that it is true.
OrLlmFailure<ShortForm> ReadCompletion(std::string_view body, const Passage& passage);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_LLM_REPLY_H_
