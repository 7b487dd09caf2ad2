#include "models/text/byte_pairs.h"

#include <algorithm>
#include <string>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "proto/support/status_macros.h"

namespace earwitness {
namespace {

// Merging is quadratic in a word's length, so a longer run is cut. No real word is this long.
constexpr size_t kMaxWordBytes = 256;

// The end of the word that starts at `begin`, by GPT-2's rule: a contraction; or an optional space
// and a run of letters, of digits or of other signs; or spaces, less the last before a word.
size_t WordEnd(std::string_view text, size_t begin) {
  for (const std::string_view contraction : {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"}) {
    if (text.substr(begin).starts_with(contraction)) return begin + contraction.size();
  }
  size_t end = text[begin] == ' ' && begin + 1 < text.size() ? begin + 1 : begin;
  const Character::Kind kind = CharacterAt(text, end).kind;
  size_t last = end;
  while (end < text.size() && end - begin < kMaxWordBytes) {
    const Character character = CharacterAt(text, end);
    if (character.kind != kind) break;
    last = std::exchange(end, end + character.bytes);
  }
  return kind == Character::Kind::kSpace && end < text.size() && last > begin ? last : end;
}

}  // namespace

absl::StatusOr<std::unique_ptr<BytePairs>> BytePairs::Load(const Pack& pack, ModelRole role) {
  constexpr std::string_view kFile = "merges.txt";
  ASSIGN_OR_RETURN(const std::vector<std::string> lines, pack.Lines(role, kFile));
  std::unique_ptr<BytePairs> tokenizer(new BytePairs);
  tokenizer->merges_.reserve(lines.size());
  for (int rank = 0; rank < lines.size(); ++rank) {
    const std::array<std::string_view, 3> fields = absl::StrSplit(lines[rank], ' ');
    std::array<int, 3> ids = {};
    const bool is_byte = rank < tokenizer->byte_ids_.size();
    for (size_t i = 0; i < (is_byte ? 1 : ids.size()); ++i) {
      if (!absl::SimpleAtoi(fields[i], &ids[i])) {
        return pack.Damaged(pack.Path(role, kFile), absl::StrCat("is damaged at line ", rank + 1));
      }
    }
    if (is_byte) {
      tokenizer->byte_ids_[rank] = ids[0];
    } else {
      tokenizer->merges_[{ids[0], ids[1]}] = {.rank = rank, .id = ids[2]};
    }
  }
  return tokenizer;
}

std::vector<TextToken> BytePairs::Tokenize(std::string_view text, size_t max_tokens) const {
  std::vector<TextToken> tokens;
  std::vector<TextToken> word;
  for (int at = 0; at < text.size() && tokens.size() < max_tokens;) {
    word.clear();
    for (const int end = WordEnd(text, at); at < end; ++at) {
      word.push_back({.id = byte_ids_[static_cast<uint8_t>(text[at])], .begin = at, .end = at + 1});
    }
    MergeAll(word);
    tokens.insert(tokens.end(), word.begin(), word.end());
  }
  tokens.resize(std::min(tokens.size(), max_tokens));
  return tokens;
}

void BytePairs::MergeAll(std::vector<TextToken>& word) const {
  while (true) {
    const Merge* best = nullptr;
    size_t left = 0;
    for (size_t i = 0; i + 1 < word.size(); ++i) {
      const auto found = merges_.find(std::pair<int, int>(word[i].id, word[i + 1].id));
      if (found != merges_.end() && (best == nullptr || found->second.rank < best->rank)) {
        best = &found->second;
        left = i;
      }
    }
    if (best == nullptr) return;
    word[left].id = best->id;
    word[left].end = word[left + 1].end;
    word.erase(word.begin() + left + 1);
  }
}

}  // namespace earwitness
