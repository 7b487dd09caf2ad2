#include "server/recall/select/selector.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "models/models.h"
#include "proto/support/status_macros.h"
#include "server/english/pronouns.h"
#include "server/english/stance.h"
#include "server/english/words.h"
#include "server/recall/plan_rules.h"
#include "server/recall/select/grouping.h"
#include "server/recall/select/query_words.h"
#include "storage/index/terms.h"

namespace earwitness {
namespace {

using v1::Abstention;
using v1::Projection;

constexpr size_t kMaxNearest = 3;
// Only the strongest matches have their replies looked for.
constexpr ptrdiff_t kMaxRepliedTo = 100;
// With no topic to narrow them, only the newest rows have their words parsed.
constexpr size_t kMaxParsedRows = 4000;
// What a turn loses in log odds for only replying to a match.
constexpr float kReplyPenalty = 0.7F;
// In log odds, set on tests/eval/histories: see `Bonus`. A match is alone when no other is stronger
// than `kWeakBest`.
constexpr float kLoneBonus = 0.7F;
constexpr float kCueBonus = 1.5F;
constexpr float kLoneCueBonus = 2.5F;
constexpr float kCuedStrength = 0.5F;
constexpr float kWeakBest = 1;

// `Which town are we camping in?` is answered by a turn that names a town, and never says `town`.
std::string WithoutKindAsked(const std::string& topic, std::string_view question) {
  const std::vector<Word> asked = SplitWords(question);
  const std::vector<Word> words = SplitWords(topic);
  if (asked.size() < 3 || words.size() < 2 || !IsOneOf(asked[0].text, "what which") ||
      Terms(topic).size() < 2 || words[0].text != asked[1].text || words[1].text == asked[2].text) {
    return topic;
  }
  return topic.substr(words[1].begin);
}

bool IsSpokenOf(const Scope& scope, std::string_view name) {
  const std::vector<QueryWord> words = LookUpWords(scope, name);
  return !words.empty() && std::ranges::any_of(words[0].rows, [&](const ScoredRow& one) {
    return scope.Usable(one.row);
  });
}

size_t SharedTerms(std::string_view text, const std::vector<std::string>& terms) {
  return std::ranges::count_if(
      Terms(text), [&](const auto& term) { return std::ranges::find(terms, term) != terms.end(); });
}

}  // namespace

// One selection, from its cues to its occasions.
class Selector::Run {
 public:
  Run(Selector& selector, const v1::Selection& selection, const Projection& projection,
      bool counting)
      : selector_(selector),
        scope_(selector.scope_),
        exchanges_(selector.exchanges_),
        selection_(selection),
        projection_(projection),
        counting_(counting),
        cues_(scope_, selection),
        owner_(scope_.Resolve(selection.owner())),
        topic_(selection.topic()) {
    // Someone who has never spoken here can still be spoken of.
    if (owner_ == 0 && !selection.owner().empty() && !OwnerIsAsker()) {
      topic_ = absl::StrCat(selection.owner(), " ", topic_);
    }
    terms_ = Terms(topic_);
  }

  absl::StatusOr<Selected> Finish() && {
    if (!cues_.unknown_speaker().empty()) {
      selected_.refusal = {Abstention::REASON_SPEAKER_UNKNOWN, cues_.unknown_speaker()};
    } else if (OwnerIsAsker() && owner_ == 0) {
      selected_.refusal = {Abstention::REASON_SPEAKER_UNKNOWN, std::string(kMe)};
    } else if (!cues_.unhearable().empty()) {
      selected_.refusal = {Abstention::REASON_NOT_KNOWABLE, cues_.unhearable()};
    }
    if (selection_.has_before()) RETURN_IF_ERROR(Bound(selection_.before(), /*before=*/true));
    if (selection_.has_after()) RETURN_IF_ERROR(Bound(selection_.after(), /*before=*/false));
    selected_.said = cues_.said();
    std::vector<Match> matches;
    if (topic_.empty()) {
      closer_ = cues_.IncludeFaint();
      matches = Scan();
    } else {
      ASSIGN_OR_RETURN(matches, MatchTopic());
      closer_ = std::ranges::none_of(matches, [](auto& one) { return one.strength >= 0; }) &&
                cues_.IncludeFaint();
      if (closer_) {
        ASSIGN_OR_RETURN(matches, MatchTopic());
      }
    }
    if (closer_) WeighFaint(matches);
    if (!selected_.refusal) RefuseUnheardSound(matches);
    selected_.occasions = Group(scope_, exchanges_, matches, projection_, !topic_.empty());
    if (!topic_.empty() && ReadsWords()) {
      for (Occasion& occasion : selected_.occasions) {
        occasion.possessor = Possessor(occasion.lead).value_or(0);
      }
    }
    return std::move(selected_);
  }

