#include "server/recall/scope.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "server/english/stance.h"
#include "server/english/words.h"
#include "server/sounds/sound_names.h"
#include "server/speakers/names.h"
#include "storage/index/terms.h"

namespace earwitness {
namespace {

// How far two devices' clocks and segmenters may disagree about one event.
constexpr absl::Duration kDeviceSkew = absl::Seconds(2);
// A date with no year is ahead, unless that puts it further off than this.
constexpr int kFurthestUnspokenDays = 270;
constexpr int kFurthestReportedDays = 120;

// Whether half the terms of the shorter text are in the other.
bool SimilarWords(std::string_view a, std::string_view b) {
  const std::vector<std::string> x = Terms(a);
  const std::vector<std::string> y = Terms(b);
  const auto shared = std::ranges::count_if(
      x, [&](const std::string& term) { return std::ranges::find(y, term) != y.end(); });
  return 2 * shared >= std::min(std::ssize(x), std::ssize(y));
}

// Whether the weekday that starts at `begin` is one gone by: `I went on Monday`, but not `I moved
// it to Monday`.
bool LooksBack(std::string_view text, int begin) {
  const std::vector<Word> before = SplitWords(text.substr(0, begin));
  if (before.empty()) return false;
  if (before.back().text == "since") return true;
  if (IsOneOf(before.back().text, "to for till until by now")) return false;
  size_t start = before.size() - 1;
  while (start > 0 && before[start - 1].stop == 0) --start;
  const auto clause = absl::MakeSpan(before).subspan(start);
  const bool ahead = std::ranges::any_of(clause, [](const Word& word) {
    return IsOneOf(word.text, "is it's will i'll i've we've got booked moved scheduled planned");
  });
  return !ahead && TellsOfPast(text.substr(clause[0].begin, begin - clause[0].begin));
}

}  // namespace

Scope::Scope(const RecordReader& reader, absl::Time now, VoiceId asker, Row question, bool stranger)
    : reader_(reader),
      view_(reader.view()),
      index_(*reader.view()),
      now_(now),
      asker_(asker),
      question_(question),
      stranger_(stranger) {
  // Storage checked the name; an empty one leaves UTC.
  if (!index_.settings().time_zone().empty()) {
    absl::LoadTimeZone(index_.settings().time_zone(), &zone_);
  }
}

absl::Span<const Row> Scope::rows() const { return reader_.rows(); }

Row Scope::neighbour(Row row, Direction way) const {
  do {
    row = index_.neighbour(row, way);
  } while (row != kNoRow && reader_.hides_rows() && !reader_.Visible(row));
  return row;
}

bool Scope::IsQuery(Row row) const {
  if (with_queries_) return false;
  return query(row) || (question_ != kNoRow && (row == question_ || SameEvent(row, question_)));
}

bool Scope::Usable(Row row) const {
  if (IsQuery(row) || (reader_.hides_rows() && !reader_.Visible(row))) return false;
  // A reply may take several turns.
  constexpr int kLongestReply = 8;
  Row at = row;
  for (int i = 0; i < kLongestReply && at != kNoRow && role(at) == stored::ROLE_ASSISTANT; ++i) {
    at = previous(at);
  }
  return at == row || at == kNoRow || !IsQuery(at);
}

VoiceId Scope::Resolve(std::string_view speaker) const {
  if (absl::EqualsIgnoreCase(speaker, kMe)) return asker_;
  return FindSpeaker(index_, speaker);
}

std::string_view Scope::NameOf(VoiceId voice) const {
  const stored::Voice* found = index_.FindVoice(voice);
  return found != nullptr ? std::string_view(found->name()) : std::string_view();
}

std::vector<VoiceId> Scope::PeopleNamedIn(std::string_view text) const {
  std::vector<VoiceId> people;
  for (const Word& word : SplitWords(text)) {
    const std::string_view name = absl::StripSuffix(word.text, "'s");
    const auto is_name = [&](std::string_view full) {
      return absl::EqualsIgnoreCase(name, full.substr(0, full.find(' ')));
    };
    for (const auto& [id, voice] : index_.voices()) {
      if (is_name(voice.name()) || std::ranges::any_of(voice.aliases(), is_name)) {
        people.push_back(id);
      }
    }
  }
  return people;
}

std::vector<DateMention> Scope::DatesIn(Row row) const {
  const std::string_view text = view_.text(row);
  const absl::CivilDay said = Day(capture_time(row));
  std::vector<DateMention> dates = FindDates(text, said, Lean::kFuture);
  if (dates.empty()) return dates;
  const std::vector<DateMention> past = FindDates(text, said, Lean::kPast);
  for (size_t i = 0; i < dates.size(); ++i) {
    const bool back = LooksBack(text, dates[i].begin);
    const bool gone =
        dates[i].form == DateMention::Form::kWeekday
            ? back
            : dates[i].first - said > (back ? kFurthestReportedDays : kFurthestUnspokenDays);
    if (gone) dates[i] = past[i];
  }
  return dates;
}

bool Scope::SameEvent(Row a, Row b) const {
  if (device(a) == device(b) || has_speech(a) != has_speech(b) ||
      capture_time(a) > end_time(b) + kDeviceSkew || capture_time(b) > end_time(a) + kDeviceSkew) {
    return false;
  }
  if (has_speech(a)) {
    if (text(a).empty() || text(b).empty()) return voice(a) == voice(b);
    const bool two_people =
        voice(a) != voice(b) && !NameOf(voice(a)).empty() && !NameOf(voice(b)).empty();
    return !two_people && SimilarWords(text(a), text(b));
  }
  return std::ranges::any_of(sounds(a), [&](const SoundTag& one) {
    return std::ranges::any_of(sounds(b), [&](const SoundTag& other) {
      return one.label == other.label ||
             SoundFamily(index_.Name(one.label)) == SoundFamily(index_.Name(other.label));
    });
  });
}

}  // namespace earwitness
