#ifndef EARWITNESS_MODELS_TEXT_READER_H_
#define EARWITNESS_MODELS_TEXT_READER_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace sentencepiece {
class SentencePieceProcessor;
}

namespace earwitness {

class Network;
class Pack;

// Reads turns and a question together, and writes a short form of the answer. It can write only its
// symbols and words copied from the prompt, so it cannot invent a value.
class Reader {
 public:
  // The longest pieces of a prompt are cut until it has no more tokens than this.
  static constexpr size_t kMaxTokens = 1024;

  // In the order of `SYMBOLS` in models/pack/reader.py. The training histories' README says what
  // each means.
  enum class Symbol : uint8_t {
    // These follow a value.
    kEnd,
    kNext,
    kOperand,
    kReplaced,
    kJoin,
    // These are values.
    kNone,
    kYes,
    kNo,
    kCancelled,
    kNothing,
    kQuote,
    kNow,
    // These come before their operands.
    kSum,
    kMinus,
    kTimes,
    kDivide,
    kMean,
    kPercent,
    kCount,
    kBetween,
    kLeast,
    kMost,
    kEarliest,
    kLatest,
  };

  // A part of the prompt.
  struct Piece {
    std::string text;
    // The turn that it belongs to, counted from 0; -1 for none.
    int turn = -1;
    bool copyable = false;

    bool operator==(const Piece&) const = default;
  };

  // Bytes of a piece.
  struct Place {
    size_t piece = 0;
    int begin = 0;
    int end = 0;
  };

  // A symbol, or else copied words with every place in which they stand.
  struct Item {
    std::optional<Symbol> symbol;
    std::vector<Place> places;
  };

  // The chances that the answer is taken from a turn, and that it needs the turn at all.
  struct Marks {
    float cited = 0;
    float needed = 0;
  };

  struct Reading {
    // The likeliest answer, even if no answer is likelier still; empty if that is all but sure.
    std::vector<Item> items;
    // For each turn.
    std::vector<Marks> marks;
    // The chance that nothing answers.
    float none = 0;
    // Given that something does: the chance of these items, give or take a word at the ends of a
    // value. A replaced value does not count.
    float roughly = 1;
  };

  static absl::StatusOr<std::unique_ptr<Reader>> Load(const Pack& pack);
  ~Reader();

  absl::StatusOr<Reading> Read(absl::Span<const Piece> prompt) const;

 private:
  Reader() = default;

  std::unique_ptr<sentencepiece::SentencePieceProcessor> tokenizer_;
  std::unique_ptr<Network> encoder_;
  std::unique_ptr<Network> decoder_;
};

}  // namespace earwitness

#endif  // EARWITNESS_MODELS_TEXT_READER_H_
