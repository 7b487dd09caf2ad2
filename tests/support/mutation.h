// Seeded damage for the parsers' tests, so that a failure repeats.
#ifndef EARWITNESS_TESTS_SUPPORT_MUTATION_H_
#define EARWITNESS_TESTS_SUPPORT_MUTATION_H_

#include <cstdint>
#include <random>
#include <string>

namespace earwitness::testing {

class Mutator {
 public:
  explicit Mutator(uint32_t seed) : random_(seed) {}

  // From 0 up to `limit`, which is not 0.
  size_t Below(size_t limit) { return random_() % limit; }
  // `bytes` with a few of them changed, dropped or repeated, mostly near the start.
  std::string Damage(std::string bytes);
  // A jumble of the words that the English parsers look for, and of odd numbers and signs.
  std::string Jumble();

 private:
  std::mt19937 random_;
};

// How many trials to run: `usual`, times $EARWITNESS_FUZZ_FACTOR if that is set.
int FuzzTrials(int usual);

}  // namespace earwitness::testing

#endif  // EARWITNESS_TESTS_SUPPORT_MUTATION_H_
