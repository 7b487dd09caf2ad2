#ifndef EARWITNESS_SERVER_RECALL_SELECT_QUERY_WORDS_H_
#define EARWITNESS_SERVER_RECALL_SELECT_QUERY_WORDS_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "server/recall/scope.h"

namespace earwitness {

// A word of a query, with the visible rows that hold it.
struct QueryWord {
  std::string text;
  std::string term;
  // Its bytes in the query.
  int begin = 0;
  int end = 0;
  // A row's score is near 1 for one mention in a turn of ordinary length, and lower for a word that
  // only sounds like it. In rising order of row.
  std::vector<ScoredRow> rows;
};

inline constexpr size_t kMaxQueryWords = 32;

// Looks up the first `kMaxQueryWords` different terms of `query`. A word is also found when it was
// written as two (`fish cake`), as digits, or as a recogniser might mishear it.
std::vector<QueryWord> LookUpWords(const Scope& scope, std::string_view query);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_SELECT_QUERY_WORDS_H_
