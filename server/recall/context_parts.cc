#include "server/recall/context_parts.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "models/text/text_encoder.h"
#include "proto/support/status_macros.h"
#include "server/english/stance.h"
#include "server/english/words.h"
#include "server/recall/select/changes.h"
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

// The cosine with the nearest trait of a sentence about a person that is worth keeping, as set on
// models/training/reader/histories.
constexpr float kLeastTraitCosine = 0.2F;

// A turn must be nearer to one of these than to any of the passing remarks below.
constexpr std::string_view kTraits[] = {
    "I'm allergic to it and can't have it.",
    "I'm vegetarian, and I don't eat meat or dairy.",
    "I take tablets every day for my condition.",
    "I love it, it's my favourite.",
    "I hate it, I can't stand it.",
    "I take my coffee and tea this way.",
    "I work there, it's my job.",
    "I study at school, in that class.",
    "I live in that town, at this address.",
    "My birthday and my age.",
    "My wife, my son, my sister and my mother have these names.",
    "My dog and my cat.",
    "I have practice and lessons every week.",
    "My size and my phone number.",
    "My doctor and my dentist.",
    "I drive this car.",
    "I speak that language, and prefer to be called this.",
};
constexpr std::string_view kPassingRemarks[] = {
    "I'm tired and hungry right now.",
    "I'm fine with that, thanks, sorry.",
    "I'm here, I'm home, I'm leaving.",
    "I can't find it, it's on the table.",
    "My battery is dead, it's broken.",
    "I love you, I miss you.",
    "Put it on the list.",
};

using Clause = absl::Span<const Word>;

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

// Whether what follows a subject is in the simple present, as states and habits are.
bool IsStanding(Clause rest) {
  while (IsOneOf(At(rest, 0),
                 "am is are do does don't doesn't can can't cannot not really also "
                 "still always usually never only actually now")) {
    rest.remove_prefix(1);
  }
  const std::string_view verb = At(rest, 0);
  if (IsOneOf(verb, "have has got")) {
    return !IsOneOf(At(rest, 1), "to") && (verb == "got" || !TellsOfPast(At(rest, 1)));
  }
  return !verb.empty() && !verb.ends_with("ing") &&
         (!TellsOfPast(verb) || IsOneOf(verb, "called named married retired")) &&
         !IsOneOf(verb,
                  "will won't shall would should could might must know think see mean need needs "
                  "want wants just about "
                  "didn't wasn't haven't hasn't put set said in at on off out back");
}

// Whether a clause's subject is the person, or something of theirs, and it tells how things stand.
// `names` is empty for their own words.
bool TellsTrait(Clause clause, const std::vector<std::string>& names) {
  constexpr size_t kLongestPossession = 4;
  const std::string_view first = At(clause, 0);
  const bool own = names.empty();
  const bool named = std::ranges::count(names, absl::StripSuffix(first, "'s")) > 0;
  if (own ? IsOneOf(first, "i i'm i've") : named && !first.ends_with("'s")) {
    return IsStanding(clause.subspan(1)) && (first != "i've" || At(clause, 1) == "got") &&
           (own || clause[0].stop == 0);
  }
  if (own ? first != "my" : !named) return false;
  for (size_t at = 1; at <= kLongestPossession && at < clause.size(); ++at) {
    const std::string_view word = clause[at].text;
    if (IsOneOf(word, "is are") || word.ends_with("'s")) return IsStanding(clause.subspan(at + 1));
    if (TellsOfPast(word) || clause[at].stop != 0) break;
  }
  // As in `Mia's allergic to nuts`.
  return named && IsStanding(clause.subspan(1));
}

