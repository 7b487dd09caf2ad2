#include "storage/index/stemmer.h"

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace earwitness {
namespace {

std::string_view Regular(std::string_view word) {
  static const auto* const kForms = [] {
    auto* forms = new absl::flat_hash_map<std::string_view, std::string_view>;
    for (const std::string_view pair : absl::StrSplit(
             "ate=eat eaten=eat became=become began=begin begun=begin bent=bend bitten=bite "
             "blew=blow blown=blow bought=buy broke=break broken=break brought=bring built=build "
             "burnt=burn came=come caught=catch children=child chose=choose chosen=choose "
             "drank=drink drawn=draw drew=draw driven=drive drove=drive drunk=drink dug=dig "
             "fallen=fall fed=feed feet=foot fell=fall felt=feel flew=fly flown=fly forgot=forget "
             "forgotten=forget fought=fight found=find froze=freeze frozen=freeze gave=give "
             "given=give goes=go going=go gone=go got=get gotten=get grew=grow grown=grow "
             "heard=hear held=hold hid=hide hidden=hide hung=hang kept=keep knew=know "
             "knives=knife known=know laid=lay learnt=learn left=leave lent=lend lost=lose "
             "made=make meant=mean men=man met=meet mice=mouse paid=pay ran=run rang=ring "
             "ridden=ride rode=ride rung=ring said=say sang=sing sat=sit saw=see seen=see "
             "sent=send shelves=shelf shook=shake shot=shoot slept=sleep sold=sell spent=spend "
             "spilt=spill spoke=speak spoken=speak stole=steal stolen=steal stood=stand "
             "stuck=stick sung=sing swam=swim swept=sweep taken=take taught=teach teeth=tooth "
             "thought=think threw=throw thrown=throw told=tell took=take tore=tear torn=tear "
             "used=use using=use went=go woke=wake woken=wake women=woman won=win wore=wear "
             "worn=wear written=write wrote=write",
             ' ')) {
      forms->insert(absl::StrSplit(pair, '='));
    }
    return forms;
  }();
  const auto found = kForms->find(word);
  return found != kForms->end() ? found->second : word;
}

bool IsVowel(std::string_view word, size_t at) {
  const char c = word[at];
  return c == 'a' || c == 'e' || c == 'i' || c == 'o' || c == 'u' || (c == 'y' && at > 0);
}

// How many times a consonant follows a vowel: Porter's measure.
int Measure(std::string_view word) {
  int measure = 0;
  for (size_t at = 1; at < word.size(); ++at) {
    measure += IsVowel(word, at - 1) && !IsVowel(word, at) ? 1 : 0;
  }
  return measure;
}

// One syllable that a silent `e` lengthens, as in `hop` and `hope`.
bool IsShort(std::string_view word) {
  const size_t size = word.size();
  return size >= 3 && Measure(word) == 1 && !IsVowel(word, size - 3) && IsVowel(word, size - 2) &&
         !IsVowel(word, size - 1) && word.back() != 'w' && word.back() != 'x';
}

bool StripVerbEnding(std::string_view& word) {
  std::string_view stem = word;
  if (word.ends_with("eed") ||
      !(absl::ConsumeSuffix(&stem, "ing") || absl::ConsumeSuffix(&stem, "ed")) || stem.size() < 3 ||
      stem.find_first_of("aeiouy") == std::string_view::npos) {
    return false;
  }
  word = stem;
  return true;
}

}  // namespace

std::string Stem(std::string_view word) {
  word = Regular(word);
  if (word.size() < 3 || !absl::ascii_isalpha(word.back())) return std::string(word);
  if (word.size() > 3 && !word.ends_with("ss") && !word.ends_with("us") && word != "news") {
    absl::ConsumeSuffix(&word, "s");
  }
  const bool verb = StripVerbEnding(word);
  if (verb && IsShort(word)) return std::string(word) + 'e';
  const size_t size = word.size();
  if (size > 3 && word[size - 1] == word[size - 2] && !IsVowel(word, size - 1)) {
    const bool doubled =
        word.back() == 'l' ? Measure(word) > 1 : verb && word.back() != 's' && word.back() != 'f';
    if (doubled) word.remove_suffix(1);
  } else if (size > 3 && word.ends_with('e') && !IsShort(word.substr(0, size - 1))) {
    word.remove_suffix(1);
  } else if (size > 6 && (word.ends_with("tion") || word.ends_with("sion"))) {
    word.remove_suffix(3);
  } else if (size > 6 && word.ends_with("ment")) {
    word.remove_suffix(4);
  }
  std::string stem(word);
  if (stem.back() == 'y' && !IsVowel(stem, stem.size() - 2)) stem.back() = 'i';
  return stem;
}

}  // namespace earwitness
