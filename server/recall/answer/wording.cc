#include "server/recall/answer/wording.h"

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/english/words.h"
#include "server/recall/answer/phrases.h"
#include "server/recall/answer/told_wording.h"
#include "server/sounds/sound_names.h"

namespace earwitness {
namespace {

using v1::Abstention;
using v1::Projection;

constexpr size_t kMaxSpokenItems = 8;

class Wording {
 public:
  Wording(const Scope& scope, const v1::Plan& plan, const Outcome& outcome)
      : scope_(scope), plan_(plan), outcome_(outcome), field_(plan.project().field()) {}

  std::string Sentence() const {
    if (outcome_.refusal) return Refused(*outcome_.refusal);
    const Finding& value = outcome_.values.back();
    if (!value.operands.empty()) return SayWorkedOut(value);
    if (value.row == kNoRow) return Summary(value);
    std::string text = outcome_.values.size() > 1 ? List() : One(value);
    if (outcome_.incomplete) absl::StrAppend(&text, " I may have missed some.");
    return text;
  }

 private:
  std::string When(Row row) const { return WhenSaid(scope_, row); }
  std::string Who(Row row) const { return WhoSaid(scope_, row); }

  std::string Item(const Finding& value) const {
    if (field_ == Projection::FIELD_SOUND) return SpeakableSound(value.text);
    if (field_ == Projection::FIELD_SPEAKER && value.text == kUnknownSpeaker) {
      return "someone I don't know";
    }
    return field_ <= Projection::FIELD_WORDS ? absl::StrCat("\"", value.text, "\"") : value.text;
  }

  std::string List() const {
    std::vector<std::string> items;
    const size_t count = outcome_.values.size();
    for (size_t i = count - std::min(count, kMaxSpokenItems); i < count; ++i) {
      items.push_back(Item(outcome_.values[i]));
    }
    const std::string last = items.back();
    items.pop_back();
    const bool ordered = plan_.reduce() == v1::REDUCTION_SEQUENCE;
    const std::string lead =
        count > kMaxSpokenItems ? absl::StrCat("There are ", count, ", ending with ") : "";
    return Capitalized(absl::StrCat(lead, absl::StrJoin(items, ordered ? ", then " : ", "),
                                    ordered ? ", then " : " and ", last, "."));
  }

  std::string Sounded(const Finding& value) const {
    const std::string who = Who(value.row);
    const std::string was = who == "you" ? " were " : " was ";
    const std::string when = When(value.row);
    if (IsVoiceEvent(value.text)) {
      return absl::StrCat("I heard ", value.aside, " as ", who, " spoke ", when, ".");
    }
    std::string how = absl::StrCat(" sounded ", value.text);
    if (value.text.ends_with("ing")) how = was + value.text;
    if (IsOneOf(value.text, "fast slow")) {
      how = absl::StrCat(was, "talking ", value.text == "slow" ? "slowly" : "fast");
    }
    return absl::StrCat(Capitalized(who), how, " ", when,
                        value.aside.empty() ? "" : ", and I heard ", value.aside, ".");
  }

  std::string One(const Finding& value) const {
    const std::string when = When(value.row);
    const std::string full = absl::StrCat(value.text, value.aside.empty() ? "" : ", ", value.aside);
    switch (field_) {
      case Projection::FIELD_SPEAKER:
        return absl::StrCat("That was ", Item(value), ", ", when, ".");
      case Projection::FIELD_DELIVERY:
        return Sounded(value);
      case Projection::FIELD_SOUND:
        return absl::StrCat("I heard ", Item(value), " ", when, ".");
      case Projection::FIELD_TIME:
        return Capitalized(full + ".");
      case Projection::FIELD_VALUE:
      case Projection::FIELD_DATE: {
        std::string text = Capitalized(full + ".");
        if (scope_.has_speech(value.row)) {
          absl::StrAppend(&text, " ", Capitalized(Who(value.row)), " said so ", when, ".");
        }
        if (!outcome_.replaced.empty()) {
          absl::StrAppend(&text, " Before that: ", outcome_.replaced.back().text, ".");
        }
        return text;
      }
      default:
        return absl::StrCat(Capitalized(when), ", ", Who(value.row), " said: ", Item(value));
    }
  }

