#include "server/recall/told/signs.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "server/english/amounts.h"
#include "server/english/numbers.h"
#include "server/recall/read/values.h"

namespace earwitness {
namespace {

float LogOdds(float chance) {
  const float kept = std::clamp(chance, 0.002F, 0.998F);
  return std::log(kept / (1 - kept));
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
  float best = 0;
  for (size_t turn = 0; turn < sources.size(); ++turn) {
    if (!sources[turn]) continue;
    cited = std::min(cited, form.cited[turn]);
    best = std::max(best, LeadOf(leads, passage.turns[turn]).chance);
  }
  for (const Lead& lead : leads.subspan(passage.turns.size())) signs[kSignLeftOut] += lead.chance;
  const auto set = [&](AnswerSign sign, bool holds) { signs[sign] = holds ? 1 : 0; };
  const bool verdict = answer.form == Finding::Form::kVerdict;
  const bool quoted = answer.form == Finding::Form::kQuote;
  signs[kSignBias] = 1;
  signs[kSignAnswered] = LogOdds(1 - form.none);
  signs[kSignRoughly] = LogOdds(form.roughly);
  signs[kSignCited] = LogOdds(cited);
  signs[kSignLead] = LogOdds(best);
  set(kSignMistyped, Mistyped(passage.question, answer));
  set(kSignYes, verdict && answer.text == "yes");
  set(kSignSeveral, form.parts.size() > 1 && !quoted);
  set(kSignQuoted, quoted);
  return signs;
}

}  // namespace earwitness
