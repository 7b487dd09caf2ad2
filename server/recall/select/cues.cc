#include "server/recall/select/cues.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "proto/support/proto_time.h"
#include "server/delivery/delivery.h"
#include "server/sounds/sound_names.h"

namespace earwitness {

Interval Interval::Of(const v1::TimeRange& range) {
  Interval interval;
  if (range.has_start_time()) interval.start = FromProto(range.start_time());
  if (range.has_end_time()) interval.end = FromProto(range.end_time());
  return interval;
}

Cues::Cues(const Scope& scope, const Names& speakers, const Names& delivery, const Names& sounds,
           const Names& devices, const Names& sessions)
    : scope_(scope), devices_(Intern(devices)), sessions_(Intern(sessions)) {
  if (!speakers.empty()) speakers_.emplace();
  for (const std::string& name : speakers) {
    if (const VoiceId voice = scope.Resolve(name); voice != 0) {
      speakers_->insert(voice);
    } else if (absl::EqualsIgnoreCase(name, kUnknownSpeaker)) {
      speakers_->insert(0);
      for (const auto& [id, known] : scope.index().voices()) {
        if (known.name().empty()) speakers_->insert(id);
      }
    } else if (unknown_speaker_.empty()) {
      unknown_speaker_ = name;
    }
  }
  if (!delivery.empty()) delivery_.emplace();
  for (const std::string& word : delivery) AddDelivery(absl::AsciiStrToLower(word));
  only_styles_ =
      delivery_ && !ordinary_delivery_ &&
      std::ranges::none_of(EmotionLabels(), [&](auto one) { return WantsDelivery(one); });
  if (!sounds.empty()) sounds_.emplace();
  for (const std::string& name : sounds) sounds_->merge(SoundsCalled(name));
}

Cues::Cues(const Scope& scope, const v1::Selection& selection)
    : Cues(scope, selection.speakers(), selection.delivery(), selection.sounds(),
           selection.devices(), selection.sessions()) {
  said_ = Interval::Of(selection.said());
  if (selection.has_hours()) hours_ = selection.hours();
  for (const int weekday : selection.weekdays()) weekdays_ |= 1U << (weekday - 1);
  for (const int role : selection.roles()) roles_ |= 1U << role;
  if (roles_ == 0) roles_ = 1U << v1::ROLE_UNSPECIFIED;
  if ((roles_ & (1U << v1::ROLE_UNSPECIFIED)) != 0) roles_ |= 1U << v1::ROLE_PERSON;
  speech_ = selection.speech();
}

Cues::Cues(const Scope& scope, const v1::RecordFilter& filter)
    : Cues(scope, filter.speakers(), filter.delivery(), filter.sounds(), filter.devices(),
           filter.sessions()) {
  said_ = Interval::Of(filter.captured());
  for (const int role : filter.roles()) roles_ |= 1U << role;
  if (!filter.metadata().empty()) metadata_.emplace(scope.index(), filter.metadata());
  if (!filter.external_ids().empty()) {
    external_ids_.emplace(filter.external_ids().begin(), filter.external_ids().end());
  }
}

Cues::Symbols Cues::Intern(const Names& names) const {
  if (names.empty()) return std::nullopt;
  absl::flat_hash_set<Symbol> symbols;
  for (const std::string& name : names) {
    if (const auto symbol = scope_.index().FindSymbol(name)) symbols.insert(*symbol);
  }
  return symbols;
}

absl::flat_hash_set<Symbol> Cues::SoundsCalled(std::string_view name) const {
  absl::flat_hash_set<Symbol> labels;
  for (const auto* used : {&scope_.index().sound_labels(), &scope_.index().faint_labels()}) {
    for (const auto& [label, count] : *used) {
      if (name == kAnyLabel || SoundMatches(scope_.index().Name(label), name)) labels.insert(label);
    }
  }
  return labels;
}

void Cues::AddDelivery(const std::string& word) {
  const DeliveryMeaning meaning = MeaningOfDeliveryWord(word);
  any_delivery_ |= word == kAnyLabel;
  ordinary_delivery_ |= meaning.kind == DeliveryMeaning::kOrdinary;
  delivery_->push_back(word);
  delivery_->insert(delivery_->end(), meaning.labels.begin(), meaning.labels.end());
  if (word == kAnyLabel || meaning.kind == DeliveryMeaning::kLabels ||
      meaning.kind == DeliveryMeaning::kOrdinary) {
    return;
  }
  const std::vector<SoundMention> sounds = FindSoundMentions(word, {});
  if (!sounds.empty() && IsVoiceEvent(sounds[0].name)) {
    voice_events_.merge(SoundsCalled(sounds[0].name));
    return;
  }
  const bool supplied = std::ranges::any_of(scope_.rows(), [&](Row row) {
    return std::ranges::any_of(scope_.supplied_delivery(row), [&](Symbol label) {
      const std::string& name = scope_.index().Name(label);
      return absl::EqualsIgnoreCase(name, word) || absl::c_linear_search(meaning.labels, name);
    });
  });
  if (!supplied && unhearable_.empty()) unhearable_ = word;
}

void Cues::Narrow(Interval interval) {
  said_ = {std::max(said_.start, interval.start), std::min(said_.end, interval.end)};
}

absl::Span<const Row> Cues::RowsInTime() const {
  const absl::Span<const Row> rows = scope_.rows();
  const auto time = [&](Row row) { return scope_.capture_time(row); };
  const auto* first = std::ranges::lower_bound(rows, said_.start, {}, time);
  const auto* last = std::ranges::lower_bound(first, rows.end(), said_.end, {}, time);
  return absl::MakeConstSpan(first, last);
}

void Cues::LookAhead(absl::Span<const Row> rows, ptrdiff_t at, ptrdiff_t step) const {
  constexpr ptrdiff_t kAhead = 12;
  constexpr size_t kCacheLine = 64;
  constexpr size_t kProsodyBytes = 4 * kCacheLine;
  const size_t far = at + 2 * kAhead * step;
  if (far >= rows.size()) return;
  scope_.index().Prefetch(rows[far]);
  const Row near = rows[at + kAhead * step];
  if (sounds_ || delivery_) __builtin_prefetch(scope_.sounds(near).data());
  const Strings* fields = delivery_ ? scope_.index().fields().Resident(near) : nullptr;
  if (fields == nullptr) return;
  // The prosody is the first field. Asking where it lies would wait for the very memory wanted.
  for (size_t byte = 0; byte < kProsodyBytes; byte += kCacheLine) {
    __builtin_prefetch(fields->bytes().data() + std::min(byte, fields->bytes().size()));
  }
}

bool Cues::InHours(absl::Time time) const {
  if (!hours_ && weekdays_ == 0) return true;
  const absl::CivilHour civil = absl::ToCivilHour(time, scope_.zone());
  if (weekdays_ != 0 && (weekdays_ & (1U << static_cast<int>(absl::GetWeekday(civil)))) == 0) {
    return false;
  }
  if (!hours_) return true;
  const bool started = civil.hour() >= hours_->start_hour();
  const bool unfinished = civil.hour() < hours_->end_hour();
  return hours_->start_hour() < hours_->end_hour() ? started && unfinished : started || unfinished;
}

bool Cues::InSetting(Row row) const {
  if (speech_ != v1::Selection::SPEECH_UNSPECIFIED &&
      scope_.has_speech(row) != (speech_ == v1::Selection::SPEECH_PRESENT)) {
    return false;
  }
  return said_.Holds(scope_.capture_time(row)) &&
         (!devices_ || devices_->contains(scope_.device(row))) &&
         (!sessions_ || sessions_->contains(scope_.session(row))) &&
         (!external_ids_ || external_ids_->contains(scope_.external_id(row))) &&
         (!metadata_ || metadata_->Passes(row)) &&
         (roles_ == 0 || (roles_ & (1U << scope_.reader().Role(row))) != 0) &&
         InHours(scope_.capture_time(row));
}

bool Cues::BySpeaker(Row row) const {
  if (!speakers_) return true;
  return speakers_->contains(scope_.voice(row)) && scope_.role(row) == stored::ROLE_PERSON &&
         scope_.kept(row, stored::KIND_SPEAKER);
}

bool Cues::WantsDelivery(std::string_view label) const {
  return !delivery_ || any_delivery_ || std::ranges::any_of(*delivery_, [&](const auto& wanted) {
    return absl::EqualsIgnoreCase(wanted, label);
  });
}

bool Cues::HasDelivery(Row row) const {
  if (!delivery_) return true;
  if (faint_) return DeliveryChance(row) > 0;
  if (std::ranges::any_of(scope_.sounds(row),
                          [&](auto tag) { return voice_events_.contains(tag.label); })) {
    return true;
  }
  const DeliveryLabelList labels = scope_.reader().Delivery(row, /*emotions=*/!only_styles_);
  if (labels.empty()) {
    return ordinary_delivery_ && (scope_.delivery_supplied(row) || !scope_.prosody(row).empty());
  }
  return std::ranges::any_of(labels, [&](const auto& one) { return WantsDelivery(one.label); });
}

bool Cues::HasSound(Row row) const {
  if (faint_ && sounds_) return SoundChance(row, *sounds_) > 0;
  return !sounds_ || std::ranges::any_of(scope_.sounds(row),
                                         [&](auto tag) { return sounds_->contains(tag.label); });
}

bool Cues::IncludeFaint() {
  faint_ = (sounds_ || delivery_) && !ordinary_delivery_;
  return faint_;
}

float Cues::SoundChance(Row row, const absl::flat_hash_set<Symbol>& wanted) const {
  // A high `--sound-threshold` leaves higher scores faint.
  constexpr float kHighestFaint = 0.49F;
  float best = 0;
  for (const SoundTag& tag : scope_.index().possible_sounds(row)) {
    if (!wanted.contains(tag.label)) continue;
    best = std::max(best, tag.faint ? std::min(kHighestFaint, tag.score) : 1);
  }
  return best;
}

float Cues::DeliveryChance(Row row) const {
  float best = voice_events_.empty() ? 0 : SoundChance(row, voice_events_);
  for (const DeliveryLabel& one : scope_.reader().Delivery(row, !only_styles_, /*faint=*/true)) {
    if (WantsDelivery(one.label)) best = std::max(best, one.score > kDeliveryScore ? 1 : one.score);
  }
  return best;
}

float Cues::HeardChance(Row row) const {
  return (sounds_ ? SoundChance(row, *sounds_) : 1) * (delivery_ ? DeliveryChance(row) : 1);
}

bool Cues::MightHavePassed(Row row) const {
  return scope_.not_kept(row) != 0 && InSetting(row) &&
         (!scope_.kept(row, stored::KIND_SPEAKER) || BySpeaker(row)) &&
         (!scope_.kept(row, stored::KIND_SOUND) || HasSound(row)) &&
         (!scope_.kept(row, stored::KIND_DELIVERY) || HasDelivery(row));
}

bool CanHear(const Scope& scope, absl::Span<const std::string> tagger_labels,
             std::string_view name) {
  const auto is_called = [&](std::string_view label) {
    return name == kAnyLabel || SoundMatches(label, name);
  };
  const SpaceIndex& index = scope.index();
  for (const auto& [id, sound] : index.taught_sounds()) {
    if (is_called(sound.name())) return true;
  }
  for (const auto& [label, count] : index.sound_labels()) {
    const auto has_label = [&](Row row) {
      return std::ranges::count(scope.sounds(row), label, &SoundTag::label) > 0 &&
             scope.Usable(row);
    };
    if (is_called(index.Name(label)) && std::ranges::any_of(scope.rows(), has_label)) return true;
  }
  return std::ranges::any_of(tagger_labels, is_called);
}

}  // namespace earwitness
