#include "server/recall/context_parts.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/strip.h"
#include "server/english/pronouns.h"
#include "server/english/stance.h"
#include "server/english/words.h"
#include "server/recall/search/query.h"
#include "server/recall/select/changes.h"
#include "server/recall/told/period.h"
#include "storage/index/embedding.h"
#include "storage/index/terms.h"

namespace earwitness {
namespace {

// What bounds the work in a large space.
constexpr size_t kMostContextItems = 64;
constexpr size_t kOwnTurnsWeighed = 20000;
constexpr size_t kTurnsParsed = 2000;
constexpr size_t kConversationTurns = 12;
// A list that no one has touched for this long is no longer open.
constexpr absl::Duration kOpenListLife = absl::Hours(60 * 24);

// The direction of what lasts about a person, among text embeddings, and then the least cosine with
// it of a turn that is worth keeping. models/training/profile fits them.
constexpr float kLasting[] = {
#include "models/weights/profile_weights.inc"
};
constexpr int kDaysAhead = 365;

// The people's turns that hold the first term of `word`, newest first.
std::vector<Row> TurnsHolding(const Scope& scope, std::string_view word) {
  std::vector<Row> rows;
  const std::vector<std::string> terms = Terms(word);
  if (terms.empty()) return rows;
  for (const ScoredRow& match : scope.index().words().Match(terms[0])) {
    if (IsPersonsTurn(scope, match.row)) rows.push_back(match.row);
  }
  std::ranges::sort(rows, std::greater(),
                    [&](Row row) { return std::pair(scope.capture_time(row), scope.id(row)); });
  rows.resize(std::min(rows.size(), kTurnsParsed));
  return rows;
}

// Makes items of the first of `rows`, less what a second device heard again.
std::vector<ContextItem> ItemsOf(const Scope& scope, const VectorIndex* vectors,
                                 absl::Span<const Row> rows) {
  std::vector<ContextItem> items;
  for (const Row row : rows) {
    if (items.size() == kMostContextItems) break;
    const auto same = [&](const ContextItem& item) { return scope.SameEvent(item[0], row); };
    if (std::ranges::none_of(items, same)) items.push_back(WithChanges(scope, vectors, row));
  }
  return items;
}

// Whether the turn speaks of `person`. One who is only spoken to, as in `Ann, I can't eat that`, is
// not spoken of.
bool SpeaksOf(const Scope& scope, Row row, VoiceId person) {
  const std::string_view text = scope.text(row);
  const bool of_self = SpeaksOfSelf(text);
  bool of_others = false;
  const std::vector<Word> words = SplitWords(text);
  for (size_t at = 0; at < words.size(); ++at) {
    const bool apart = words[at].stop != 0 && (at == 0 || words[at - 1].stop != 0);
    if (apart && of_self) continue;
    for (const VoiceId named : scope.PeopleNamedIn(words[at].text)) {
      if (named == person) return true;
      of_others = true;
    }
  }
  if (scope.voice(row) != person || of_self) return scope.voice(row) == person;
  // In a household, `she` is mostly one of the others.
  const bool of_another = std::ranges::any_of(words, [](const Word& word) {
    return IsOneOf(absl::StripSuffix(word.text, "'s"), "he she you your you're");
  });
  return !of_others && (!of_another || scope.index().voices().size() == 1);
}

struct ListMention {
  // The word before `list`. Empty for the shopping list, which needs no name.
  std::string name;
  bool cleared = false;
};

std::optional<ListMention> FindListMention(std::string_view text) {
  constexpr std::string_view kDeterminers =
      "the my our your his her their a that this whole entire";
  constexpr std::string_view kClearing =
      "clear cleared empty emptied wipe wiped reset delete scrap";
  if (!HasClaim(text)) return std::nullopt;
  const std::vector<Word> words = SplitWords(text);
  const auto found = std::ranges::find_if(
      words, [](const Word& word) { return IsOneOf(word.text, "list list's"); });
  if (found == words.end()) return std::nullopt;
  const size_t list = found - words.begin();
  ListMention mention;
  if (list > 0 && !IsOneOf(words[list - 1].text, kDeterminers) &&
      !IsOneOf(words[list - 1].text, "shopping grocery groceries new to on")) {
    mention.name = words[list - 1].text;
  }
  // `clear the school list` or `... the list. Wipe it.`, but not `clear the milk off the list`.
  for (size_t back = 1; back <= std::min<size_t>(list, 4); ++back) {
    const size_t at = list - back;
    if (IsOneOf(words[at].text, "off from on of to don't not")) break;
    mention.cleared |= IsOneOf(words[at].text, kClearing) &&
                       (at == 0 || !IsOneOf(words[at - 1].text, "don't not never"));
  }
  for (size_t at = list + 1; at + 1 < words.size(); ++at) {
    mention.cleared |= words[at - 1].stop != 0 && IsOneOf(words[at].text, "clear empty wipe") &&
                       words[at + 1].text == "it";
  }
  return mention;
}

// The first day from today on that the turn claims something for.
std::optional<absl::CivilDay> DayAhead(const Scope& scope, Row row) {
  const absl::CivilDay today = scope.Day(scope.now());
  const absl::CivilDay said = scope.Day(scope.capture_time(row));
  const std::string_view text = scope.text(row);
  std::optional<absl::CivilDay> first;
  for (const DateMention& date : scope.DatesIn(row)) {
    const bool under_way = date.form == DateMention::Form::kPeriod && date.first <= said;
    if (date.last < today || under_way || date.form == DateMention::Form::kWeekly) continue;
    for (const Sentence& sentence : SplitSentences(text)) {
      if (date.begin < sentence.begin || date.begin >= sentence.end ||
          sentence.stance != Stance::kClaim ||
          (date.last == said &&
           TellsOfPast(text.substr(sentence.begin, date.end - sentence.begin)))) {
        continue;
      }
      first = std::min(first.value_or(date.first), date.first);
    }
  }
  return first;
}

}  // namespace

std::vector<ContextItem> ProfileItems(const Scope& scope, const VectorIndex* vectors) {
  const stored::Voice* person = scope.index().FindVoice(scope.asker());
  if (person == nullptr || vectors == nullptr) return {};
  std::vector<std::string> names(person->aliases().begin(), person->aliases().end());
  names.push_back(person->name());
  const auto own = LatestOf(scope, scope.index().VoiceRows(person->id()), kOwnTurnsWeighed);
  std::vector<Row> rows(own.begin(), own.end());
  for (const std::string& name : names) {
    for (const Row row : TurnsHolding(scope, name)) {
      if (scope.voice(row) != person->id()) rows.push_back(row);
    }
  }
  Deduplicate(rows);

  const absl::Span<const float> weights = kLasting;
  const std::vector<float> lasting =
      vectors->Estimates(Quantize("", weights.first(weights.size() - 1)), rows);
  std::vector<ScoredRow> scored;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (lasting[i] >= weights.back() && IsPersonsTurn(scope, rows[i])) {
      scored.push_back({rows[i], lasting[i]});
    }
  }
  KeepBest(scored, kTurnsParsed);
  rows.clear();
  for (const auto [row, score] : scored) {
    if (HasClaim(scope.text(row)) && SpeaksOf(scope, row, person->id())) rows.push_back(row);
  }
  return ItemsOf(scope, vectors, rows);
}

