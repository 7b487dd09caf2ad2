#ifndef EARWITNESS_SERVER_RECALL_READ_INTERPRET_H_
#define EARWITNESS_SERVER_RECALL_READ_INTERPRET_H_

#include "server/recall/outcome.h"
#include "server/recall/read/passage.h"
#include "server/recall/read/short_form.h"
#include "server/recall/scope.h"

namespace earwitness {

// Checks a reader's short form, and turns it into values: it counts dates from when they were said,
// and does the arithmetic. It refuses a form that does not hold together, or that points at a turn
// which is gone. Its confidence is only the recogniser's in the words that it used.
Outcome Interpret(const Scope& scope, const Passage& passage, const ShortForm& form);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_READ_INTERPRET_H_
