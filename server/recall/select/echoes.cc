#include "server/recall/select/echoes.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "server/english/numbers.h"
#include "server/english/stance.h"
#include "storage/index/terms.h"

namespace earwitness {
namespace {

// A word is rare if no more than this many turns hold it, or one turn in `kRareOneIn`.
constexpr ptrdiff_t kRareHolders = 4;
constexpr ptrdiff_t kRareOneIn = 200;
// A longer turn has a matter of its own.
constexpr size_t kMostTermsInAfterthought = 6;

// The terms of a text, and its numbers as digits, however they were written.
std::vector<std::string> TermsAndNumbers(std::string_view text) {
  std::vector<std::string> terms = Terms(text);
  for (const Quantity& quantity : FindQuantities(text)) {
    if (quantity.digits.size() > 1) terms.push_back(quantity.digits);
  }
  return terms;
}

}  // namespace

std::vector<Row> Echoes(const Scope& scope, Exchanges& exchanges, Row row) {
  const std::vector<std::string> said = TermsAndNumbers(scope.text(row));
  const ptrdiff_t most_holders = std::max(kRareHolders, std::ssize(scope.rows()) / kRareOneIn);
  const auto repeated = [&](const std::string& term) {
    if (!absl::c_linear_search(said, term)) return false;
    const auto visible = [&](const ScoredRow& holder) {
      return scope.reader().Visible(holder.row);
    };
    return absl::ascii_isdigit(term[0]) ||
           std::ranges::count_if(scope.index().words().Match(term), visible) <= most_holders;
  };
  std::vector<Row> echoes;
  // The turn that the next one would answer or amend, while the matter lasts.
  Row open = kNoRow;
  for (const Row other : exchanges.Around(row)) {
    if (other == row) {
      open = row;
      continue;
    }
    const std::string_view text = scope.text(other);
    const std::vector<std::string> terms = TermsAndNumbers(text);
    const bool answers = open != kNoRow && EndsInQuestion(scope.text(open)) &&
                         (open == row || scope.role(open) == stored::ROLE_ASSISTANT);
    const bool amends = open != kNoRow && scope.voice(other) == scope.voice(row) &&
                        scope.role(other) == scope.role(row) &&
                        (terms.size() <= kMostTermsInAfterthought || OpensAsReply(text));
    const bool replies = open != kNoRow && scope.role(other) == stored::ROLE_ASSISTANT;
    const bool echo = answers || amends || replies || std::ranges::any_of(terms, repeated);
    if (echo) echoes.push_back(other);
    if (open != kNoRow) open = echo ? other : kNoRow;
  }
  return echoes;
}

}  // namespace earwitness