 private:
  bool OwnerIsAsker() const { return absl::EqualsIgnoreCase(selection_.owner(), kMe); }
  bool ReadsWords() const {
    return projection_.field() == Projection::FIELD_VALUE ||
           projection_.field() == Projection::FIELD_DATE;
  }
  bool ByRecord() const { return projection_.per() == Projection::UNIT_RECORD; }
  std::vector<Row> Context(Row row) const {
    return ByRecord() || topic_.empty() ? std::vector<Row>{row} : exchanges_.Around(row);
  }

  // A match with a faint sound or delivery counts only where the question names its topic and
  // takes for granted that it happened. Otherwise it is left as a doubt.
  void WeighFaint(std::vector<Match>& matches) {
    const bool granted = !topic_.empty() && !counting_;
    float best_granted = 0;
    for (Match& match : matches) {
      if (match.strength < 0) continue;
      float chance = 0;
      for (const Row row : Context(match.row)) chance = std::max(chance, cues_.HeardChance(row));
      // Its sound is in one turn of the exchange, and its delivery in another.
      if (chance == 0) chance = kBorderline;
      if (granted) {
        best_granted = std::max(best_granted, GrantedChance(chance));
      } else if (chance < 1) {
        match.strength = std::min(std::log(chance / (1 - chance)), -0.01F);
        if (!selected_.maybe || chance >= selected_.maybe->score) {
          selected_.maybe = ScoredRow{match.row, chance};
        }
      }
    }
    if (best_granted > 0) selected_.confidence *= best_granted;
  }

  // That no sound was found says nothing, if it could not have been.
  void RefuseUnheardSound(const std::vector<Match>& matches) {
    const std::vector<std::string>& labels = selector_.topics_.models().sound_tagger().labels();
    const auto refuse = [&](const std::string& sound) {
      selected_.refusal = {Abstention::REASON_NOT_KNOWABLE, sound == kAnyLabel ? "" : sound,
                           /*untaught_sound=*/true};
    };
    const auto silent = [&](const Match& match) { return scope_.sounds(match.row).empty(); };
    for (const std::string& sound : selection_.sounds()) {
      if (matches.empty() && !CanHear(scope_, labels, sound)) refuse(sound);
    }
    const bool asks_which = projection_.field() == Projection::FIELD_SOUND;
    if (asks_which && labels.empty() && !selected_.refusal &&
        (!matches.empty() || topic_.empty()) && std::ranges::all_of(matches, silent)) {
      refuse("");
    }
  }

  absl::Status Bound(const v1::Anchor& anchor, bool before) {
    if (selected_.refusal) return absl::OkStatus();
    v1::Selection outer = selection_;
    outer.clear_before();
    outer.clear_after();
    std::optional<Occasion> found;
    for (const v1::Selection& where : {Inherit(outer, anchor.select()), anchor.select()}) {
      ASSIGN_OR_RETURN(const Selected candidates, selector_.Select(where, {}, /*counting=*/false));
      selected_.refusal = candidates.refusal;
      if (candidates.refusal) return absl::OkStatus();
      ASSIGN_OR_RETURN(found, Choose(candidates.occasions, anchor));
      if (found) break;
    }
    if (!found) {
      selected_.refusal = {Abstention::REASON_FALSE_PREMISE, anchor.select().topic()};
      return absl::OkStatus();
    }
    selected_.confidence *= Chance(found->strength);
    selected_.anchors.push_back({found->lead, Chance(found->strength)});
    const Row first = Context(found->rows.front()).front();
    const Row last = Context(found->rows.back()).back();
    cues_.Narrow(before ? Interval{.end = scope_.capture_time(first)}
                        : Interval{.start = scope_.capture_time(last) + absl::Microseconds(1)});
    return absl::OkStatus();
  }

