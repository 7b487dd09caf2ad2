#ifndef EARWITNESS_SERVER_RECALL_PLANNER_HEADS_H_
#define EARWITNESS_SERVER_RECALL_PLANNER_HEADS_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"

namespace earwitness::planner {

// The network that models/training/planner/network.py defines, with the weights in
// planner_heads.txt: a small two-way LSTM over the text encoder's word vectors, and linear heads on
// it. Immutable.
class Heads {
 public:
  using Vector = std::vector<float>;

  static const Heads& Get();

  // A list from planner_heads.txt: `encoder`, `pairs`, or the classes of a question's head.
  const std::vector<std::string_view>& List(std::string_view name) const { return lists_.at(name); }

  // Whether the word has a vector of its own, as the words that frame a question do.
  bool Knows(std::string_view word) const { return word_ids_.contains(word); }

  // The state at each word, given the words in lower case and the encoder's vector for each.
  std::vector<Vector> Run(absl::Span<const std::string> words,
                          absl::Span<const Vector> vectors) const;

  // The chance of each class of a head, at one word or for the whole question.
  Vector OfWord(std::string_view head, const Vector& state) const;
  Vector OfQuestion(std::string_view head, absl::Span<const Vector> states) const;

 private:
  Heads();

  Vector Affine(std::string_view weight, std::string_view bias, const Vector& input) const;
  // Runs one direction of one layer, and appends its state to each of `outputs`.
  void Sweep(int layer, bool reverse, absl::Span<const Vector> inputs,
             std::vector<Vector>& outputs) const;

  absl::flat_hash_map<std::string_view, std::vector<std::string_view>> lists_;
  absl::flat_hash_map<std::string_view, Vector> tensors_;
  absl::flat_hash_map<std::string_view, int> word_ids_;
};

}  // namespace earwitness::planner

#endif  // EARWITNESS_SERVER_RECALL_PLANNER_HEADS_H_