  // A count, a yes or no, or the side that won.
  std::string Summary(const Finding& value) const {
    const bool none = value.evidence.empty();
    if (none) {
      return outcome_.incomplete ? "Not that I heard, but I wasn't listening the whole time."
                                 : "No, I didn't hear that.";
    }
    const std::string at_least = outcome_.incomplete ? "At least " : "";
    const bool one = value.text == "1";
    if (plan_.reduce() == v1::REDUCTION_COUNT_DISTINCT) {
      const bool people = field_ == Projection::FIELD_SPEAKER;
      return absl::StrCat(
          at_least, value.text,
          people ? (one ? " person." : " people.") : (one ? "." : " different ones."));
    }
    const std::string when = When(value.evidence.back().row);
    if (plan_.reduce() == v1::REDUCTION_COUNT) {
      if (plan_.changes_only())
        return absl::StrCat(at_least, value.text, one ? " change." : " changes.");
      const Projection::Unit per = plan_.project().per();
      const std::string_view unit = per == Projection::UNIT_DAY       ? " day"
                                    : per == Projection::UNIT_SESSION ? " conversation"
                                                                      : " time";
      return absl::StrCat(at_least, value.text, unit, one ? ", " : "s, most recently ", when, ".");
    }
    if (plan_.reduce() == v1::REDUCTION_ANY) return absl::StrCat("Yes, most recently ", when, ".");
    return Capitalized(value.text + ".");
  }

  std::string Refused(const Refusal& refusal) const {
    if (refusal.maybe) {
      return absl::StrCat("I may have heard that ", When(outcome_.evidence[0].row),
                          ", but I'm not sure.");
    }
    switch (refusal.reason) {
      case Abstention::REASON_NOT_LISTENING:
        return "I wasn't listening then.";
      case Abstention::REASON_CONFLICTING_EVIDENCE:
        return "What I heard allows more than one answer.";
      case Abstention::REASON_SPEAKER_UNKNOWN:
        if (absl::EqualsIgnoreCase(refusal.subject, kMe)) return "I don't know who is asking.";
        if (refusal.subject.empty()) return "I couldn't tell who was speaking.";
        return absl::StrCat("I don't know the voice of ", refusal.subject, ".");
      case Abstention::REASON_FALSE_PREMISE:
        return "That doesn't match what I heard.";
      case Abstention::REASON_NOT_KNOWABLE:
        if (!refusal.untaught_sound) return "I can't tell that from what I hear.";
        if (refusal.subject.empty()) return "I can't say: I only know the sounds I've been taught.";
        return absl::StrCat("I can't say: I haven't been taught to hear ",
                            SpeakableSound(refusal.subject), ".");
      case Abstention::REASON_NOT_KEPT:
        return "I can't say, because I'm set not to keep that.";
      case Abstention::REASON_NOT_UNDERSTOOD:
        return "I didn't understand the question. Ask what was said, by whom, how, or what was "
               "heard.";
      default:
        break;
    }
    if (outcome_.evidence.empty() || outcome_.evidence[0].score < 0.5F) {
      return "I haven't heard anything about that.";
    }
    if (field_ == Projection::FIELD_DELIVERY)
      return "I noticed nothing unusual in how that was said.";
    if (field_ == Projection::FIELD_SOUND) {
      const auto sounds = scope_.index().possible_sounds(outcome_.evidence[0].row);
      if (sounds.empty()) return "I noticed no other sound then.";
      if (!sounds[0].faint) return "I'm not sure enough of what I heard to say.";
      return absl::StrCat("I may have heard ", SpeakableSound(scope_.index().Name(sounds[0].label)),
                          " then, but I'm not sure.");
    }
    return "I heard about that, but nothing that answers the question.";
  }

  const Scope& scope_;
  const v1::Plan& plan_;
  const Outcome& outcome_;
  const Projection::Field field_;
};

}  // namespace

std::string Speak(const Scope& scope, const v1::Plan& plan, const Outcome& outcome) {
  const bool plain_refusal =
      outcome.refusal && outcome.refusal->reason != Abstention::REASON_NO_EVIDENCE;
  if (plan.project().field() == Projection::FIELD_ANSWER && !plain_refusal) {
    return SpeakTold(scope, outcome);
  }
  return Wording(scope, plan, outcome).Sentence();
}

}  // namespace earwitness