  // The occasion that an anchor means. One with a topic must be about that topic itself, and not
  // only about the topic that it inherited.
  absl::StatusOr<std::optional<Occasion>> Choose(std::vector<Occasion> occasions,
                                                 const v1::Anchor& anchor) {
    if (!anchor.select().topic().empty()) {
      ASSIGN_OR_RETURN(const TopicMatches own,
                       selector_.topics_.Match(anchor.select().topic(), [](Row) { return true; }));
      for (Occasion& occasion : occasions) {
        const auto match = std::ranges::find_if(own.matches, [&](const TopicMatch& one) {
          return exchanges_.Joined(one.row, occasion.lead);
        });
        const float strength = match != own.matches.end() ? match->strength : -Occasion::kCertain;
        occasion.strength = std::min(strength + 1, (occasion.strength + strength) / 2 + 1);
      }
    }
    std::vector<const Occasion*> relevant;
    for (const Occasion& occasion : occasions) {
      if (Chance(occasion.strength) >= kRelevant) relevant.push_back(&occasion);
    }
    if (!anchor.select().topic().empty()) relevant = Strongest(relevant);
    if (relevant.empty()) return std::nullopt;
    return *(anchor.first() ? relevant.front() : relevant.back());
  }

  std::vector<Match> Scan() {
    const bool parses = selection_.claims_only() || selection_.has_about() ||
                        selection_.has_said_or_about() || owner_ != 0;
    const absl::Span<const Row> rows = cues_.RowsInTime();
    std::vector<Match> matches;
    size_t parsed = 0;
    for (ptrdiff_t at = std::ssize(rows) - 1; at >= 0 && !selected_.incomplete; --at) {
      const Row row = rows[at];
      cues_.LookAhead(rows, at, /*step=*/-1);
      // The cheapest tests first.
      if (!cues_.HasSound(row) || !cues_.BySpeaker(row) || !cues_.InSetting(row) ||
          !cues_.HasDelivery(row)) {
        selected_.lost |= cues_.MightHavePassed(row) && scope_.Usable(row);
      } else if (scope_.Usable(row) && (!parses || (PassesWords(row) && Owns(row)))) {
        matches.push_back({.row = row});
      } else {
        selected_.lost |= parses && !scope_.kept(row, stored::KIND_WORDS);
      }
      selected_.incomplete = parses && cues_.BySpeaker(row) && cues_.HasSound(row) &&
                             cues_.HasDelivery(row) && ++parsed > kMaxParsedRows;
    }
    std::ranges::reverse(matches);
    return matches;
  }

  absl::StatusOr<std::vector<Match>> MatchTopic() {
    ASSIGN_OR_RETURN(const TopicMatches judged, selector_.topics_.Match(topic_, [&](Row row) {
      return cues_.Passes(row) && (owner_ == 0 || scope_.voice(row) == owner_);
    }));
    selected_.incomplete = judged.incomplete;
    const float bonus = Bonus(judged);
    bool personal = false;
    std::vector<Match> own;
    std::vector<Match> shared;
    std::vector<Match> replies;
    for (const TopicMatch& topical : judged.matches) {
      const Row row = topical.row;
      if (selected_.nearest.size() < kMaxNearest) {
        selected_.nearest.push_back({row, Chance(topical.strength)});
      }
      const float strength = topical.strength + (bonus > 0 && cues_.Passes(row) ? bonus : 0);
      if (Chance(strength) < kBorderline) continue;
      const Match match{row, strength, topical.features[kOwnWords]};
      personal = personal || (owner_ != 0 && Chance(strength) >= kRelevant && IsPersonal(row));
      if (PassesInContext(row) && PassesWords(row)) {
        if (Owns(row)) {
          own.push_back(match);
        } else if (IsShared(row)) {
          shared.push_back(match);
        }
      } else {
        selected_.lost |= !cues_.Passes(row) && cues_.MightHavePassed(row);
      }
      if (!counting_ && !ByRecord() && &topical - judged.matches.data() < kMaxRepliedTo) {
        AddReplies(match, replies);
      }
    }
    const auto has_sure = [](const std::vector<Match>& matches) {
      return std::ranges::any_of(
          matches, [](const Match& one) { return Chance(one.strength) >= kRelevant; });
    };
    // A value may lie in any turn of the exchange. Other projections turn to a reply only when no
    // turn of the topic itself will do.
    if (ReadsWords() || (!has_sure(own) && projection_.field() != Projection::FIELD_SPEAKER)) {
      own.insert(own.end(), replies.begin(), replies.end());
    }
    if (!has_sure(own) && !personal) own.insert(own.end(), shared.begin(), shared.end());
    // The cue may be all that the question and the turn have in common. The reader then decides.
    if (!has_sure(own) && bonus == kLoneCueBonus &&
        projection_.field() == Projection::FIELD_VALUE) {
      for (const Match& cued : Scan()) own.push_back({cued.row, kCuedStrength});
    }
    // Looking for expired words takes a pass over every row, so it is done only when it matters.
    const bool matters = counting_ || !has_sure(own);
    selected_.lost |= matters && std::ranges::any_of(cues_.RowsInTime(), [&](Row row) {
                        return !scope_.kept(row, stored::KIND_WORDS) && cues_.MightHavePassed(row);
                      });
    const auto order = [&](const Match& match) {
      return std::tuple(scope_.capture_time(match.row), scope_.id(match.row), -match.strength);
    };
    std::ranges::sort(own, {}, order);
    own.erase(std::ranges::unique(own, {}, &Match::row).begin(), own.end());
    return own;
  }