std::vector<ContextItem> ListItems(const Scope& scope, const VectorIndex* vectors) {
  absl::flat_hash_set<std::string> open;
  absl::flat_hash_set<std::string> closed;
  std::vector<Row> rows;
  for (const Row row : TurnsHolding(scope, "list")) {
    const std::optional<ListMention> list = FindListMention(scope.text(row));
    if (!list || closed.contains(list->name)) continue;
    const bool idle =
        !open.contains(list->name) && scope.capture_time(row) < scope.now() - kOpenListLife;
    (idle || list->cleared ? closed : open).insert(list->name);
    // The turn that clears a list may also start it again.
    if (!idle) rows.push_back(row);
  }
  return ItemsOf(scope, vectors, rows);
}

std::vector<ContextItem> UpcomingItems(const Scope& scope, const VectorIndex* vectors) {
  const absl::CivilDay today = scope.Day(scope.now());
  std::vector<std::tuple<absl::CivilDay, RecordId, Row>> dated;
  for (const Row row : NamingDays(scope, {today, today + kDaysAhead}, kTurnsParsed)) {
    if (const auto day = DayAhead(scope, row)) dated.emplace_back(*day, scope.id(row), row);
  }
  std::ranges::sort(dated);
  std::vector<Row> rows;
  rows.reserve(dated.size());
  for (const auto& [day, id, row] : dated) rows.push_back(row);
  return ItemsOf(scope, vectors, rows);
}

std::vector<ContextItem> ConversationItems(const Scope& scope) {
  const auto own = LatestOf(scope, scope.index().VoiceRows(scope.asker()), kTurnsParsed);
  const auto last =
      std::find_if(own.rbegin(), own.rend(), [&](Row row) { return IsPersonsTurn(scope, row); });
  if (last == own.rend()) return {};
  // Others may have gone on long after they left.
  const absl::Time end = std::min(scope.now(), scope.end_time(*last) + kLongestAfterthought);
  const absl::Span<const Row> session = scope.index().SessionRows(scope.session(*last));
  std::vector<ContextItem> items;
  for (auto at = session.rbegin(); at != session.rend() && items.size() < kConversationTurns;
       ++at) {
    if (scope.capture_time(*at) <= end && scope.Usable(*at) && !scope.text(*at).empty() &&
        scope.reader().Role(*at) != stored::ROLE_MEDIA) {
      items.push_back({*at});
    }
  }
  return items;
}

}  // namespace earwitness
