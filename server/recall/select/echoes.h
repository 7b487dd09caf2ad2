#ifndef EARWITNESS_SERVER_RECALL_SELECT_ECHOES_H_
#define EARWITNESS_SERVER_RECALL_SELECT_ECHOES_H_

#include <vector>

#include "server/recall/scope.h"
#include "server/recall/select/exchanges.h"

namespace earwitness {

// The other turns of the row's exchange that would give away what it says: those that repeat a
// number or a rare word of it, the answer if it asks, the assistant's replies, and its speaker's
// amendments.
std::vector<Row> Echoes(const Scope& scope, Exchanges& exchanges, Row row);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_SELECT_ECHOES_H_