  // What the rows that pass the cues gain when none of them is sure: that a likely turn also has
  // the rare sound or delivery asked for is seldom chance, least of all if nothing else is
  // likelier.
  float Bonus(const TopicMatches& judged) const {
    if (closer_) return 0;
    bool known = false;
    for (const TopicMatch& match : judged.matches) {
      if (match.strength < 0) break;
      if (PassesInContext(match.row)) return 0;
      known |= match.strength > kWeakBest && scope_.reader().Role(match.row) == stored::ROLE_PERSON;
    }
    if (counting_) return 0;
    if (selection_.delivery().empty() && selection_.sounds().empty()) return known ? 0 : kLoneBonus;
    return known ? kCueBonus : kLoneCueBonus;
  }

  void AddReplies(const Match& match, std::vector<Match>& replies) const {
    const std::vector<Row> around = exchanges_.Around(match.row);
    for (auto it = std::ranges::find(around, match.row) + 1; it < around.end(); ++it) {
      if (cues_.Passes(*it) && PassesWords(*it) && (owner_ == 0 || Owns(*it)) &&
          (owner_ == 0 || Owns(match.row) || !IsPersonal(match.row))) {
        replies.push_back({*it, match.strength - kReplyPenalty, 0});
      }
    }
  }

  // A sound or a tone of voice is heard in some turns of an exchange and missed in others.
  bool PassesInContext(Row row) const {
    if (!cues_.InSetting(row) || !cues_.BySpeaker(row)) return false;
    bool sound = cues_.HasSound(row);
    bool delivery = cues_.HasDelivery(row);
    if (sound && delivery) return true;
    if (scope_.duration(row) == absl::ZeroDuration()) return false;
    for (const Row other : Context(row)) {
      sound |= cues_.HasSound(other);
      delivery |= scope_.voice(other) == scope_.voice(row) && cues_.HasDelivery(other);
    }
    return sound && delivery;
  }

  bool PassesWords(Row row) const {
    if (selection_.claims_only() && !IsClaim(row)) return false;
    if (selection_.has_about() && !IsAbout(row, Interval::Of(selection_.about()))) return false;
    if (!selection_.has_said_or_about()) return true;
    const Interval either = Interval::Of(selection_.said_or_about());
    return either.Holds(scope_.capture_time(row)) || IsAbout(row, either);
  }

  // Whether the sentence that holds most of the topic is a claim.
  bool IsClaim(Row row) const {
    const std::string_view text = scope_.text(row);
    if (!scope_.has_speech(row)) return true;
    if (ReadsWords() || terms_.empty()) return HasClaim(text);
    std::pair<size_t, bool> best = {0, false};
    for (const Sentence& sentence : SplitSentences(text)) {
      const std::string_view words = text.substr(sentence.begin, sentence.end - sentence.begin);
      best = std::max(best, {SharedTerms(words, terms_), sentence.stance == Stance::kClaim});
    }
    return best.second;
  }

  bool IsAbout(Row row, const Interval& interval) const {
    for (const Row other : Context(row)) {
      if (scope_.role(other) != scope_.role(row)) continue;
      for (const DateMention& date : scope_.DatesIn(other)) {
        absl::CivilDay first = date.first;
        absl::CivilDay last = date.last;
        if (date.form == DateMention::Form::kWeekly &&
            interval.start > absl::FromCivil(first, scope_.zone())) {
          first = last = absl::NextWeekday(scope_.Day(interval.start) - 1, absl::GetWeekday(first));
        }
        if (absl::FromCivil(first, scope_.zone()) < interval.end &&
            absl::FromCivil(last + 1, scope_.zone()) > interval.start) {
          return true;
        }
      }
    }
    return false;
  }

