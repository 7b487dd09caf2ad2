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

AnswerSigns SignsOf(const Passage& passage, absl::Span<const float> leads, const ShortForm& form,
                    const Finding& answer) {
  float cited = 1;
  float likeliest = 0;
  for (const AnswerPart& part : form.parts) {
    for (const Operand& operand : part.operands) {
      if (operand.kind == Operand::Kind::kNow) continue;
      cited = std::min(cited, form.cited[operand.turn]);
      likeliest = std::max(likeliest, leads[operand.turn]);
    }
  }
  AnswerSigns signs{};
  const auto set = [&](AnswerSign sign, bool holds) { signs[sign] = holds ? 1 : 0; };
  signs[kSignBias] = 1;
  signs[kSignAnswered] = LogOdds(1 - form.none);
  signs[kSignRoughly] = LogOdds(form.roughly);
  signs[kSignCited] = LogOdds(cited);
  set(kSignMistyped, Mistyped(passage.question, answer));
  set(kSignYes, answer.form == Finding::Form::kVerdict && answer.text == "yes");
  set(kSignSeveral, form.parts.size() > 1 && answer.form != Finding::Form::kQuote);
  signs[kSignLead] = LogOdds(likeliest);
  return signs;
}

}  // namespace earwitness
