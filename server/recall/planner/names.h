// Finds the space's names in a question.
#ifndef EARWITNESS_SERVER_RECALL_PLANNER_NAMES_H_
#define EARWITNESS_SERVER_RECALL_PLANNER_NAMES_H_

#include <string>
#include <vector>

#include "absl/types/span.h"
#include "server/recall/planner/reading.h"

namespace earwitness::planner {

// Makes each mention of `name`, whose words are `parts`, one word with its `name` set. Where a name
// is an ordinary word too, as in `the bill` or `in May`, it is left alone.
void MarkName(const std::string& name, absl::Span<const TaggedWord> parts,
              std::vector<TaggedWord>& words);

// Sets the `name` of each capitalised word that sounds like exactly one of `names`.
void MarkMisheardNames(absl::Span<const std::string> names, std::vector<TaggedWord>& words);

}  // namespace earwitness::planner

#endif  // EARWITNESS_SERVER_RECALL_PLANNER_NAMES_H_
