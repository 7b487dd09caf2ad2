#ifndef EARWITNESS_SERVER_RECALL_ANSWER_UNHEARD_WORDS_H_
#define EARWITNESS_SERVER_RECALL_ANSWER_UNHEARD_WORDS_H_

#include "earwitness/v1/recall.pb.h"
#include "server/recall/outcome.h"
#include "server/recall/scope.h"

namespace earwitness {

// Where a question about words found nothing, and its answer may lie in speech that was not
// understood, has the finished `response` say so and cite that record.
void MentionUnheardWords(const Scope& scope, const Outcome& outcome, v1::AskResponse& response);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_ANSWER_UNHEARD_WORDS_H_
