#ifndef EARWITNESS_MODELS_TEXT_QUESTION_TAGGER_H_
#define EARWITNESS_MODELS_TEXT_QUESTION_TAGGER_H_

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace earwitness {

class Network;
class Pack;
class WordPiece;

// The planner's network. It reads a question or a turn, and judges the whole and each word.
// models/training/planner/markup.py names the classes.
class QuestionTagger {
 public:
  static constexpr size_t kMaxWords = 120;

  // The chance of each class of one head.
  using Chances = std::vector<float>;

  struct WordTags {
    Chances slot;
    Chances part;
    // The chance that it belongs in the question for the reader.
    float read = 0;
  };

  struct Tags {
    Chances purpose;
    Chances form;
    Chances unit;
    Chances value_type;
    std::vector<WordTags> words;
  };

  static absl::StatusOr<std::unique_ptr<QuestionTagger>> Load(const Pack& pack);
  ~QuestionTagger();

  // Takes from 1 to kMaxWords words, in which a stop or a clitic counts as a word.
  absl::StatusOr<Tags> Tag(absl::Span<const std::string> words) const;

  // The classes of `Tags::form`: a field and a reduction, such as `sound latest`.
  const std::vector<std::string>& forms() const { return forms_; }

 private:
  QuestionTagger() = default;

  std::unique_ptr<Network> network_;
  std::unique_ptr<WordPiece> tokenizer_;
  std::vector<std::string> forms_;
};

}  // namespace earwitness

#endif  // EARWITNESS_MODELS_TEXT_QUESTION_TAGGER_H_
