#include "models/text/reader.h"

#include <algorithm>
#include <functional>

#include "models/runtime/network.h"
#include "models/text/byte_pairs.h"
#include "proto/support/status_macros.h"

namespace earwitness {
namespace {

constexpr size_t kMaxQuestionTokens = 64;
constexpr size_t kMaxAnswerWords = 24;

// A run of letters and digits, or one other sign, with the best logits among its tokens.
struct Word {
  int begin = 0;
  int end = 0;
  bool is_sign = false;
  float start_logit = 0;
  float end_logit = 0;
};

// `logits` has a start and an end logit for each token.
std::vector<Word> GroupIntoWords(std::string_view passage, absl::Span<const TextToken> tokens,
                                 absl::Span<const float> logits) {
  std::vector<Word> words;
  size_t token = 0;
  for (int at = 0; at < tokens.back().end;) {
    const Character character = CharacterAt(passage, at);
    const int begin = std::exchange(at, at + character.bytes);
    if (character.kind == Character::Kind::kSpace) continue;
    while (tokens[token].end <= begin) ++token;
    const Word next{.begin = begin,
                    .end = at,
                    .is_sign = character.kind == Character::Kind::kOther,
                    .start_logit = logits[2 * token],
                    .end_logit = logits[2 * token + 1]};
    if (words.empty() || next.is_sign || words.back().is_sign || words.back().end != begin) {
      words.push_back(next);
      continue;
    }
    Word& word = words.back();
    word.end = at;
    word.start_logit = std::max(word.start_logit, next.start_logit);
    word.end_logit = std::max(word.end_logit, next.end_logit);
  }
  return words;
}

// Whether `word` continues the token of the word before it, as the "s" of "'s" does.
bool SplitsToken(const Word& word, const Word& before) {
  return word.begin == before.end && word.start_logit == before.start_logit;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Reader>> Reader::Load(const Pack& pack) {
  std::unique_ptr<Reader> reader(new Reader);
  ASSIGN_OR_RETURN(reader->tokenizer_, BytePairs::Load(pack, ModelRole::kReader));
  ASSIGN_OR_RETURN(reader->network_, Network::Load(pack, ModelRole::kReader));
  return reader;
}

Reader::~Reader() = default;

absl::StatusOr<std::vector<Reader::Span>> Reader::Read(std::string_view question,
                                                       std::string_view passage,
                                                       int max_spans) const {
  std::vector<int64_t> ids = {BytePairs::kStart};
  for (const TextToken& token : tokenizer_->Tokenize(question, kMaxQuestionTokens)) {
    ids.push_back(token.id);
  }
  ids.insert(ids.end(), 2, BytePairs::kSeparator);
  const size_t first = ids.size();
  const std::vector<TextToken> tokens = tokenizer_->Tokenize(passage, kMaxTokens - first - 1);
  std::vector<Span> spans;
  if (tokens.empty() || max_spans <= 0) return spans;
  for (const TextToken& token : tokens) ids.push_back(token.id);
  ids.push_back(BytePairs::kSeparator);

  ASSIGN_OR_RETURN(const std::vector<Tensor> outputs, network_->Run({Tensor::Tokens(ids)}));
  const absl::Span<const float> logits = outputs[0].floats();
  const float no_answer = logits[0] + logits[1];
  const std::vector<Word> words = GroupIntoWords(passage, tokens, logits.subspan(2 * first));
  for (size_t from = 0; from < words.size(); ++from) {
    if (from > 0 && SplitsToken(words[from], words[from - 1])) continue;
    bool has_word = false;
    for (size_t to = from; to < std::min(words.size(), from + kMaxAnswerWords); ++to) {
      has_word |= !words[to].is_sign;
      if (!has_word || (to + 1 < words.size() && SplitsToken(words[to + 1], words[to]))) continue;
      const float score = words[from].start_logit + words[to].end_logit;
      spans.push_back({.begin = words[from].begin,
                       .end = words[to].end,
                       .score = score,
                       .margin = score - no_answer});
    }
  }
  const size_t kept = std::min<size_t>(spans.size(), max_spans);
  std::ranges::partial_sort(spans, spans.begin() + kept, std::greater(), &Span::score);
  spans.resize(kept);
  return spans;
}

}  // namespace earwitness
