#ifndef EARWITNESS_SERVER_RECALL_PLANNER_READING_H_
#define EARWITNESS_SERVER_RECALL_PLANNER_READING_H_

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "server/recall/planner/planner.h"

namespace earwitness::planner {

// The next three enums are in the order of their lists in models/training/planner/markup.py.

// What a text is for.
enum class Purpose : uint8_t {
  kTold,        // A question about what was told.
  kRecord,      // A question about who spoke, how, when, how often, or over what sound.
  kUnknowable,  // A question that audio cannot settle.
  kFollowUp,    // The question before, with one thing changed.
  kBoth,        // A fact, and then a question.
  kFact,
  kOther,
};

// What a word says about the records wanted.
enum class Slot : uint8_t {
  kNone,
  kTopic,
  kSpeaker,
  kOwner,
  kVisitor,  // A speaker known by a trade, such as `the plumber`.
  kAssistant,
  kMedia,
  kDelivery,
  kSound,
  kSilent,  // Nobody was talking.
  kSaid,    // When it was said.
  kAbout,   // The date that the talk was about.
  kEither,
  kFirst,  // These three say which value a side of a comparison takes.
  kLast,
  kPrevious,
};

// Which selection a word belongs to.
enum class Part : uint8_t { kMain, kSideA, kSideB, kBefore, kAfter };

// A word, a clitic such as `'s`, a stop, or the whole of one of the space's names.
struct TaggedWord {
  std::string written;
  // In lower case.
  std::string text;
  // The space's spelling, if this is one of its names.
  std::string name;
  Slot slot = Slot::kNone;
  Part part = Part::kMain;
  // It belongs in the question for the reader.
  bool read = false;
};

// From this chance up, a text is taken to have a purpose.
inline constexpr float kLikely = 0.5F;

// What the network makes of a text. The classes are those of the frames in
// models/training/planner/examples. All but the purposes hold only for a question about the record.
struct Reading {
  // The chance that the text has any of these purposes.
  float Chance(std::initializer_list<Purpose> any) const;

  // Empty if the text has none.
  std::vector<TaggedWord> words;
  // The text was too long, and `words` are its start.
  bool cut_short = false;
  std::vector<float> purposes;
  std::string_view field;
  std::string_view reduction;
  v1::Projection::Unit unit = v1::Projection::UNIT_UNSPECIFIED;
  v1::Projection::ValueType value_type = v1::Projection::VALUE_TYPE_UNSPECIFIED;
  // The chance that the field and the reduction are right.
  float confidence = 0;
};

// The reading refers to `tagger`, which must outlive it.
absl::StatusOr<Reading> ReadQuestion(const QuestionTagger& tagger, std::string_view text,
                                     const QuestionContext& context);

bool IsStop(const TaggedWord& word);

// The words as they were written, less the stops.
std::string Join(absl::Span<const TaggedWord> words);

}  // namespace earwitness::planner

#endif  // EARWITNESS_SERVER_RECALL_PLANNER_READING_H_
