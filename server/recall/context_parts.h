// Finds the records of each part of a context.
#ifndef EARWITNESS_SERVER_RECALL_CONTEXT_PARTS_H_
#define EARWITNESS_SERVER_RECALL_CONTEXT_PARTS_H_

#include <vector>

#include "server/recall/scope.h"

namespace earwitness {

// Rows that are shown together or not at all, such as a plan and the turn that moved it.
using ContextItem = std::vector<Row>;

// Each gives first what should be kept if not all fits. `vectors` may be null.
std::vector<ContextItem> ProfileItems(const Scope& scope, const VectorIndex* vectors);
std::vector<ContextItem> ListItems(const Scope& scope, const VectorIndex* vectors);
std::vector<ContextItem> UpcomingItems(const Scope& scope, const VectorIndex* vectors);
std::vector<ContextItem> ConversationItems(const Scope& scope);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_CONTEXT_PARTS_H_
