#include "server/recall/told/signs.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/english/amounts.h"
#include "server/english/numbers.h"
#include "server/english/pronouns.h"
#include "server/english/words.h"
#include "server/recall/read/values.h"
#include "storage/index/terms.h"

namespace earwitness {
namespace {

using TermSet = absl::flat_hash_set<std::string>;

// A turn that is needed at least this surely helps to cover the question.
constexpr float kPerhapsNeeded = 0.3F;

float LogOdds(float chance) {
  const float kept = std::clamp(chance, 0.002F, 0.998F);
  return std::log(kept / (1 - kept));
}

void AddTerms(const Excerpt& turn, TermSet& terms) {
  for (std::string& term :
       Terms(absl::StrCat(turn.speaker, " ", absl::StrJoin(turn.labels, " "), " ", turn.text))) {
    terms.insert(std::move(term));
  }
}

float ShareMissing(std::string_view words, const TermSet& held) {
  const std::vector<std::string> terms = Terms(words);
  const auto missing =
      std::ranges::count_if(terms, [&](const std::string& term) { return !held.contains(term); });
  return static_cast<float>(missing) / static_cast<float>(terms.size() + 1);
}

bool NamesStranger(std::string_view question, const TermSet& held) {
  const std::vector<Word> words = SplitWords(question);
  for (size_t i = 1; i < words.size(); ++i) {
    if (absl::ascii_isupper(question[words[i].begin]) && words[i - 1].stop == 0 &&
        ShareMissing(words[i].text, held) > 0) {
      return true;
    }
  }
  return false;
}

bool OnlyOfSelf(std::string_view text) {
  const auto has = [words = SplitWords(text)](std::string_view list) {
    return std::ranges::any_of(words, [&](const Word& word) { return IsOneOf(word.text, list); });
  };
  return (InFirstPersonSingular(text) || has("me")) && !has("you your you're we our us");
}

bool Mistyped(std::string_view question, const Finding& answer) {
  const ValueType type = GuessValueType(question);
  if (!IsQuantified(type) || answer.form != Finding::Form::kWords) return false;
  const std::vector<Quantity> quantities = FindQuantities(answer.text);
  if (type == v1::Projection::VALUE_TYPE_NUMBER) {
    return !ParseAmount(answer.text) || (!quantities.empty() && quantities[0].digits.empty());
  }
  if (type == v1::Projection::VALUE_TYPE_CLOCK) {
    return std::ranges::all_of(quantities, [](const Quantity& one) { return one.clock.empty(); });
  }
  return quantities.empty() && answer.normalized.empty() &&
         FindDates(answer.text, absl::CivilDay(), Lean::kNearest).empty();
}

}  // namespace

const Lead& LeadOf(absl::Span<const Lead> leads, const Excerpt& turn) {
  return *std::ranges::find(leads, turn.id, [](const Lead& lead) { return lead.excerpt.id; });
}

AnswerSigns SignsOf(const Passage& passage, absl::Span<const Lead> leads, const ShortForm& form,
                    const Finding& answer) {
  std::vector<bool> sources(passage.turns.size());
  for (const AnswerPart& part : form.parts) {
    for (const Operand& operand : part.operands) {
      if (operand.kind != Operand::Kind::kNow) sources[operand.turn] = true;
    }
  }
  AnswerSigns signs{};
  float cited = 1;
  float rival = 0.05F;
  float best = 0;
  TermSet covered;
  for (size_t turn = 0; turn < sources.size(); ++turn) {
    if (sources[turn] || form.needed[turn] >= kPerhapsNeeded)
      AddTerms(passage.turns[turn], covered);
    if (!sources[turn]) {
      rival = std::max(rival, form.cited[turn]);
      signs[kSignUpdated] = std::max(signs[kSignUpdated], form.needed[turn]);
      continue;
    }
    const Lead& lead = LeadOf(leads, passage.turns[turn]);
    cited = std::min(cited, form.cited[turn]);
    best = std::max(best, lead.chance);
    signs[kSignCosine] = std::max(signs[kSignCosine], lead.features[kLeadCosine]);
    signs[kSignUpdated] = 0;
    if (!lead.excerpt.by_asker && InFirstPersonSingular(passage.question) &&
        OnlyOfSelf(lead.excerpt.text)) {
      signs[kSignOthersOwn] = 1;
    }
  }
  TermSet heard;
  for (const Lead& lead : leads) AddTerms(lead.excerpt, heard);
  for (const Lead& lead : leads.subspan(passage.turns.size())) signs[kSignLeftOut] += lead.chance;
  const auto set = [&](AnswerSign sign, bool holds) { signs[sign] = holds ? 1 : 0; };
  const bool verdict = answer.form == Finding::Form::kVerdict;
  const bool quoted = answer.form == Finding::Form::kQuote;
  signs[kSignBias] = 1;
  signs[kSignAnswered] = LogOdds(1 - form.none);
  signs[kSignRoughly] = LogOdds(form.roughly);
  signs[kSignExactly] = LogOdds(form.exactly);
  signs[kSignCited] = LogOdds(cited);
  signs[kSignRival] = LogOdds(rival);
  signs[kSignLead] = LogOdds(best);
  signs[kSignUncovered] = ShareMissing(passage.question, covered);
  signs[kSignUnheard] = ShareMissing(passage.question, heard);
  set(kSignStranger, NamesStranger(passage.question, covered));
  set(kSignMistyped, Mistyped(passage.question, answer));
  set(kSignYes, verdict && answer.text == "yes");
  set(kSignOtherVerdict, verdict && answer.text != "yes");
  set(kSignWorkedOut, !answer.operands.empty());
  set(kSignSeveral, form.parts.size() > 1 && !quoted);
  set(kSignQuoted, quoted);
  return signs;
}

}  // namespace earwitness
