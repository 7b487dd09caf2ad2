#include "server/recall/told/leads.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "models/models.h"
#include "proto/support/status_macros.h"
#include "server/english/numbers.h"
#include "server/english/pronouns.h"
#include "server/english/words.h"
#include "server/recall/read/values.h"
#include "server/recall/request.h"
#include "server/recall/search/text_search.h"
#include "server/recall/select/query_words.h"
#include "server/recall/told/fitted.h"
#include "server/recall/told/period.h"
#include "storage/index/embedding.h"

namespace earwitness {
namespace {

constexpr size_t kHitsOfQuestion = 36;
constexpr size_t kAnchors = 4;
// The best anchors are searched for in their turn.
constexpr size_t kAnchorsSearched = 2;
constexpr size_t kHitsOfAnchor = 12;
constexpr size_t kTurnsOfPeriod = 24;
constexpr size_t kNewestTurns = 6;
// How many turns each way, and how far in time, an anchor's own talk reaches.
constexpr int kAnchorReach = 3;
constexpr absl::Duration kAnchorPause = absl::Minutes(10);

// How like one text each candidate is.
struct Likeness {
  std::vector<float> cosines;
  // The share of the text's words that it holds, with rare words counting for more.
  std::vector<float> words;
};

class LeadFinder {
 public:
  LeadFinder(const Scope& scope, const Models& models, const LeadQuery& query)
      : scope_(scope),
        models_(models),
        query_(query),
        words_(query.context.empty() ? query.question
                                     : absl::StrCat(query.context, " ", query.question)),
        today_(scope.Day(scope.now())) {}

  absl::StatusOr<std::vector<Lead>> Run() && {
    RETURN_IF_ERROR(Gather());
    if (rows_.empty()) return std::move(leads_);
    RETURN_IF_ERROR(CompareWithQuestion());
    for (const ScoredRow& anchor : anchors_) RETURN_IF_ERROR(CompareWithAnchor(anchor));
    for (size_t i = 0; i < rows_.size(); ++i) {
      Describe(rows_[i], leads_[i].features);
      leads_[i].chance = ChanceOfLead(leads_[i].features);
      leads_[i].excerpt = ExcerptOf(scope_, rows_[i], words_);
    }
    std::ranges::stable_sort(leads_, std::greater(), &Lead::chance);
    return std::move(leads_);
  }

 private:
  bool Allows(Row row) const {
    const bool allowed =
        query_.allowed != nullptr
            ? (*query_.allowed)[row]
            : scope_.Usable(row) && scope_.reader().Role(row) != stored::ROLE_MEDIA;
    return allowed && scope_.index().text_size(row) > 0;
  }

  // Null for a row that is not allowed, or that a second device also heard. It lasts until the next
  // call.
  LeadFeatures* Add(Row row) {
    if (const auto known = places_.find(row); known != places_.end()) {
      return &leads_[known->second].features;
    }
    if (!Allows(row) ||
        std::ranges::any_of(rows_, [&](Row other) { return scope_.SameEvent(row, other); })) {
      return nullptr;
    }
    places_[row] = rows_.size();
    rows_.push_back(row);
    return &leads_.emplace_back().features;
  }

  void Raise(Row row, LeadFeature feature, float value) {
    if (LeadFeatures* features = Add(row)) {
      (*features)[feature] = std::max((*features)[feature], value);
    }
  }

  absl::Status Gather() {
    ASSIGN_OR_RETURN(
        const std::vector<ScoredRow> hits,
        SearchText(scope_, models_, words_, query_.allowed, {.count = kHitsOfQuestion}));
    for (const Row row : query_.cited_before) {
      if (!Allows(row)) continue;
      Raise(row, kLeadCitedBefore, 1);
      if (anchors_.size() < kAnchorsSearched) anchors_.push_back({row, 1});
    }
    for (size_t rank = 0; rank < hits.size(); ++rank) {
      const Row row = hits[rank].row;
      const float share = std::max(0.0F, hits[rank].score) / std::max(hits[0].score, 0.1F);
      Raise(row, kLeadSearchShare, share);
      Raise(row, kLeadSearchRank, 1 / (2 + static_cast<float>(rank)));
      if (anchors_.size() < kAnchors && places_.contains(row) && !IsEcho(row) &&
          std::ranges::count(anchors_, row, &ScoredRow::row) == 0) {
        anchors_.push_back({row, share * share * share});
      }
    }
    for (const ScoredRow& anchor : absl::MakeSpan(anchors_).subspan(0, kAnchorsSearched)) {
      ASSIGN_OR_RETURN(const std::vector<ScoredRow> like,
                       SearchText(scope_, models_, scope_.text(anchor.row), query_.allowed,
                                  {.count = kHitsOfAnchor}));
      for (const ScoredRow& hit : like) Add(hit.row);
    }
    for (const ScoredRow& anchor : anchors_) AddNeighbours(anchor);
    AddPeriods();
    return absl::OkStatus();
  }

