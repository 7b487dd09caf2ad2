#include "server/recall/read/projector.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/hash/hash.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "proto/support/status_macros.h"
#include "server/delivery/delivery.h"
#include "server/english/stance.h"
#include "server/english/words.h"
#include "server/recall/read/values.h"
#include "server/recall/select/relevance.h"
#include "server/recall/select/topic.h"
#include "server/sounds/sound_names.h"

namespace earwitness {
namespace {

using v1::Projection;

// A long episode is judged, and cited, by its first rows.
constexpr size_t kMaxRowsRead = 16;
constexpr size_t kMaxRowsCited = 3;
// What a label counts for in another turn of the exchange.
constexpr float kNeighbourWeight = 0.5F;
// An emotion is heard less surely than the style that carries it.
constexpr float kEmotionWeight = 0.4F;
// In the reader's logits.
constexpr float kNeighbourPenalty = 0.5F;
constexpr float kOtherSpeakerPenalty = 2;
// A reading that is less sure than this is taken to have found nothing.
constexpr float kStated = 0.3F;
// A faint reading is raised to `kStatedAsSibling` if one of a few others is sure. All were set on
// tests/eval/histories.
constexpr float kFaintlyStated = 0.02F;
constexpr float kSurelyStated = 0.8F;
constexpr float kStatedAsSibling = 0.7F;
constexpr size_t kMaxSiblings = 2;

// Adds up the scores of labels.
class LabelScores {
 public:
  void Add(std::string_view key, std::string_view label, Row row, float score) {
    auto found = std::ranges::find(labels_, key, &Label::key);
    if (found == labels_.end()) found = labels_.insert(found, {std::string(key)});
    found->total += score;
    if (score > found->best) *found = {found->key, std::string(label), row, score, found->total};
  }

  std::optional<Finding> Winner() const {
    if (labels_.empty()) return std::nullopt;
    const Label& winner = *std::ranges::max_element(labels_, {}, &Label::total);
    float total = 0;
    for (const Label& scored : labels_) total += scored.total;
    return Finding{.text = winner.label,
                   .keys = {winner.key},
                   .row = winner.row,
                   .confidence = total > 0 ? 0.5F + 0.5F * winner.total / total : 0.5F};
  }

