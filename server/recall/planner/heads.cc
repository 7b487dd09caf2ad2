#include "server/recall/planner/heads.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace earwitness::planner {
namespace {

using Vector = Heads::Vector;

// An array, since a string_view cannot measure so long a string at compile time.
constexpr char kText[] =  // NOLINT(modernize-avoid-c-arrays)
#include "heads.inc"
    ;

// As in training/network.py.
constexpr float kStep = 1.0F / 2048;
constexpr int kLayers = 2;

Vector Decode(std::string_view base64) {
  std::string bytes;
  absl::Base64Unescape(base64, &bytes);
  Vector values(bytes.size() / 2);
  for (size_t i = 0; i < values.size(); ++i) {
    const int low = static_cast<uint8_t>(bytes[2 * i]);
    const int high = static_cast<uint8_t>(bytes[(2 * i) + 1]);
    values[i] = kStep * static_cast<float>(static_cast<int16_t>((high << 8) | low));
  }
  return values;
}

float Sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

Vector Softmax(Vector logits) {
  const float top = std::ranges::max(logits);
  for (float& value : logits) value = std::exp(value - top);
  const float sum = std::reduce(logits.begin(), logits.end());
  for (float& value : logits) value /= sum;
  return logits;
}

}  // namespace

const Heads& Heads::Get() {
  static const Heads* const heads = new Heads;
  return *heads;
}

Heads::Heads() {
  const std::string_view text(kText, sizeof(kText) - 1);
  for (const std::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    const std::pair<std::string_view, std::string_view> entry =
        absl::StrSplit(line, absl::MaxSplits(' ', 1));
    if (absl::StrContains(entry.first, '.')) {
      tensors_[entry.first] = Decode(entry.second);
    } else {
      lists_[entry.first] = absl::StrSplit(entry.second, ' ');
    }
  }
  for (const std::string_view word : List("vocabulary")) word_ids_.emplace(word, word_ids_.size());
}

Vector Heads::Affine(std::string_view weight, std::string_view bias, const Vector& input) const {
  Vector output = tensors_.at(bias);
  const float* row = tensors_.at(weight).data();
  for (float& value : output) {
    value = std::transform_reduce(input.begin(), input.end(), row, value);
    row += input.size();
  }
  return output;
}

void Heads::Sweep(int layer, bool reverse, absl::Span<const Vector> inputs,
                  std::vector<Vector>& outputs) const {
  const auto name = [&](std::string_view kind) {
    return absl::StrCat("lstm.", kind, "_l", layer, reverse ? "_reverse" : "");
  };
  const size_t size = tensors_.at(name("bias_ih")).size() / 4;
  Vector state(size);
  Vector cell(size);
  for (size_t step = 0; step < inputs.size(); ++step) {
    const size_t at = reverse ? inputs.size() - 1 - step : step;
    const Vector fresh = Affine(name("weight_ih"), name("bias_ih"), inputs[at]);
    const Vector carried = Affine(name("weight_hh"), name("bias_hh"), state);
    for (size_t i = 0; i < size; ++i) {
      // The gates are in PyTorch's order: input, forget, candidate, output.
      const auto gate = [&](size_t n) { return fresh[(n * size) + i] + carried[(n * size) + i]; };
      cell[i] = (Sigmoid(gate(1)) * cell[i]) + (Sigmoid(gate(0)) * std::tanh(gate(2)));
      state[i] = Sigmoid(gate(3)) * std::tanh(cell[i]);
    }
    outputs[at].insert(outputs[at].end(), state.begin(), state.end());
  }
}

std::vector<Vector> Heads::Run(absl::Span<const std::string> words,
                               absl::Span<const Vector> vectors) const {
  const absl::Span<const float> table = tensors_.at("embed.weight");
  const size_t width = table.size() / word_ids_.size();
  std::vector<Vector> states;
  for (size_t at = 0; at < words.size(); ++at) {
    const auto id = word_ids_.find(words[at]);
    const auto own = table.subspan(id == word_ids_.end() ? 0 : id->second * width, width);
    Vector& input = states.emplace_back(Affine("project.weight", "project.bias", vectors[at]));
    input.insert(input.end(), own.begin(), own.end());
  }
  for (int layer = 0; layer < kLayers; ++layer) {
    std::vector<Vector> outputs(states.size());
    Sweep(layer, /*reverse=*/false, states, outputs);
    Sweep(layer, /*reverse=*/true, states, outputs);
    states = std::move(outputs);
  }
  return states;
}

Vector Heads::OfWord(std::string_view head, const Vector& state) const {
  return Softmax(
      Affine(absl::StrCat("word.", head, ".weight"), absl::StrCat("word.", head, ".bias"), state));
}

Vector Heads::OfQuestion(std::string_view head, absl::Span<const Vector> states) const {
  Vector pooled = states.front();
  for (const Vector& state : states) {
    for (size_t i = 0; i < pooled.size(); ++i) pooled[i] = std::max(pooled[i], state[i]);
  }
  return Softmax(Affine(absl::StrCat("question.", head, ".weight"),
                        absl::StrCat("question.", head, ".bias"), pooled));
}

}  // namespace earwitness::planner
