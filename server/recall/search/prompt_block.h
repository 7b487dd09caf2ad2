#ifndef EARWITNESS_SERVER_RECALL_SEARCH_PROMPT_BLOCK_H_
#define EARWITNESS_SERVER_RECALL_SEARCH_PROMPT_BLOCK_H_

#include <string>
#include <string_view>

#include "absl/types/span.h"
#include "server/recall/scope.h"
#include "server/recall/select/exchanges.h"

namespace earwitness {

// Renders `rows`, which are best first, for a language model: one JSON object on each line, in time
// order, between `<memory>` tags. What fits in `token_budget` is kept: the best rows, and then the
// turns around them. No stored text can put a quote, a line break or an angle bracket in the block.
// Rows that score next to nothing are left out, and so are those with neither words nor a label.
// Empty if no row is left, or none fits.
std::string PromptBlock(const Scope& scope, Exchanges& exchanges, absl::Span<const ScoredRow> rows,
                        int token_budget);

// One row's line of such a block, and any text quoted as it is there.
std::string PromptLine(const Scope& scope, Row row);
std::string PromptString(std::string_view text);

// Errs on the high side for the common byte-pair tokenisers.
int EstimateTokens(std::string_view text);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_SEARCH_PROMPT_BLOCK_H_