  void AddNeighbours(const ScoredRow& anchor) {
    for (const Direction way : {Direction::kEarlier, Direction::kLater}) {
      float weight = anchor.score;
      Row at = anchor.row;
      for (int step = 0; step < kAnchorReach; ++step) {
        at = scope_.neighbour(at, way);
        if (at == kNoRow || absl::AbsDuration(scope_.capture_time(at) -
                                              scope_.capture_time(anchor.row)) > kAnchorPause) {
          break;
        }
        const bool later = way == Direction::kLater;
        Raise(at, later ? kLeadAfterAnchor : kLeadBeforeAnchor, weight);
        if (later && scope_.voice(at) == scope_.voice(anchor.row) &&
            scope_.role(at) == scope_.role(anchor.row)) {
          Raise(at, kLeadContinuesAnchor, weight);
        }
        if (scope_.role(at) != stored::ROLE_ASSISTANT) weight /= 2;
      }
    }
  }

  void AddPeriods() {
    const auto start_of = [&](absl::CivilDay day) { return absl::FromCivil(day, scope_.zone()); };
    for (const Lean lean : {Lean::kPast, Lean::kFuture}) {
      const std::vector<DateMention> dates = FindDates(query_.question, today_, lean);
      if (dates.empty()) continue;
      // Several dates are most often the ends of one span.
      const Days days{std::ranges::min(dates, {}, &DateMention::first).first,
                      std::ranges::max(dates, {}, &DateMention::last).last};
      if (!periods_.empty() && periods_[0].first == days.first) continue;
      periods_.push_back(days);
      for (const Row row : NamingDays(scope_, days, kTurnsOfPeriod)) Add(row);
      for (const Row row :
           SaidBetween(scope_, start_of(days.first), start_of(days.last + 1), kTurnsOfPeriod)) {
        Add(row);
      }
    }
    for (const Row row : scope_.rows().last(std::min(scope_.rows().size(), kNewestTurns))) Add(row);
  }

  absl::StatusOr<Likeness> LikenessTo(std::string_view text) const {
    Likeness likeness{std::vector<float>(rows_.size()), std::vector<float>(rows_.size())};
    if (const VectorIndex* vectors = TextVectors(scope_.reader().view(), models_)) {
      ASSIGN_OR_RETURN(const std::vector<float> embedded, models_.text_encoder().Embed(text));
      likeness.cosines =
          vectors->Cosines(Quantize(models_.text_encoder().model_id(), embedded), rows_);
    }
    // One rare word more, so that a text of few or common words is not matched wholly.
    const auto total = static_cast<float>(scope_.rows().size());
    float whole = std::log1p(total);
    for (const QueryWord& word : LookUpWords(scope_, text)) {
      if (word.rows.empty()) continue;
      const float rarity = std::log1p(total / static_cast<float>(word.rows.size()));
      whole += rarity;
      for (size_t i = 0; i < rows_.size(); ++i) {
        if (std::ranges::binary_search(word.rows, rows_[i], {}, &ScoredRow::row)) {
          likeness.words[i] += rarity;
        }
      }
    }
    for (float& share : likeness.words) share /= whole;
    return likeness;
  }

  absl::Status CompareWithQuestion() {
    ASSIGN_OR_RETURN(const Likeness likeness, LikenessTo(words_));
    const float best_cosine = std::ranges::max(likeness.cosines);
    const float best_words = std::ranges::max(likeness.words);
    vagueness_ = std::clamp(2 * (0.7F - best_cosine), 0.0F, 1.0F);
    for (size_t i = 0; i < rows_.size(); ++i) {
      LeadFeatures& features = leads_[i].features;
      features[kLeadCosine] = likeness.cosines[i];
      features[kLeadCosineGap] = std::exp(8 * (likeness.cosines[i] - best_cosine));
      features[kLeadWords] = likeness.words[i];
      features[kLeadWordsGap] = likeness.words[i] / std::max(best_words, 0.01F);
    }
    return absl::OkStatus();
  }

