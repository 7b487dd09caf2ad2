#include "server/recall/select/grouping.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "server/recall/select/relevance.h"
#include "server/recall/select/topic.h"
#include "server/sounds/sound_names.h"

namespace earwitness {
namespace {

using v1::Projection;

// Matches closer than this are one occasion: one fit of barking, one spell of whispering.
constexpr absl::Duration kEpisodeGap = absl::Minutes(2);
// How far back to look for the same event or episode, among what other devices heard meanwhile.
constexpr size_t kLookBack = 8;
constexpr size_t kLookAhead = 12;
// In log odds. A match that lacks one of the topic's telling words falls by more than this.
constexpr float kAboutAsStrong = 3;

constexpr float kMostWords = 0.75F;

class Grouper {
 public:
  Grouper(const Scope& scope, Exchanges& exchanges, const Projection& projection, bool has_topic)
      : scope_(scope), exchanges_(exchanges), projection_(projection), has_topic_(has_topic) {}

  std::vector<Occasion> Run(absl::Span<const Match> matches) && {
    occasions_.reserve(matches.size());
    for (size_t i = 0; i < matches.size(); ++i) {
      const Match& match = matches[i];
      if (i + kLookAhead < matches.size()) scope_.index().Prefetch(matches[i + kLookAhead].row);
      const auto earlier = matches.first(i).last(std::min(i, kLookBack));
      const Symbol device = scope_.device(match.row);
      if (std::ranges::any_of(earlier, [&](const Match& other) {
            return scope_.device(other.row) != device && scope_.SameEvent(other.row, match.row);
          })) {
        continue;
      }
      Add(match, Place(match));
    }
    return std::move(occasions_);
  }

 private:
  // The position of the occasion that `match` belongs to; one past the last for a new one.
  size_t Place(const Match& match) {
    switch (projection_.per()) {
      case Projection::UNIT_RECORD:
        return occasions_.size();
      case Projection::UNIT_SESSION:
        return places_.try_emplace(scope_.session(match.row), occasions_.size()).first->second;
      case Projection::UNIT_DAY:
        // Matches come in order, and a time zone is slow to consult.
        if (scope_.capture_time(match.row) < day_end_) return occasions_.size() - 1;
        day_end_ = absl::FromCivil(scope_.Day(scope_.capture_time(match.row)) + 1, scope_.zone());
        return occasions_.size();
      default:
        break;
    }
    for (size_t back = 1; back <= std::min(occasions_.size(), kLookBack); ++back) {
      const size_t place = occasions_.size() - back;
      if (Continues(place, match)) return place;
    }
    return occasions_.size();
  }

  bool Continues(size_t place, const Match& match) {
    const Row last = occasions_[place].rows.back();
    const bool close = scope_.capture_time(match.row) - scope_.end_time(last) <= kEpisodeGap;
    if (!scope_.has_speech(last) || !scope_.has_speech(match.row))
      return close && ShareSound(last, match.row);
    if (scope_.session(last) != scope_.session(match.row)) return false;
    if (!has_topic_) {
      return close && (projection_.field() != Projection::FIELD_SPEAKER ||
                       scope_.voice(last) == scope_.voice(match.row));
    }
    if (projection_.field() == Projection::FIELD_VALUE ||
        projection_.field() == Projection::FIELD_DATE) {
      // A turn that names the topic afresh states a value of its own.
      const bool afresh =
          own_words_[place] > 0 && match.own_words >= std::max(own_words_[place], kMostWords);
      return !afresh && exchanges_.Joined(last, match.row);
    }
    return (close && scope_.voice(last) == scope_.voice(match.row)) ||
           exchanges_.Joined(last, match.row);
  }

  bool ShareSound(Row a, Row b) {
    return std::ranges::any_of(scope_.sounds(a), [&](const SoundTag& one) {
      return std::ranges::any_of(scope_.sounds(b), [&](const SoundTag& other) {
        return one.label == other.label || Family(one.label) == Family(other.label);
      });
    });
  }

  std::string Family(Symbol label) {
    const auto [found, added] = families_.try_emplace(label);
    if (added) found->second = SoundFamily(scope_.index().Name(label));
    return found->second;
  }

  void Add(const Match& match, size_t place) {
    if (place == occasions_.size()) {
      occasions_.push_back({.rows = {match.row}, .lead = match.row, .strength = match.strength});
      own_words_.push_back(match.own_words);
      return;
    }
    Occasion& occasion = occasions_[place];
    if (has_topic_ || std::min(match.strength, occasion.strength) < 0) {
      // A borderline turn adds nothing to an occasion that has a sure one. Nor does a turn that
      // only shares its exchange tell who spoke of the topic, how, or over what sound.
      const bool sure = Chance(match.strength) >= kRelevant;
      const bool was_sure = Chance(occasion.strength) >= kRelevant;
      const bool labels = projection_.field() >= Projection::FIELD_SPEAKER &&
                          projection_.field() <= Projection::FIELD_SOUND;
      const bool stronger = match.strength > occasion.strength;
      if ((was_sure && !sure) || (labels && !stronger && match.own_words == 0)) return;
      if ((sure && !was_sure) || (labels && stronger && own_words_[place] == 0))
        occasion.rows.clear();
    }
    occasion.rows.push_back(match.row);
    own_words_[place] = std::max(own_words_[place], match.own_words);
    if (match.strength > occasion.strength) {
      occasion.strength = match.strength;
      occasion.lead = match.row;
    }
  }

  const Scope& scope_;
  Exchanges& exchanges_;
  const Projection& projection_;
  const bool has_topic_;
  std::vector<Occasion> occasions_;
  std::vector<float> own_words_;                // The most of each occasion.
  absl::flat_hash_map<Symbol, size_t> places_;  // Of each session.
  absl::Time day_end_ = absl::InfinitePast();   // Of the last occasion.
  absl::flat_hash_map<Symbol, std::string> families_;
};

}  // namespace

std::vector<Occasion> Group(const Scope& scope, Exchanges& exchanges,
                            absl::Span<const Match> matches, const Projection& projection,
                            bool has_topic) {
  return Grouper(scope, exchanges, projection, has_topic).Run(matches);
}

std::vector<const Occasion*> Strongest(absl::Span<const Occasion* const> occasions) {
  float best = -Occasion::kCertain;
  for (const Occasion* occasion : occasions) best = std::max(best, occasion->strength);
  std::vector<const Occasion*> strongest;
  for (const Occasion* occasion : occasions) {
    if (occasion->strength >= best - kAboutAsStrong) strongest.push_back(occasion);
  }
  return strongest;
}

}  // namespace earwitness
