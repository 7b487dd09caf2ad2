// Two logistic models, which tests/eval/fit_told.py fits.
#ifndef EARWITNESS_SERVER_RECALL_TOLD_FITTED_H_
#define EARWITNESS_SERVER_RECALL_TOLD_FITTED_H_

#include "server/recall/told/leads.h"
#include "server/recall/told/signs.h"

namespace earwitness {

// That the answer needs a turn.
float ChanceOfLead(const LeadFeatures& features);

// That the built-in reader's answer is right. It is understated for a yes or a no, since the
// opposite answer does the most harm.
float ChanceOfAnswer(const AnswerSigns& signs, bool verdict);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_TOLD_FITTED_H_
