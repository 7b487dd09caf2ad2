#ifndef EARWITNESS_SERVER_RECALL_READ_SHORT_FORM_H_
#define EARWITNESS_SERVER_RECALL_READ_SHORT_FORM_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "earwitness/v1/plan.pb.h"

namespace earwitness {

// Bytes of a text.
struct Stretch {
  int begin = 0;
  int end = 0;

  bool operator==(const Stretch&) const = default;
};

// Something that a reader points at in a passage.
struct Operand {
  enum class Kind : uint8_t {
    kWords,    // The turn's `words`.
    kSpeaker,  // Who said the turn.
    kLabel,    // Its `label`.
    kSaid,     // When it was said.
    kQuote,    // The whole of it.
    // What the turn settles.
    kYes,
    kNo,
    kCancelled,
    kNothing,
    // The moment of the question, which has no turn.
    kNow,
  };

  Kind kind = Kind::kWords;
  // Its place among the passage's turns.
  size_t turn = 0;
  Stretch words;
  size_t label = 0;

  bool operator==(const Operand&) const = default;
};

// One value of an answer.
struct AnswerPart {
  // Unspecified: the operands are one value, which pauses may have split. Otherwise COUNT, or one
  // from SUM to TIME_BETWEEN, or EARLIER or LATER. LEAST, GREATEST, EARLIER and LATER take pairs of
  // a name and its amount or date, and give the name.
  v1::Reduction reduction = v1::REDUCTION_UNSPECIFIED;
  std::vector<Operand> operands;
  // What the same fact was before.
  std::optional<Operand> replaced;
};

// A turn that the answer needs at least this surely is cited with it.
inline constexpr float kSurelyNeeded = 0.5F;

// What a reader makes of a passage. It holds no words of its own, so nothing in it is invented.
struct ShortForm {
  // One for each item of a list, or each half of a double question. None if nothing answers.
  std::vector<AnswerPart> parts;
  // For each turn: the chances that the answer is taken from it, and that it needs it at all.
  std::vector<float> cited;
  std::vector<float> needed;
  // As in `Reader::Reading`.
  float none = 0;
  float roughly = 1;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_READ_SHORT_FORM_H_