  absl::Status CompareWithAnchor(const ScoredRow& anchor) {
    ASSIGN_OR_RETURN(const Likeness likeness, LikenessTo(scope_.text(anchor.row)));
    for (size_t i = 0; i < rows_.size(); ++i) {
      const Row row = rows_[i];
      if (row == anchor.row) continue;
      const float cosine = anchor.score * likeness.cosines[i];
      const float words = anchor.score * std::sqrt(likeness.words[i]);
      Raise(row, kLeadHopCosine, cosine);
      Raise(row, kLeadHopWords, words);
      if (scope_.capture_time(row) - scope_.capture_time(anchor.row) > kAnchorPause) {
        Raise(row, kLeadLaterHopCosine, cosine);
        Raise(row, kLeadLaterHopWords, words);
      }
    }
    return absl::OkStatus();
  }

  // The assistant's reply to a statement mostly repeats it.
  bool IsEcho(Row row) const {
    const Row before = scope_.previous(row);
    return scope_.role(row) == stored::ROLE_ASSISTANT && before != kNoRow && Allows(before) &&
           !scope_.text(before).ends_with('?') &&
           scope_.text(row).size() < 2 * scope_.text(before).size();
  }

  void Describe(Row row, LeadFeatures& features) const {
    const auto set = [&](LeadFeature feature, bool holds, float weight = 1) {
      features[feature] = holds ? weight : 0;
    };
    const std::string_view text = scope_.text(row);
    const absl::CivilDay day = scope_.Day(scope_.capture_time(row));
    const std::vector<DateMention> dates = scope_.DatesIn(row);
    const bool assistant = scope_.role(row) == stored::ROLE_ASSISTANT;
    const bool timed = IsQuantified(type_) && type_ != v1::Projection::VALUE_TYPE_NUMBER;
    const bool said_then =
        std::ranges::any_of(periods_, [&](const Days& days) { return days.Holds(day); });
    const bool names_then = std::ranges::any_of(dates, [&](const DateMention& date) {
      return std::ranges::any_of(periods_, [&](const Days& days) { return days.Meets(date); });
    });
    const auto age = static_cast<float>(std::max<int64_t>(0, today_ - day));
    features[kLeadBias] = 1;
    features[kLeadLength] = std::log1p(static_cast<float>(std::min<size_t>(text.size(), 200))) / 4;
    features[kLeadAge] = std::log1p(std::min(age, 100.0F)) / 4;
    set(kLeadAssistant, assistant);
    set(kLeadEcho, IsEcho(row));
    set(kLeadAsks, text.ends_with('?'));
    set(kLeadOwn, of_self_ && scope_.asker() != 0 && scope_.voice(row) == scope_.asker());
    set(kLeadNamed, absl::c_linear_search(named_, scope_.voice(row)));
    set(kLeadAddressed, assistant && to_assistant_);
    set(kLeadNumber, IsQuantified(type_) && !FindQuantities(text).empty());
    set(kLeadDate, timed && !dates.empty());
    set(kLeadAhead,
        std::ranges::any_of(dates, [&](const auto& date) { return date.first > today_; }));
    set(kLeadSaidThen, said_then);
    set(kLeadNamesThen, names_then);
    set(kLeadVaguelySaidThen, said_then, vagueness_);
    set(kLeadVaguelyNamesThen, names_then, vagueness_);
    set(kLeadVaguelyRecent, periods_.empty(), vagueness_ / (1 + age));
  }

  const Scope& scope_;
  const Models& models_;
  const LeadQuery& query_;
  // What is searched for.
  const std::string words_;
  const absl::CivilDay today_;
  const ValueType type_ = GuessValueType(query_.question);
  const std::vector<VoiceId> named_ = scope_.PeopleNamedIn(query_.question);
  const bool of_self_ = InFirstPersonSingular(query_.question);
  const bool to_assistant_ = std::ranges::any_of(
      SplitWords(query_.question), [](const Word& word) { return IsOneOf(word.text, "you your"); });
  // From 0 to 1: how unlike every turn the question is.
  float vagueness_ = 0;
  std::vector<Days> periods_;
  std::vector<ScoredRow> anchors_;
  // The candidates, and the place of each among them.
  std::vector<Row> rows_;
  std::vector<Lead> leads_;
  absl::flat_hash_map<Row, size_t> places_;
};

}  // namespace

absl::StatusOr<std::vector<Lead>> FindLeads(const Scope& scope, const Models& models,
                                            const LeadQuery& query) {
  return LeadFinder(scope, models, query).Run();
}

}  // namespace earwitness
