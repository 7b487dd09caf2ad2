#ifndef EARWITNESS_SERVER_LLM_PROMPT_H_
#define EARWITNESS_SERVER_LLM_PROMPT_H_

#include <string>
#include <string_view>

#include "server/recall/read/passage.h"
#include "server/recall/told/told.h"

namespace earwitness {

// Of both messages together, by `EstimateTokens`. With a reply, it fits a context of 4,096.
inline constexpr int kLlmPromptTokens = 2500;

// The system message. It is the same for every question, so that a server can cache it.
std::string_view LlmInstructions();

// The user message: the turns, numbered from 1, and then the question. Every name, label and text
// is quoted, so that none can start a line or close the list.
std::string LlmQuestion(const Passage& passage);

// The question, with as many of its best leads as the prompt has room for.
Passage PassageForLlm(const ToldQuestion& told);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_LLM_PROMPT_H_
