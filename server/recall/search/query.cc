#include "server/recall/search/query.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "models/models.h"
#include "proto/support/status_macros.h"
#include "server/english/words.h"
#include "storage/index/embedding.h"
#include "storage/index/phonetic_key.h"

namespace earwitness {
namespace {

constexpr float kWordsInCloseness = 0.3F;

// Stems of the verbs and nouns that people use for the telling and changing of any matter.
bool IsLight(const QueryWord& word) {
  return IsOneOf(word.term,
                 "add ask chang check come discuss get give go keep log make mention move need new "
                 "news note put say set sort take talk tell thing time updat use want");
}

// Whether one of `heard`, or two in a row, sound like `word`. A short outline fits many words, so
// the first letters must agree too, and the shortest need other words of the topic in `support`.
bool HoldsSoundOf(const std::vector<Word>& heard, const std::string& word, bool support) {
  const std::string outline = PhoneticKey(word, Likeness::kLoose);
  if (outline.size() < (support ? 2 : 3)) return false;
  const std::string_view start = std::string_view(word).substr(0, outline.size() < 4 ? 2 : 0);
  for (size_t at = 0; at < heard.size(); ++at) {
    if (heard[at].text.starts_with(start) &&
        PhoneticKey(heard[at].text, Likeness::kLoose) == outline)
      return true;
    if (at + 1 == heard.size() || word.size() < 6 || outline.size() < 3) continue;
    const std::string pair = heard[at].text + heard[at + 1].text;
    if (std::abs(std::ssize(pair) - std::ssize(word)) <= 1 &&
        PhoneticKey(pair, Likeness::kLoose) == outline)
      return true;
  }
  return false;
}

// The people whom this word of `text` names. The `bill` of `gas bill` is not Bill, but a whole
// question may come with no capitals.
std::vector<VoiceId> NamedBy(const Scope& scope, std::string_view text, std::string_view word,
                             int begin) {
  constexpr int kMostSpacesInTopic = 2;
  const bool uncased = std::ranges::none_of(text, absl::ascii_isupper) &&
                       std::ranges::count(text, ' ') > kMostSpacesInTopic;
  const bool alone = word.size() == text.size();
  if (!uncased && !alone && !absl::ascii_isupper(text[begin]) && !word.ends_with("'s")) return {};
  return scope.PeopleNamedIn(word);
}

// A name would pull the embedding towards the turns that greet its bearer. Each other word keeps
// its place. A text of names alone stays as it is.
std::string WithoutNames(const Scope& scope, std::string_view text) {
  std::string rest(text.size(), ' ');
  bool named = false;
  for (const Word& word : SplitWords(text)) {
    const size_t size = word.end - word.begin;
    if (NamedBy(scope, text, word.text, word.begin).empty()) {
      rest.replace(word.begin, size, text.substr(word.begin, size));
    } else {
      named = true;
    }
  }
  return named && !absl::StripAsciiWhitespace(rest).empty() ? rest : std::string(text);
}

// How much each word adds to the pooled embedding, as shares of the whole.
std::vector<float> Weigh(const std::vector<QueryWord>& words,
                         const TextEncoder::Encoding& encoding) {
  constexpr float kLeastWeight = 0.1F;
  constexpr float kLightWeight = 0.4F;
  std::vector<float> weights;
  for (const QueryWord& word : words) {
    float sum = 0;
    float tokens = 0;
    for (const TextEncoder::TokenVector& token : encoding.tokens) {
      if (token.begin < word.begin || token.end > word.end) continue;
      sum += std::inner_product(token.vector.begin(), token.vector.end(), encoding.pooled.begin(),
                                0.0F);
      ++tokens;
    }
    weights.push_back((IsLight(word) ? kLightWeight : 1) * std::max(sum, kLeastWeight) /
                      std::sqrt(std::max(tokens, 1.0F)));
  }
  const float total = std::reduce(weights.begin(), weights.end());
  for (float& weight : weights) weight /= total;
  return weights;
}

}  // namespace

Query::Query(const Scope& scope, std::string_view text)
    : scope_(scope), words_(LookUpWords(scope, text)), rows_(scope.index().row_limit()) {
  for (size_t i = 0; i < words_.size(); ++i) {
    const std::vector<VoiceId> named = NamedBy(scope, text, words_[i].text, words_[i].begin);
    people_.insert(people_.end(), named.begin(), named.end());
    if (!named.empty()) names_ |= 1U << i;
    if (!IsLight(words_[i])) telling_ |= 1U << i;
  }
  ScoreWords();
}

absl::StatusOr<Query> Query::Create(const Scope& scope, const Models& models,
                                    std::string_view text) {
  const TextEncoder& encoder = models.text_encoder();
  ASSIGN_OR_RETURN(const TextEncoder::Encoding encoding, encoder.Encode(WithoutNames(scope, text)));
  Query query(scope, text);
  query.weights_ = Weigh(query.words_, encoding);
  query.vectors_ = scope.index().Vectors(stored::KIND_WORDS, encoder.model_id());
  query.embedding_ = Quantize(encoder.model_id(), encoding.pooled);
  return query;
}

float Query::Rarity(const QueryWord& word) const {
  // A name in the query is mostly of who spoke, and in a turn of who was spoken to.
  constexpr float kNameWeight = 0.3F;
  const auto total = static_cast<float>(scope_.rows().size());
  const auto holders = static_cast<float>(word.rows.size());
  return std::log1p((total - holders + 0.5F) / (holders + 0.5F)) *
         (scope_.PeopleNamedIn(word.text).empty() ? 1 : kNameWeight);
}

void Query::ScoreWords() {
  for (size_t i = 0; i < words_.size(); ++i) {
    const float rarity = Rarity(words_[i]);
    for (const auto [row, score] : words_[i].rows) {
      if (rows_[row].held == 0) worded_.push_back(row);
      rows_[row].held |= 1U << i;
      rows_[row].lexical += rarity * score;
    }
  }
  float best = 0;
  for (const Row row : worded_) {
    if (rows_[row].lexical > best && scope_.Usable(row)) best = rows_[row].lexical;
  }
  if (best > 0) lexical_scale_ = 1 / best;
}

float Query::Share(WordSet words) const {
  float share = 0;
  for (; words != 0; words &= words - 1) share += weights_[std::countr_zero(words)];
  return share;
}

Query::Candidate Query::WithCosine(Row row, float cosine) const {
  return {row, cosine, cosine + kWordsInCloseness * Share(Held(row))};
}

Query::Candidate Query::Measure(Row row) const {
  return WithCosine(row, vectors_ != nullptr ? vectors_->Cosines(embedding_, {row})[0] : 0);
}

absl::StatusOr<std::vector<Query::Candidate>> Query::Candidates(size_t count,
                                                                const RowMask* allowed) const {
  const auto allows = [&](Row row) { return allowed == nullptr || (*allowed)[row]; };
  std::vector<Row> rows;
  if (count == kEveryRow) {
    rows.assign(scope_.rows().begin(), scope_.rows().end());
    if (allowed != nullptr) std::erase_if(rows, [&](Row row) { return !allows(row); });
  } else {
    if (vectors_ != nullptr) {
      ASSIGN_OR_RETURN(rows, vectors_->Candidates(embedding_, count, allowed));
    }
    std::vector<ScoredRow> worded;
    worded.reserve(worded_.size());
    for (const Row row : worded_) {
      if (allows(row)) worded.push_back({row, rows_[row].lexical});
    }
    KeepBest(worded, count);
    for (const ScoredRow& one : worded) rows.push_back(one.row);
    Deduplicate(rows);
  }
  return WithCosines(rows, /*read=*/count == kEveryRow);
}

std::vector<Query::Candidate> Query::Estimate(absl::Span<const Row> rows) const {
  return WithCosines(rows, /*read=*/false);
}

std::vector<Query::Candidate> Query::WithCosines(absl::Span<const Row> rows, bool read) const {
  const std::vector<float> cosines = vectors_ == nullptr ? std::vector<float>(rows.size())
                                     : read              ? vectors_->Cosines(embedding_, rows)
                                                         : vectors_->Estimates(embedding_, rows);
  std::vector<Candidate> candidates;
  candidates.reserve(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) candidates.push_back(WithCosine(rows[i], cosines[i]));
  return candidates;
}

void Query::Rehear(Candidate& candidate) {
  if (scope_.text_supplied(candidate.row)) return;
  const std::vector<Word> heard = SplitWords(scope_.text(candidate.row));
  const WordSet held = Held(candidate.row);
  for (size_t i = 0; i < words_.size(); ++i) {
    if ((held & (1U << i)) == 0 && HoldsSoundOf(heard, words_[i].text, held != 0)) {
      rows_[candidate.row].held |= 1U << i;
    }
  }
  candidate = WithCosine(candidate.row, candidate.cosine);
}

void KeepBest(std::vector<ScoredRow>& rows, size_t count) {
  const auto better = [](ScoredRow a, ScoredRow b) {
    return std::pair(a.score, a.row) > std::pair(b.score, b.row);
  };
  if (count < rows.size()) {
    std::ranges::nth_element(rows, rows.begin() + static_cast<ptrdiff_t>(count), better);
    rows.resize(count);
  }
  std::ranges::sort(rows, better);
}

void Deduplicate(std::vector<Row>& rows) {
  std::ranges::sort(rows);
  rows.erase(std::ranges::unique(rows).begin(), rows.end());
}

}  // namespace earwitness