  // Whether the words `my ...` or `Ann's ...` stand just before the topic, and whose they are.
  std::optional<VoiceId> Possessor(Row row) const {
    const std::vector<Word> words = SplitWords(scope_.text(row));
    for (size_t i = 0; i + 1 < words.size(); ++i) {
      const bool mine = words[i].text == "my";
      if (!mine && !words[i].text.ends_with("'s")) continue;
      const std::string next =
          absl::StrCat(words[i + 1].text, " ", i + 2 < words.size() ? words[i + 2].text : "");
      if (SharedTerms(next, terms_) == 0) continue;
      if (mine) return scope_.voice(row);
      const std::vector<VoiceId> named = scope_.PeopleNamedIn(words[i].text);
      if (!named.empty()) return named[0];
    }
    return std::nullopt;
  }

  bool IsPersonal(Row row) const { return Possessor(row).has_value(); }

  bool Owns(Row row) const {
    if (owner_ == 0) return true;
    for (const Row other : Context(row)) {
      if (const auto possessor = Possessor(other)) {
        if (other == row || !IsPersonal(row)) return *possessor == owner_;
      }
    }
    const std::vector<VoiceId> named = scope_.PeopleNamedIn(scope_.text(row));
    if (scope_.voice(row) == owner_) return named.empty() || SpeaksOfSelf(scope_.text(row));
    return std::ranges::find(named, owner_) != named.end();
  }

  // Whether the exchange is nobody's in particular.
  bool IsShared(Row row) const {
    return std::ranges::none_of(Context(row), [&](Row other) {
      return scope_.voice(other) == scope_.voice(row) &&
             scope_.role(other) == stored::ROLE_PERSON &&
             (SpeaksOfSelf(scope_.text(other)) ||
              !scope_.PeopleNamedIn(scope_.text(other)).empty());
    });
  }

  Selector& selector_;
  const Scope& scope_;
  Exchanges& exchanges_;
  const v1::Selection& selection_;
  const Projection& projection_;
  const bool counting_;
  Cues cues_;
  // Whether faint sounds and deliveries pass the cues.
  bool closer_ = false;
  const VoiceId owner_;
  std::string topic_;
  std::vector<std::string> terms_;
  Selected selected_;
};

void KeptSelections::Keep(const Scope& scope, Selected selected) {
  for (const Occasion& occasion : selected.occasions) {
    for (const Row row : occasion.rows) records_.emplace_back(row, scope.id(row));
  }
  for (const auto* cited : {&selected.nearest, &selected.anchors}) {
    for (const ScoredRow& one : *cited) records_.emplace_back(one.row, scope.id(one.row));
  }
  selections_.push_back(std::move(selected));
}

std::vector<Selected> KeptSelections::Take(const Scope& scope) {
  const bool stand = std::ranges::all_of(std::exchange(records_, {}), [&](const auto& record) {
    const auto [row, id] = record;
    return row < scope.index().row_limit() && scope.id(row) == id && scope.Usable(row);
  });
  if (!stand) selections_.clear();
  return std::exchange(selections_, {});
}

absl::StatusOr<Selected> Selector::Select(const v1::Selection& selection,
                                          const Projection& projection, bool counting) {
  // A name that has no voice here, but is spoken of, is part of the topic.
  v1::Selection resolved = selection;
  resolved.clear_speakers();
  for (const std::string& name : selection.speakers()) {
    const bool stranger = scope_.Resolve(name) == 0 && !absl::EqualsIgnoreCase(name, kMe) &&
                          !absl::EqualsIgnoreCase(name, kUnknownSpeaker);
    if (stranger && projection.field() == Projection::FIELD_VALUE && IsSpokenOf(scope_, name)) {
      resolved.set_topic(absl::StrCat(name, " ", resolved.topic()));
    } else {
      resolved.add_speakers(name);
    }
  }
  if (projection.field() == Projection::FIELD_VALUE) {
    resolved.set_topic(WithoutKindAsked(resolved.topic(), projection.question()));
  }
  return Run(*this, resolved, projection, counting).Finish();
}

}  // namespace earwitness
