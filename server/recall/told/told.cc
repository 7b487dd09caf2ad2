#include "server/recall/told/told.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "proto/support/status_macros.h"
#include "server/english/pronouns.h"
#include "server/english/words.h"
#include "server/recall/read/interpret.h"
#include "server/recall/select/cues.h"
#include "server/recall/select/topic.h"
#include "server/recall/told/fitted.h"
#include "storage/index/terms.h"

namespace earwitness {
namespace {

// What the built-in reader gets. Its cost is in step with the bytes.
constexpr size_t kUsualPassageBytes = 800;
constexpr size_t kLongestPassageBytes = 1800;
constexpr float kLikelyLead = 0.12F;
constexpr size_t kFewestTurnsRead = 3;
constexpr size_t kNearestCited = 3;
constexpr size_t kLongestEarlierAnswer = 200;

// The lead of a turn that is among `leads`.
const Lead& LeadOf(absl::Span<const Lead> leads, const Excerpt& turn) {
  return *std::ranges::find(leads, turn.id, [](const Lead& lead) { return lead.excerpt.id; });
}

// Unless a selection says otherwise, the assistant's turns are read too.
v1::Selection WithAssistant(v1::Selection select) {
  if (select.roles().empty()) {
    select.add_roles(v1::ROLE_PERSON);
    select.add_roles(v1::ROLE_ASSISTANT);
  }
  return select;
}

// The first term after each `owner`, such as `lesson` after `my`.
std::vector<std::string> ThingsOf(std::string_view owner, std::string_view text) {
  std::vector<std::string> things;
  for (const Word& word : SplitWords(text)) {
    if (!absl::EqualsIgnoreCase(word.text, owner)) continue;
    const std::vector<std::string> after = Terms(text.substr(word.end));
    if (!after.empty()) things.push_back(after[0]);
  }
  return things;
}

// When the question is of one person's lesson, somebody else's `my lesson` is no evidence.
void DropOthersOwn(const Scope& scope, std::string_view question, std::vector<Lead>& leads) {
  const auto drop = [&](VoiceId owner, const std::vector<std::string>& asked) {
    if (owner == 0 || asked.empty()) return;
    std::erase_if(leads, [&](const Lead& lead) {
      const VoiceId speaker = scope.reader().Person(RowOf(scope, lead.excerpt));
      const std::vector<std::string> own = ThingsOf("my", lead.excerpt.text);
      return speaker != owner && !scope.NameOf(speaker).empty() &&
             std::ranges::find_first_of(own, asked) != own.end();
    });
  };
  drop(scope.asker(), ThingsOf("my", question));
  for (const VoiceId named : scope.PeopleNamedIn(question)) {
    drop(named, ThingsOf(absl::StrCat(scope.NameOf(named), "'s"), question));
  }
}

// `Did she have it last night?` or `What was her temperature yesterday?`, but not `Did she book it
// for Friday?` or `Is it today?`. A value that is asked of a date or a longer time may be one that
// still held then.
bool AsksOfPastDay(const Passage& asked, bool verdict) {
  const auto in_the_past = [&](std::string_view question) {
    const std::vector<Word> words = SplitWords(question);
    for (size_t i = 0; i < words.size(); ++i) {
      const bool opens = i == 0 || words[i - 1].stop != 0;
      if (verdict ? opens && IsOneOf(words[i].text, "did has have had")
                  : IsOneOf(words[i].text, "did was were")) {
        return true;
      }
    }
    return false;
  };
  if (!in_the_past(asked.question) && !in_the_past(asked.earlier_question)) return false;
  const absl::CivilDay today = absl::ToCivilDay(asked.now, asked.zone);
  for (const DateMention& date : FindDates(asked.question, today, Lean::kPast)) {
    std::vector<Word> before = SplitWords(asked.question.substr(0, date.begin));
    if (!before.empty() && before.back().text == "the") before.pop_back();
    // As in `Friday's class`, or `on Fridays`.
    const bool aside =
        asked.question[date.end - 1] == 's' ||
        (!before.empty() &&
         IsOneOf(before.back().text, "for to from by until since before after about"));
    const bool near =
        date.form == DateMention::Form::kRelative || date.form == DateMention::Form::kWeekday;
    if (date.first <= today && !aside && (verdict || near)) return true;
  }
  return false;
}

void FollowUp(const Scope& scope, const v1::AskResponse& earlier, Passage& asked,
              LeadQuery& query) {
  asked.earlier_question = earlier.question();
  for (const v1::Value& value : earlier.values()) {
    if (asked.earlier_answer.size() + value.text().size() <= kLongestEarlierAnswer) {
      absl::StrAppend(&asked.earlier_answer, asked.earlier_answer.empty() ? "" : ", ",
                      value.text());
    }
    for (const std::string& id : value.record_ids()) {
      const Row row = scope.index().Find(ParseId(id));
      if (row != kNoRow && scope.reader().Visible(row) &&
          query.cited_before.size() < kNearestCited) {
        query.cited_before.push_back(row);
      }
    }
  }
  query.context = absl::StrCat(asked.earlier_question, " ", asked.earlier_answer);
}

}  // namespace

absl::StatusOr<ToldQuestion> ToldQuestion::Pose(const Scope& scope, const Models& models,
                                                const v1::Plan& plan,
                                                const v1::AskResponse& earlier) {
  ToldQuestion told;
  told.asked_ = PassageFor(scope, plan.project().question());
  LeadQuery query{.question = told.asked_.question, .context = plan.select().topic()};
  if (!earlier.question().empty() && LeansOnEarlier(query.question)) {
    FollowUp(scope, earlier, told.asked_, query);
  }
  RowMask mask;
  if (plan.select().ByteSizeLong() > 0) {
    const v1::Selection select = WithAssistant(plan.select());
    const Cues cues(scope, select);
    told.unknown_speaker_ = cues.unknown_speaker();
    mask.resize(scope.index().row_limit());
    for (const Row row : cues.RowsInTime()) mask[row] = cues.Passes(row) && scope.Usable(row);
    query.allowed = &mask;
  }
  ASSIGN_OR_RETURN(told.leads_, FindLeads(scope, models, query));
  DropOthersOwn(scope, query.question, told.leads_);
  return told;
}

Passage ToldQuestion::PassageOf(size_t usual_bytes, size_t most_bytes) const {
  Passage passage = asked_;
  size_t used = 0;
  for (const Lead& lead : leads_) {
    used += lead.excerpt.Bytes();
    const bool likely = passage.turns.size() < kFewestTurnsRead || lead.chance >= kLikelyLead;
    if (used > (likely ? most_bytes : usual_bytes)) break;
    passage.turns.push_back(lead.excerpt);
  }
  std::ranges::sort(passage.turns, {},
                    [](const Excerpt& turn) { return std::pair(turn.time, turn.id); });
  return passage;
}

absl::Status ToldQuestion::Read(const Reader& reader) {
  passage_ = PassageOf(kUsualPassageBytes, kLongestPassageBytes);
  adopted_ = false;
  ASSIGN_OR_RETURN(form_, ReadPassage(reader, passage_));
  KeepQuotesToPeriod();
  return absl::OkStatus();
}

void ToldQuestion::KeepQuotesToPeriod() {
  std::vector<AnswerPart>& parts = form_->parts;
  if (parts.empty() || parts[0].operands.empty() ||
      parts[0].operands[0].kind != Operand::Kind::kQuote)
    return;
  const auto has = [&](const AnswerPart& part, LeadFeature feature) {
    return LeadOf(leads_, passage_.turns[part.operands[0].turn]).features[feature] > 0;
  };
  const auto said_then = [&](const AnswerPart& part) { return has(part, kLeadSaidThen); };
  // What changes a plan for those days may have been said on any day.
  const auto planned = [&](const AnswerPart& part) {
    return !said_then(part) && has(part, kLeadNamesThen);
  };
  if (std::ranges::any_of(parts, said_then) && std::ranges::none_of(parts, planned)) {
    std::erase_if(parts, std::not_fn(said_then));
  }
}

void ToldQuestion::Adopt(Passage passage, ShortForm form) {
  passage_ = std::move(passage);
  form_ = std::move(form);
  adopted_ = true;
}

std::optional<Outcome> ToldQuestion::Conclude(const Scope& scope) {
  if (!unknown_speaker_.empty()) {
    return Outcome{.refusal = Refusal{v1::Abstention::REASON_SPEAKER_UNKNOWN, unknown_speaker_}};
  }
  if (!form_) return std::nullopt;
  const auto gone = [&](const Excerpt& turn) { return RowOf(scope, turn) == kNoRow; };
  std::erase_if(leads_, [&](const Lead& lead) { return gone(lead.excerpt); });
  Outcome outcome = Interpret(scope, passage_, *form_);
  if (std::ranges::any_of(passage_.turns, gone) ||
      (adopted_ && outcome.refusal && !form_->parts.empty())) {
    form_.reset();
    return std::nullopt;
  }
  if (!outcome.refusal && !adopted_ && JudgesByAnotherDay()) outcome = {.refusal = Refusal()};
  if (DependsOnAsker(outcome)) {
    return Outcome{.refusal = Refusal{v1::Abstention::REASON_SPEAKER_UNKNOWN, std::string(kMe)}};
  }
  if (outcome.refusal) {
    // Policy may be why there is nothing to read.
    if (leads_.empty() && !scope.rows().empty() &&
        !scope.kept(scope.rows().back(), stored::KIND_WORDS)) {
      outcome.refusal->reason = v1::Abstention::REASON_NOT_KEPT;
    }
    std::vector<ScoredRow>& nearest = outcome.evidence;
    for (size_t turn = 0; turn < passage_.turns.size(); ++turn) {
      const Excerpt& excerpt = passage_.turns[turn];
      const float chance = LeadOf(leads_, excerpt).chance;
      const float needed = turn < form_->needed.size() ? form_->needed[turn] : chance;
      nearest.push_back({RowOf(scope, excerpt), std::sqrt(needed * chance)});
    }
    std::ranges::stable_sort(nearest, std::greater(), &ScoredRow::score);
    nearest.resize(std::min(nearest.size(), kNearestCited));
  } else if (adopted_) {
    outcome.confidence *= form_->roughly;
  } else {
    const std::string& first = outcome.values[0].text;
    std::vector<float> chances;
    chances.reserve(passage_.turns.size());
    for (const Excerpt& turn : passage_.turns) chances.push_back(LeadOf(leads_, turn).chance);
    signs_ = SignsOf(passage_, chances, *form_, outcome.values[0]);
    outcome.confidence *= ChanceOfAnswer(signs_, first == "yes" || first == "no");
    outcome.incomplete = outcome.values.size() > 1 && passage_.turns.size() < leads_.size() &&
                         leads_[passage_.turns.size()].chance >= kLikelyLead;
  }
  return outcome;
}

bool ToldQuestion::JudgesByAnotherDay() const {
  const AnswerPart& part = form_->parts[0];
  const Operand& source = part.operands[0];
  const bool verdict = source.kind == Operand::Kind::kYes || source.kind == Operand::Kind::kNo;
  const bool value = source.kind == Operand::Kind::kWords && form_->parts.size() == 1 &&
                     part.reduction == v1::REDUCTION_UNSPECIFIED;
  if (!(verdict || value) || !AsksOfPastDay(asked_, verdict)) return false;
  for (size_t turn = 0; turn < passage_.turns.size(); ++turn) {
    const LeadFeatures& features = LeadOf(leads_, passage_.turns[turn]).features;
    if ((turn == source.turn || form_->needed[turn] >= kSurelyNeeded) &&
        features[kLeadSaidThen] + features[kLeadNamesThen] > 0) {
      return false;
    }
  }
  return true;
}

bool ToldQuestion::DependsOnAsker(const Outcome& outcome) const {
  if (!asked_.asker.empty() || !InFirstPersonSingular(asked_.question)) return false;
  if (outcome.refusal) {
    return !leads_.empty() && leads_[0].chance >= kRelevant &&
           InFirstPersonSingular(leads_[0].excerpt.text);
  }
  return std::ranges::any_of(form_->parts, [&](const AnswerPart& part) {
    return std::ranges::any_of(part.operands, [&](const Operand& operand) {
      return InFirstPersonSingular(passage_.turns[operand.turn].text);
    });
  });
}

}  // namespace earwitness
