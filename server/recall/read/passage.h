#ifndef EARWITNESS_SERVER_RECALL_READ_PASSAGE_H_
#define EARWITNESS_SERVER_RECALL_READ_PASSAGE_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/recall/read/short_form.h"
#include "server/recall/scope.h"

namespace earwitness {

class Reader;

// What a reader is shown of one record. It is a copy, and so outlasts the view of the space.
struct Excerpt {
  RecordId id = 0;
  absl::Time time;
  // A name, or a word such as `Assistant` or `Someone`.
  std::string speaker;
  bool by_asker = false;
  // How it sounded and what was audible, as far as the caller may know.
  std::vector<std::string> labels;
  std::string text;
  // The parts of `text` to read, in order: all of it, unless it is long.
  std::vector<Stretch> kept;
  // The answer may be taken from it. Other turns are only context.
  bool eligible = true;

  // About what it adds to a prompt.
  size_t Bytes() const;
  bool operator==(const Excerpt&) const = default;
};

// Of a long turn, it keeps the sentences that bear most on `question`.
Excerpt ExcerptOf(const Scope& scope, Row row, std::string_view question);
// The row that the excerpt was taken from; kNoRow if it has since been forgotten, changed or
// hidden.
Row RowOf(const Scope& scope, const Excerpt& excerpt);
// The kept parts of its text, as one.
std::string KeptText(const Excerpt& excerpt);

// A question, and all that a reader gets to answer it.
struct Passage {
  std::string question;
  // Empty if unknown.
  std::string asker;
  // For a follow-up: the question before, and its answer.
  std::string earlier_question;
  std::string earlier_answer;
  absl::Time now;
  absl::TimeZone zone;
  // Oldest first.
  std::vector<Excerpt> turns;
  // The time at which a turn was said may be the answer.
  bool timed = true;

  bool operator==(const Passage&) const = default;
};

// A passage with no turns yet.
Passage PassageFor(const Scope& scope, std::string_view question);

// Runs the built-in reader. It needs no view of the space.
absl::StatusOr<ShortForm> ReadPassage(const Reader& reader, const Passage& passage);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_READ_PASSAGE_H_
