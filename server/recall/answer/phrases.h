// Parts of the sentences that answers are spoken in.
#ifndef EARWITNESS_SERVER_RECALL_ANSWER_PHRASES_H_
#define EARWITNESS_SERVER_RECALL_ANSWER_PHRASES_H_

#include <string>
#include <string_view>

#include "absl/types/span.h"
#include "server/recall/outcome.h"
#include "server/recall/scope.h"

namespace earwitness {

std::string Capitalized(std::string text);
// `a, b and c`.
std::string Listed(absl::Span<const std::string> items);

// `today at 8:05`, `on Friday` or `on 3 March`. The hour of a recent dose or doorbell matters.
std::string WhenSaid(const Scope& scope, Row row);
// `you`, a name, `I`, `a programme` or `someone`.
std::string WhoSaid(const Scope& scope, Row row);
// `On Friday, Ann said: "..."`.
std::string SayQuote(const Scope& scope, Row row, std::string_view words);
// A value that has operands, and how it came from them.
std::string SayWorkedOut(const Finding& value);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_ANSWER_PHRASES_H_
