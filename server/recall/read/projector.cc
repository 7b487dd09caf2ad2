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
#include "server/english/pronouns.h"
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
// Faint sounds give a value only if they add up to this chance.
constexpr float kLeastSound = 0.4F;
// A reading that is less sure than this is taken to have found nothing.
constexpr float kStated = 0.3F;

// Adds up the scores of labels.
class LabelScores {
 public:
  // `chance` is that of the label's being right, and `weight` what it counts for against others.
  void Add(std::string_view key, std::string_view label, Row row, float chance, float weight) {
    const float score = weight * chance;
    auto found = std::ranges::find(labels_, key, &Label::key);
    if (found == labels_.end()) found = labels_.insert(found, {std::string(key)});
    found->total += score;
    found->doubt *= 1 - chance;
    if (score <= found->best) return;
    *found = {found->key, std::string(label), row, score, found->total, found->doubt};
  }

  std::optional<Finding> Winner() const {
    if (labels_.empty()) return std::nullopt;
    const Label& winner = *std::ranges::max_element(labels_, {}, &Label::total);
    float total = 0;
    for (const Label& scored : labels_) total += scored.total;
    const float lead = total > 0 ? 0.5F + 0.5F * winner.total / total : 0.5F;
    return Finding{.text = winner.label,
                   .keys = {winner.key},
                   .row = winner.row,
                   .confidence = std::min(lead, 1 - winner.doubt)};
  }

 private:
  struct Label {
    std::string key;
    std::string label;
    Row row = kNoRow;
    float best = -1;
    float total = 0;
    float doubt = 1;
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

std::vector<PassageTurn> Projector::Exchange(const Occasion& occasion) {
  const bool by_record = plan_.project().per() == Projection::UNIT_RECORD;
  const Row centre =
      exchanges_.Joined(occasion.lead, occasion.rows.back()) ? occasion.lead : occasion.rows.back();
  const Interval said = Interval::Of(plan_.select().said());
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
      turn.eligible = (cues_.BySpeaker(row) || scope_.voice(row) == 0) &&
                      (!plan_.select().claims_only() || HasClaim(scope_.text(row)));
    }
    turns.push_back(turn);
  }
  return turns;
}

absl::StatusOr<std::vector<Finding>> Projector::Read(const Occasion& occasion) {
  ValueQuestion question{plan_.project().question(), plan_.project().value_type()};
  if (plan_.project().field() == Projection::FIELD_DATE) {
    question.type = Projection::VALUE_TYPE_DAY;
    if (question.text.empty())
      question.text = absl::StrCat("When is ", plan_.select().topic(), "?");
  }
  ASSIGN_OR_RETURN(std::vector<Finding> findings,
                   reader_.Read(scope_, question, Exchange(occasion)));
  std::erase_if(findings, [](const Finding& finding) { return finding.confidence < kStated; });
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
  LabelScores faint;
  LabelScores events;
  const bool closer = !plan_.select().topic().empty();
  const VoiceId voice = scope_.voice(occasion.lead);
  for (const auto [row, weight] : Heard(occasion)) {
    if (scope_.voice(row) != voice || !scope_.has_speech(row)) continue;
    for (const DeliveryLabel& heard : scope_.reader().Delivery(row, /*emotions=*/true, closer)) {
      if (!cues_.WantsDelivery(heard.label)) continue;
      const bool emotion = !heard.supplied && absl::c_linear_search(EmotionLabels(), heard.label);
      const std::string key = absl::AsciiStrToLower(heard.label);
      if (heard.score > kDeliveryScore) {
        labels.Add(key, heard.label, row, heard.score, weight * (emotion ? kEmotionWeight : 1));
      } else if (!emotion && weight == 1) {
        faint.Add(key, heard.label, row, GrantedChance(heard.score), weight);
      }
    }
    for (const SoundTag& tag : scope_.sounds(row)) {
      const std::string& name = scope_.index().Name(tag.label);
      if (IsVoiceEvent(name)) events.Add(Family(tag.label), name, row, tag.score, weight);
    }
  }
  std::optional<Finding> finding = labels.Winner();
  const std::optional<Finding> event = events.Winner();
  if (!event) return finding ? finding : faint.Winner();
  if (!finding) finding = event;
  finding->aside = SpeakableSound(event->text);
  return finding;
}

std::optional<Finding> Projector::Sound(const Occasion& occasion) {
  constexpr float kVagueWeight = 0.3F;
  LabelScores scores;
  for (const auto [row, weight] : Heard(occasion)) {
    for (const SoundTag& tag : scope_.index().possible_sounds(row)) {
      // Only a question about one moment looks closer.
      if (!cues_.WantsSound(tag.label) || (tag.faint && plan_.select().topic().empty())) continue;
      const std::string& name = scope_.index().Name(tag.label);
      scores.Add(Family(tag.label), name, row, tag.score,
                 weight * (IsVagueSound(name) ? kVagueWeight : 1));
    }
  }
  const std::optional<Finding> finding = scores.Winner();
  return finding && finding->confidence >= kLeastSound ? finding : std::nullopt;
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