// Whether the turn has a claim about the person that no date confines.
bool HoldsTrait(const Scope& scope, Row row, const std::vector<std::string>& names) {
  const std::string_view text = scope.text(row);
  const std::vector<DateMention> dates = scope.DatesIn(row);
  for (const Sentence& sentence : SplitSentences(text)) {
    const std::vector<Word> words =
        SplitWords(text.substr(sentence.begin, sentence.end - sentence.begin));
    const bool yearly = std::ranges::any_of(words, [](const Word& word) {
      return IsOneOf(absl::StripSuffix(word.text, "'s"), "birthday anniversary");
    });
    const bool dated = std::ranges::any_of(dates, [&](const DateMention& date) {
      return date.begin >= sentence.begin && date.begin < sentence.end &&
             date.form != DateMention::Form::kWeekly &&
             !(yearly && date.form == DateMention::Form::kDate);
    });
    if (sentence.stance != Stance::kClaim || dated) continue;
    for (size_t at = 0; at < words.size(); ++at) {
      const std::string_view before =
          at == 0 || words[at - 1].stop != 0 ? "and" : At(words, at - 1);
      // `I` is a subject wherever it stands; a name or `my` only where a clause starts.
      const bool opens = IsOneOf(words[at].text, "i i'm i've")
                             ? !IsOneOf(before, "if when where what unless until while case than")
                             : IsOneOf(before, "and but so because that remember note know");
      if (opens && TellsTrait(Clause(words).subspan(at), names)) return true;
    }
  }
  return false;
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

absl::StatusOr<std::vector<stored::Embedding>> EmbedTraits(const TextEncoder& encoder) {
  std::vector<stored::Embedding> traits;
  for (const auto examples : {absl::MakeConstSpan(kTraits), absl::MakeConstSpan(kPassingRemarks)}) {
    for (const std::string_view example : examples) {
      ASSIGN_OR_RETURN(const std::vector<float> values, encoder.Embed(example));
      traits.push_back(Quantize(encoder.model_id(), values));
    }
  }
  return traits;
}

std::vector<ContextItem> ProfileItems(const Scope& scope, const VectorIndex* vectors,
                                      absl::Span<const stored::Embedding> traits) {
  const stored::Voice* person = scope.index().FindVoice(scope.asker());
  if (person == nullptr || vectors == nullptr) return {};
  std::vector<std::string> names(person->aliases().begin(), person->aliases().end());
  names.push_back(person->name());
  const auto own = LatestOf(scope, scope.index().VoiceRows(person->id()), kOwnTurnsWeighed);
  std::vector<Row> rows(own.begin(), own.end());
  for (std::string& name : names) {
    name = absl::AsciiStrToLower(name.substr(0, name.find(' ')));
    for (const Row row : TurnsHolding(scope, name)) {
      if (scope.voice(row) != person->id()) rows.push_back(row);
    }
  }

  const auto nearest = [&](absl::Span<const stored::Embedding> examples) {
    std::vector<float> best(rows.size());
    for (const stored::Embedding& example : examples) {
      std::ranges::transform(best, vectors->Estimates(example, rows), best.begin(),
                             std::ranges::max);
    }
    return best;
  };
  const std::vector<float> lasting = nearest(traits.first(std::size(kTraits)));
  const std::vector<float> passing = nearest(traits.last(std::size(kPassingRemarks)));
  std::vector<ScoredRow> scored;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (lasting[i] >= std::max(kLeastTraitCosine, passing[i]) && IsPersonsTurn(scope, rows[i])) {
      scored.push_back({rows[i], lasting[i]});
    }
  }
  std::ranges::stable_sort(scored, std::greater(), &ScoredRow::score);
  rows.clear();
  for (const auto [row, score] : absl::MakeSpan(scored).subspan(0, kTurnsParsed)) {
    const bool theirs = scope.voice(row) == person->id();
    if (HoldsTrait(scope, row, theirs ? std::vector<std::string>() : names)) rows.push_back(row);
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
  const absl::Span<const Row> latest = LatestOf(scope, scope.rows(), kTurnsParsed);
  absl::flat_hash_set<Row> candidates(latest.begin(), latest.end());
  // Only a turn that names the month can reach here from further back.
  const absl::CivilMonth month(scope.Day(scope.now()));
  for (int ahead = 0; ahead < 3 && latest.size() == kTurnsParsed; ++ahead) {
    const absl::Time first = absl::FromCivil(month + ahead, scope.zone());
    for (const Row row : TurnsHolding(scope, absl::FormatTime("%B", first, scope.zone()))) {
      candidates.insert(row);
    }
  }
  std::vector<std::tuple<absl::CivilDay, RecordId, Row>> dated;
  for (const Row row : candidates) {
    if (!IsPersonsTurn(scope, row)) continue;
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
