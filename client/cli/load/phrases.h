// Made-up household talk, and questions about it.
#ifndef EARWITNESS_CLIENT_CLI_LOAD_PHRASES_H_
#define EARWITNESS_CLIENT_CLI_LOAD_PHRASES_H_

#include <random>
#include <string>

#include "earwitness/v1/plan.pb.h"

namespace earwitness::load {

using Random = std::mt19937_64;

// One of a container's items, which must not be empty.
template <typename Items>
const auto& Pick(const Items& items, Random& random) {
  return items[random() % std::size(items)];
}

// One of about a million.
std::string Statement(Random& random);
// A short sentence that may follow any statement.
std::string Aside(Random& random);
std::string SearchWords(Random& random);
// In English, across the four kinds of evidence and the kinds of reduction.
std::string Question(Random& random);
// It selects by speaker, delivery or sound, and so reads no text.
v1::Plan PlanWithNoText(Random& random);

}  // namespace earwitness::load

#endif  // EARWITNESS_CLIENT_CLI_LOAD_PHRASES_H_
