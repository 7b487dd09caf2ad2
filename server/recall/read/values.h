#ifndef EARWITNESS_SERVER_RECALL_READ_VALUES_H_
#define EARWITNESS_SERVER_RECALL_READ_VALUES_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/time/civil_time.h"
#include "earwitness/v1/plan.pb.h"
#include "server/recall/outcome.h"
#include "server/recall/scope.h"

// Normalises and compares values.
namespace earwitness {

using ValueType = v1::Projection::ValueType;

// The kind of answer that the question's opening words ask for.
ValueType GuessValueType(std::string_view question);
// Whether such values are days, times or numbers, which are found by rule.
bool IsQuantified(ValueType type);

// A value in a row's text.
struct Mention {
  int begin = 0;
  int end = 0;
  Finding finding;
  // Higher for a poorer fit to the type.
  float penalty = 0;
};

// The values of a quantified `type` in the row's words, in order.
std::vector<Mention> FindMentions(const Scope& scope, Row row, ValueType type);
// Any words as a value.
Finding FindingOfWords(std::string_view words, Row row);
Finding FindingOfDay(absl::CivilDay day, Row row);

bool SameValue(const Finding& a, const Finding& b);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_READ_VALUES_H_
