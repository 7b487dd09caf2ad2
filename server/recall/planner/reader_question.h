#ifndef EARWITNESS_SERVER_RECALL_PLANNER_READER_QUESTION_H_
#define EARWITNESS_SERVER_RECALL_PLANNER_READER_QUESTION_H_

#include <string>
#include <string_view>

#include "server/recall/planner/reading.h"

namespace earwitness::planner {

// A plain question about `topic` that one turn could answer: the question less its cues, its order
// and its chat. `Remind me where the ladder was when the dog barked` gives `Where was the ladder?`.
std::string ReaderQuestion(const Reading& reading, std::string_view topic);

}  // namespace earwitness::planner

#endif  // EARWITNESS_SERVER_RECALL_PLANNER_READER_QUESTION_H_
