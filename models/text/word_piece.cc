#include "models/text/word_piece.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/ascii.h"
#include "proto/support/status_macros.h"

namespace earwitness {
namespace {

// A longer word is one unknown token.
constexpr size_t kMaxWordLetters = 100;

bool IsDropped(int32_t code) {
  if (code == '\t' || code == '\n' || code == '\r') return false;
  const utf8proc_category_t category = utf8proc_category(code);
  return code == 0xFFFD || category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_CF ||
         category == UTF8PROC_CATEGORY_CO;
}

// Punctuation and Chinese characters.
bool StandsAlone(int32_t code) {
  if (code < 128) return absl::ascii_ispunct(code);
  constexpr std::array<std::pair<int32_t, int32_t>, 7> kIdeographs = {{{0x3400, 0x4DBF},
                                                                       {0x4E00, 0x9FFF},
                                                                       {0xF900, 0xFAFF},
                                                                       {0x20000, 0x2A6DF},
                                                                       {0x2A700, 0x2B81F},
                                                                       {0x2B920, 0x2CEAF},
                                                                       {0x2F800, 0x2FA1F}}};
  return utf8proc_category_string(code)[0] == 'P' ||
         std::ranges::any_of(kIdeographs, [code](const auto& range) {
           return code >= range.first && code <= range.second;
         });
}

// Decomposes a character, drops its accents and lowers its case.
std::vector<int32_t> Fold(int32_t code) {
  constexpr int kLongestDecomposition = 4;
  std::vector<int32_t> parts(kLongestDecomposition);
  int boundary = 0;
  const int count =
      utf8proc_decompose_char(code, parts.data(), parts.size(), UTF8PROC_DECOMPOSE, &boundary);
  parts.resize(std::clamp(count, 0, kLongestDecomposition));
  std::erase_if(parts,
                [](int32_t part) { return utf8proc_category(part) == UTF8PROC_CATEGORY_MN; });
  for (int32_t& part : parts) part = utf8proc_tolower(part);
  return parts;
}

std::string Utf8(int32_t code) {
  std::array<uint8_t, 4> bytes{};
  return {bytes.begin(), bytes.begin() + utf8proc_encode_char(code, bytes.data())};
}

}  // namespace

absl::StatusOr<std::unique_ptr<WordPiece>> WordPiece::Load(const Pack& pack, ModelRole role) {
  ASSIGN_OR_RETURN(std::vector<std::string> pieces, pack.Lines(role, "vocabulary.txt"));
  std::unique_ptr<WordPiece> tokenizer(new WordPiece);
  tokenizer->ids_.reserve(pieces.size());
  for (size_t id = 0; id < pieces.size(); ++id) tokenizer->ids_[std::move(pieces[id])] = id;
  return tokenizer;
}

std::vector<TextToken> WordPiece::Tokenize(std::string_view text, size_t max_tokens) const {
  std::vector<TextToken> tokens;
  std::vector<Letter> word;
  const auto end_word = [&] {
    AppendWord(word, tokens);
    word.clear();
  };
  for (int at = 0; at < text.size() && tokens.size() < max_tokens;) {
    const Character character = CharacterAt(text, at);
    const int begin = std::exchange(at, at + character.bytes);
    if (IsDropped(character.code)) continue;
    if (character.kind == Character::Kind::kSpace) {
      end_word();
      continue;
    }
    for (const int32_t code : Fold(character.code)) {
      const bool alone = StandsAlone(code);
      if (alone) end_word();
      if (word.size() > kMaxWordLetters) word.pop_back();
      word.push_back({.folded = Utf8(code), .begin = begin, .end = at});
      if (alone) end_word();
    }
  }
  end_word();
  tokens.resize(std::min(tokens.size(), max_tokens));
  return tokens;
}

void WordPiece::AppendWord(absl::Span<const Letter> word, std::vector<TextToken>& tokens) const {
  const size_t before = tokens.size();
  for (size_t first = 0; first < word.size();) {
    TextToken longest{.id = -1, .begin = word[first].begin};
    std::string piece = first == 0 ? "" : "##";
    for (size_t last = first; last < word.size(); ++last) {
      piece += word[last].folded;
      if (const auto found = ids_.find(piece); found != ids_.end()) {
        longest.id = found->second;
        longest.end = word[last].end;
        first = last + 1;
      }
    }
    if (longest.id < 0 || word.size() > kMaxWordLetters) {
      tokens.resize(before);
      tokens.push_back({.id = kUnknown, .begin = word.front().begin, .end = word.back().end});
      return;
    }
    tokens.push_back(longest);
  }
}

}  // namespace earwitness
