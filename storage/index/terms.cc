#include "storage/index/terms.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "proto/support/word_splitter.h"
#include "storage/index/stemmer.h"

namespace earwitness {
namespace {

std::string Fold(std::string_view text) {
  utf8proc_uint8_t* folded = nullptr;
  const auto size = utf8proc_map(
      reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &folded,
      static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD |
                                     UTF8PROC_STRIPMARK | UTF8PROC_LUMP));
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(folded, std::free);
  return size > 0 ? std::string(reinterpret_cast<char*>(folded), size) : std::string();
}

bool IsStopWord(std::string_view word) {
  static const auto* const kWords = new absl::flat_hash_set<std::string_view>(absl::StrSplit(
      "a about also am an and any are as at be because been being but by can could d did do does "
      "doing done for from had has have having he her here hers him his how i if in into is it its "
      "just ll m me mine my no not of off oh ok okay on or our ours out over please re really s "
      "shall she should so some t than that the their them then there these they this those to too "
      "uh um up us ve very was we were what when where which while who whom whose why will with "
      "would yeah yes you your yours",
      ' '));
  return kWords->contains(word);
}

}  // namespace

std::vector<std::string> Terms(std::string_view text) {
  const std::string folded =
      std::ranges::all_of(text, absl::ascii_isascii) ? absl::AsciiStrToLower(text) : Fold(text);
  std::vector<std::string> terms;
  terms.reserve(folded.size() / 8 + 1);
  for (std::string_view rest = folded; !rest.empty();) {
    const std::string_view word = TakeWord(rest, WordRule::kPlain);
    // `won't` is no form of `win`.
    if (!word.empty() && !IsStopWord(word) && !rest.starts_with("'t")) terms.push_back(Stem(word));
  }
  return terms;
}

}  // namespace earwitness
