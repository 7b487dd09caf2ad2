#ifndef EARWITNESS_SERVER_LLM_SOURCES_H_
#define EARWITNESS_SERVER_LLM_SOURCES_H_

#include <cstddef>
#include <optional>
#include <string_view>

#include "absl/types/span.h"
#include "server/recall/read/passage.h"
#include "server/recall/read/short_form.h"

namespace earwitness {

// Finds what an LLM says it copied from a turn: whole words of the part that was sent, its speaker,
// a label, `@time` or `@now`. Case and punctuation may differ, and a number may be given in digits.
// Words that overlap one of `taken` are passed over, so that nothing is added or counted twice.
// Nothing if the turn does not hold them.
std::optional<Operand> TraceSource(const Passage& passage, size_t turn, std::string_view words,
                                   absl::Span<const Operand> taken);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_LLM_SOURCES_H_