 private:
  struct Label {
    std::string key;
    std::string label;
    Row row = kNoRow;
    float best = -1;
    float total = 0;
  };
  std::vector<Label> labels_;
};

}  // namespace

Projector::Projector(const Scope& scope, Exchanges& exchanges, ValueReader& reader,
                     const v1::Plan& plan, absl::Span<const Occasion> all)
    : scope_(scope),
      exchanges_(exchanges),
      reader_(reader),
      plan_(plan),
      all_(all),
      cues_(scope, plan.select()) {}

stored::Kind Projector::kind() const {
  switch (plan_.project().field()) {
    case Projection::FIELD_SPEAKER:
      return stored::KIND_SPEAKER;
    case Projection::FIELD_DELIVERY:
      return stored::KIND_DELIVERY;
    case Projection::FIELD_SOUND:
      return stored::KIND_SOUND;
    case Projection::FIELD_TIME:
      return stored::KIND_UNSPECIFIED;
    default:
      return stored::KIND_WORDS;
  }
}

absl::StatusOr<std::vector<Finding>> Projector::Project(const Occasion& occasion) {
  std::vector<Finding> findings;
  std::optional<Finding> one;
  const Row lead = occasion.lead;
  switch (plan_.project().field()) {
    case Projection::FIELD_VALUE:
    case Projection::FIELD_DATE: {
      ASSIGN_OR_RETURN(findings, Read(occasion));
      break;
    }
    case Projection::FIELD_SPEAKER:
      one = Speaker(occasion);
      break;
    case Projection::FIELD_DELIVERY:
      one = Delivery(occasion);
      break;
    case Projection::FIELD_SOUND:
      one = Sound(occasion);
      break;
    case Projection::FIELD_TIME:
      one = Time(occasion);
      break;
    default:
      if (!scope_.text(lead).empty()) one = FindingOfWords(scope_.text(lead), occasion.lead);
  }
  if (one) findings.push_back(*std::move(one));
  const float relevance = Chance(occasion.strength);
  for (Finding& finding : findings) {
    finding.evidence = {{finding.row, relevance}};
    for (const Row row : absl::MakeSpan(occasion.rows).subspan(0, kMaxRowsCited)) {
      if (row != finding.row) finding.evidence.push_back({row, relevance});
    }
  }
  return findings;
}

std::optional<uint64_t> Projector::Signature(Row row) {
  if (!plan_.select().topic().empty()) return std::nullopt;
  if (kind() == stored::KIND_SPEAKER && plan_.project().question().empty()) {
    return absl::HashOf(scope_.voice(row), scope_.role(row), scope_.not_kept(row),
                        scope_.duration(row) > absl::ZeroDuration());
  }
  if (kind() != stored::KIND_SOUND && kind() != stored::KIND_DELIVERY) return std::nullopt;
  uint64_t signature = 0;
  for (const SoundTag& tag : scope_.sounds(row)) signature = absl::HashOf(signature, tag.label);
  if (kind() == stored::KIND_SOUND) return signature;
  for (const DeliveryLabel& label : scope_.reader().Delivery(row)) {
    signature = absl::HashOf(signature, label.label);
  }
  return signature;
}

std::vector<PassageTurn> Projector::Passage(const Occasion& occasion) {
  const bool by_record = plan_.project().per() == Projection::UNIT_RECORD;
  const Row centre =
      exchanges_.Joined(occasion.lead, occasion.rows.back()) ? occasion.lead : occasion.rows.back();
  const Interval said = Interval::Of(plan_.select().said());
  const bool by_person = !plan_.select().speakers().empty() || !plan_.select().owner().empty();
  const size_t place = &occasion - all_.data();
  const auto in_other_occasion = [&](Row row) {
    const auto near =
        all_.subspan(place - std::min<size_t>(place, Exchanges::kReach), 2 * Exchanges::kReach + 1);
    return std::ranges::any_of(near, [&](const Occasion& other) {
      return Chance(other.strength) >= kRelevant && absl::c_linear_search(other.rows, row);
    });
  };
  std::vector<PassageTurn> turns;
  for (const Row row : exchanges_.Around(centre)) {
    PassageTurn turn{row, absl::c_linear_search(occasion.rows, row)};
    if (!turn.eligible && in_other_occasion(row)) {
      if (scope_.capture_time(row) > scope_.capture_time(centre)) break;
      turns.clear();
      continue;
    }
    if (!turn.eligible && !by_record && !plan_.select().topic().empty() &&
        scope_.role(row) == scope_.role(centre) && said.Holds(scope_.capture_time(row))) {
      const bool other =
          by_person && scope_.voice(row) != scope_.voice(centre) && scope_.voice(row) != 0;
      turn.eligible = !other || !SpeaksOfSelf(scope_.text(row));
      turn.penalty = other ? kOtherSpeakerPenalty : kNeighbourPenalty;
    }
    turns.push_back(turn);
  }
  return turns;
}

absl::StatusOr<std::vector<Finding>> Projector::Guess(const Occasion& occasion) {
  if (const auto known = read_.find(occasion.lead); known != read_.end()) return known->second;
  ValueQuestion question{plan_.project().question(), plan_.select().topic(),
                         plan_.project().value_type(), plan_.select().claims_only()};
  const bool date = plan_.project().field() == Projection::FIELD_DATE;
  if (date) {
    question.type = Projection::VALUE_TYPE_DAY;
    if (question.text.empty()) question.text = absl::StrCat("When is ", question.topic, "?");
  }
  ASSIGN_OR_RETURN(std::vector<Finding> findings, reader_.Read(question, Passage(occasion)));
  return read_[occasion.lead] = std::move(findings);
}

absl::StatusOr<bool> Projector::HasSureSibling(const Occasion& occasion, const Finding& finding) {
  const auto form = [](const Finding& one) {
    const bool day = !FindDates(one.text, absl::CivilDay(), Lean::kNearest).empty();
    return std::pair(day, !day && one.normalized.empty());
  };
  std::vector<const Occasion*> others;
  for (const Occasion& other : all_) {
    if (&other != &occasion && Chance(other.strength) >= kRelevant) others.push_back(&other);
  }
  std::ranges::stable_sort(others, std::greater(), &Occasion::strength);
  for (const Occasion* other : absl::MakeSpan(others).subspan(0, kMaxSiblings)) {
    ASSIGN_OR_RETURN(const std::vector<Finding> findings, Guess(*other));
    if (!findings.empty() && findings.back().confidence >= kSurelyStated &&
        form(findings.back()) == form(finding)) {
      return true;
    }
  }
  return false;
}

absl::StatusOr<std::vector<Finding>> Projector::Read(const Occasion& occasion) {
  ASSIGN_OR_RETURN(std::vector<Finding> findings, Guess(occasion));
  // The reader doubts a turn that words the topic in its own way. If the question suits another
  // turn on the topic, it most likely suits this one.
  if (!findings.empty() && findings.back().confidence >= kFaintlyStated &&
      findings.back().confidence < kStatedAsSibling && !plan_.select().topic().empty() &&
      Chance(occasion.strength) >= kRelevant) {
    ASSIGN_OR_RETURN(const bool suits, HasSureSibling(occasion, findings.back()));
    for (Finding& finding : findings)
      finding.confidence = suits ? kStatedAsSibling : finding.confidence;
  }
  std::erase_if(findings, [](const Finding& finding) { return finding.confidence < kStated; });
  for (Finding& finding : findings) {
    // The recogniser's confidence is that of one token, and a value has about two.
    if (!scope_.text_supplied(finding.row))
      finding.confidence *=
          scope_.text_confidence(finding.row) * scope_.text_confidence(finding.row);
  }
  const Row lead = occasion.lead;
  if (plan_.project().field() == Projection::FIELD_DATE && findings.empty() &&
      !reader_.exhausted() && (!scope_.has_speech(lead) || TellsOfPast(scope_.text(lead)))) {
    findings.push_back(Time(occasion));
  }
  return findings;
}

std::vector<ScoredRow> Projector::Heard(const Occasion& occasion) {
  std::vector<ScoredRow> rows;
  for (const Row row : absl::MakeSpan(occasion.rows).subspan(0, kMaxRowsRead)) {
    rows.push_back({row, 1});
  }
  if (plan_.project().per() == Projection::UNIT_RECORD || plan_.select().topic().empty() ||
      scope_.duration(occasion.lead) == absl::ZeroDuration()) {
    return rows;
  }
  for (const Row row : exchanges_.Around(occasion.lead)) {
    if (!absl::c_linear_search(occasion.rows, row)) rows.push_back({row, kNeighbourWeight});
  }
  return rows;
}

std::optional<Finding> Projector::Speaker(const Occasion& occasion) const {
  if (!scope_.has_speech(occasion.lead) || !scope_.kept(occasion.lead, stored::KIND_SPEAKER))
    return std::nullopt;
  Finding finding{.row = occasion.lead};
  if (const stored::Role role = scope_.reader().Role(occasion.lead); role != stored::ROLE_PERSON) {
    finding.text = role == stored::ROLE_ASSISTANT ? "assistant" : "media";
    finding.keys = {finding.text};
    return finding;
  }
  VoiceId person = scope_.voice(occasion.lead);
  if (plan_.select().claims_only() && !plan_.project().question().empty() &&
      !SpeaksOfSelf(scope_.text(occasion.lead))) {
    // `Ann fed the cat` names the doer; `Ann, feed the cat` and `Ann's cat` do not.
    for (const Word& word : SplitWords(scope_.text(occasion.lead))) {
      const std::vector<VoiceId> named = scope_.PeopleNamedIn(word.text);
      if (named.empty() || word.stop != 0) continue;
      if (!word.text.ends_with("'s") || word.begin == 0) person = named[0];
      break;
    }
  }
  const std::string_view name = scope_.NameOf(person);
  finding.text = name.empty() ? kUnknownSpeaker : name;
  if (person != 0) finding.keys = {FormatId(person)};
  if (person != 0 && person == scope_.voice(occasion.lead) &&
      !scope_.speaker_supplied(occasion.lead)) {
    finding.confidence = 0.5F + 0.5F * scope_.speaker_confidence(occasion.lead);
  }
  return finding;
}

std::optional<Finding> Projector::Delivery(const Occasion& occasion) {
  LabelScores labels;
  LabelScores events;
  const VoiceId voice = scope_.voice(occasion.lead);
  for (const auto [row, weight] : Heard(occasion)) {
    if (scope_.voice(row) != voice || !scope_.has_speech(row)) continue;
    for (const DeliveryLabel& heard : scope_.reader().Delivery(row)) {
      if (!cues_.WantsDelivery(heard.label)) continue;
      const bool emotion = !heard.supplied && absl::c_linear_search(EmotionLabels(), heard.label);
      labels.Add(absl::AsciiStrToLower(heard.label), heard.label, row,
                 weight * heard.score * (emotion ? kEmotionWeight : 1));
    }
    for (const SoundTag& tag : scope_.sounds(row)) {
      const std::string& name = scope_.index().Name(tag.label);
      if (IsVoiceEvent(name)) events.Add(Family(tag.label), name, row, weight * tag.score);
    }
  }
  std::optional<Finding> finding = labels.Winner();
  const std::optional<Finding> event = events.Winner();
  if (!event) return finding;
  if (!finding) finding = event;
  finding->aside = SpeakableSound(event->text);
  return finding;
}

std::optional<Finding> Projector::Sound(const Occasion& occasion) {
  constexpr float kVagueWeight = 0.3F;
  LabelScores scores;
  for (const auto [row, weight] : Heard(occasion)) {
    for (const SoundTag& tag : scope_.sounds(row)) {
      if (!cues_.WantsSound(tag.label)) continue;
      const std::string& name = scope_.index().Name(tag.label);
      scores.Add(Family(tag.label), name, row,
                 weight * tag.score * (IsVagueSound(name) ? kVagueWeight : 1));
    }
  }
  return scores.Winner();
}

Finding Projector::Time(const Occasion& occasion) const {
  const Row row = occasion.rows.front();
  const absl::CivilMinute minute = absl::ToCivilMinute(scope_.capture_time(row), scope_.zone());
  const std::string clock = absl::StrFormat("%d:%02d", minute.hour(), minute.minute());
  Finding day = FindingOfDay(absl::CivilDay(minute), row);
  if (plan_.project().value_type() == Projection::VALUE_TYPE_CLOCK) {
    return {
        .text = clock, .normalized = clock, .keys = {clock}, .aside = "on " + day.text, .row = row};
  }
  day.aside = "at " + clock;
  return day;
}

const std::string& Projector::Family(Symbol label) {
  const auto [found, added] = families_.try_emplace(label);
  if (added) found->second = SoundFamily(scope_.index().Name(label));
  return found->second;
}

}  // namespace earwitness
