#include "server/recall/read/value_reader.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "proto/support/status_macros.h"
#include "server/recall/read/interpret.h"
#include "server/recall/read/values.h"

namespace earwitness {
namespace {

using v1::Projection;

// A read costs as much as `kReadOverheadBytes` more of its passage would. The budget of one
// question is about eight short exchanges.
constexpr size_t kReadBudgetBytes = 2600;
constexpr size_t kReadOverheadBytes = 150;
constexpr size_t kMaxExchangeBytes = 500;

// Drops context from the ends until the exchange is short.
absl::Span<const PassageTurn> Fit(const Scope& scope, absl::Span<const PassageTurn> turns) {
  size_t bytes = 0;
  for (const PassageTurn& turn : turns) bytes += scope.text(turn.row).size();
  while (turns.size() > 1 && (bytes > kMaxExchangeBytes || !turns.back().eligible)) {
    const bool front = turns.back().eligible && !turns.front().eligible;
    bytes -= scope.text((front ? turns.front() : turns.back()).row).size();
    turns = front ? turns.subspan(1) : turns.first(turns.size() - 1);
  }
  return turns;
}

// Of words such as `Friday at ten`, the day, time or number that `type` asks for.
std::optional<Finding> Narrow(const Scope& scope, const Finding& finding, Stretch words,
                              ValueType type) {
  std::vector<Mention> mentions = FindMentions(scope, finding.row, type);
  std::erase_if(mentions, [&](const Mention& one) {
    return one.end <= words.begin || one.begin >= words.end;
  });
  if (mentions.empty()) return std::nullopt;
  std::ranges::stable_sort(mentions, {}, [](const Mention& one) {
    return std::pair(one.finding.normalized.find(':') != std::string::npos, one.penalty);
  });
  Finding exact = mentions[0].finding;
  exact.evidence = finding.evidence;
  exact.confidence = finding.confidence;
  if (const Finding& last = mentions.back().finding;
      type == Projection::VALUE_TYPE_WHEN && mentions.size() > 1 &&
      last.normalized.find(':') != std::string::npos) {
    exact.aside = absl::StrCat("at ", last.text);
  }
  return exact;
}

std::optional<Finding> FindingIn(const Scope& scope, const Passage& passage, const ShortForm& form,
                                 const AnswerPart& part, ValueType type) {
  // A turn's speaker is no place, day or number.
  if (type != Projection::VALUE_TYPE_UNSPECIFIED && type != Projection::VALUE_TYPE_PERSON &&
      !part.operands.empty() && part.operands[0].kind == Operand::Kind::kSpeaker) {
    return std::nullopt;
  }
  Outcome outcome = Interpret(scope, passage, {.parts = {part}});
  if (outcome.refusal) return std::nullopt;
  Finding& finding = outcome.values[0];
  if (finding.row == kNoRow) finding.row = finding.evidence.back().row;
  finding.confidence *= (1 - form.none) * form.roughly;
  const bool worded = part.operands.size() == 1 && part.operands[0].kind == Operand::Kind::kWords;
  if (!worded) return finding;
  const Stretch words = part.operands[0].words;
  if (IsQuantified(type)) return Narrow(scope, finding, words, type);
  const auto is_all = [&](const Mention& time) {
    return time.begin <= words.begin && time.end >= words.end;
  };
  if (type == Projection::VALUE_TYPE_PLACE &&
      std::ranges::any_of(FindMentions(scope, finding.row, Projection::VALUE_TYPE_WHEN), is_all)) {
    return std::nullopt;
  }
  return finding;
}

std::vector<Finding> FindingsIn(const Scope& scope, const Passage& passage, const ShortForm& form,
                                ValueType type) {
  if (form.parts.empty()) return {};
  const AnswerPart& part = form.parts[0];
  const std::optional<Finding> value = FindingIn(scope, passage, form, part, type);
  if (!value) return {};
  const std::optional<Finding> before =
      part.replaced ? FindingIn(scope, passage, form, {.operands = {*part.replaced}}, type)
                    : std::nullopt;
  if (before && !SameValue(*before, *value)) return {*before, *value};
  return {*value};
}

}  // namespace

absl::StatusOr<std::vector<Finding>> ValueReader::Read(const Scope& scope,
                                                       const ValueQuestion& question,
                                                       absl::Span<const PassageTurn> turns) {
  const ValueType type = question.type != Projection::VALUE_TYPE_UNSPECIFIED
                             ? question.type
                             : GuessValueType(question.text);
  Passage passage = PassageFor(scope, question.text);
  passage.timed = false;
  bool hopeful = false;
  for (const auto [row, eligible] : Fit(scope, turns)) {
    passage.turns.push_back(ExcerptOf(scope, row, question.text));
    passage.turns.back().eligible = eligible;
    hopeful |= eligible && (!IsQuantified(type) || !FindMentions(scope, row, type).empty());
  }
  if (!hopeful) return std::vector<Finding>();
  for (const auto& [known, form] : read_) {
    if (known == passage) return FindingsIn(scope, passage, form, type);
  }
  if (bytes_read_ >= kReadBudgetBytes) {
    exhausted_ = true;
    return std::vector<Finding>();
  }
  waiting_ = std::move(passage);
  return absl::AbortedError("an exchange has yet to be read");
}

absl::Status ValueReader::ReadWaiting(const Reader& reader) {
  if (!waiting_) return absl::OkStatus();
  ASSIGN_OR_RETURN(ShortForm form, ReadPassage(reader, *waiting_));
  bytes_read_ += kReadOverheadBytes;
  for (const Excerpt& turn : waiting_->turns) bytes_read_ += turn.Bytes();
  read_.emplace_back(*std::move(waiting_), std::move(form));
  waiting_.reset();
  return absl::OkStatus();
}

}  // namespace earwitness
