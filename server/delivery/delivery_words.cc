#include <array>
#include <string>
#include <string_view>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_split.h"
#include "server/delivery/delivery.h"

namespace earwitness {
namespace {

using enum DeliveryMeaning::Kind;

// Both lists are separated by `|`.
struct Sense {
  DeliveryMeaning::Kind kind;
  std::string_view labels;
  std::string_view words;
};

constexpr auto kSenses = std::to_array<Sense>({
    {kLabels, "whispering",
     "whispering|whisper|whispers|whispered|hushed|quietly|softly|murmur|murmured|murmuring|"
     "low voice|quiet voice|soft voice|under my breath|under his breath|under her breath|"
     "under their breath|voice down|hush|whispery|quiet|mumble|mumbled|mumbling|"
     "mutter|muttered|muttering|lowered my voice|lowered his voice|lowered her voice|"
     "lowered their voice"},
    {kLabels, "shouting",
     "shouting|shout|shouts|shouted|yell|yells|yelled|yelling|holler|hollered|hollering|bellow|"
     "bellowed|bellowing|loud|loudly|raised voice|raised voices|raise my voice|raise his voice|"
     "raise her voice|raise their voice|raised my voice|raised his voice|raised her voice|"
     "raised their voice|raising my voice|raising his voice|raising her voice|raising their voice|"
     "scream|screams|screamed|screaming|roared|top of my voice|top of his voice|top of her voice|"
     "top of their voice"},
    {kLabels, "fast",
     "fast|faster|quick|quickly|rapid|rapidly|rushed|rushing|hurried|hurriedly|hurrying|hasty|"
     "hastily|gabbled|gabbling|in a rush|in a hurry|rush|speedy|rattled off|rattling off|"
     "mile a minute|top speed|breakneck|nineteen to the dozen"},
    {kLabels, "slow", "slow|slowly|slower|drawl|drawled|drawling|drawn out|unhurried"},
    {kLabels, "hesitant",
     "hesitant|hesitantly|hesitate|hesitates|hesitated|hesitating|hesitation|halting|haltingly|"
     "faltered|faltering|unsure|uncertain|uncertainly|tentative|tentatively|stammered|stammering|"
     "pausing|stammer|stutter|stuttered|stuttering|stumbling|dithering|umming"},
    {kLabels, "angry",
     "angry|angrily|angrier|anger|mad|cross|crossly|furious|furiously|annoyed|irritated|irritable|"
     "irate|livid|frustrated|grumpy|snappy|snapped|heated"},
    {kNotHearable, "happy",
     "happy|happily|happier|cheerful|cheerfully|cheery|glad|joyful|delighted|pleased|excited|"
     "excitedly|thrilled|upbeat|chirpy|good mood"},
    {kNotHearable, "sad",
     "sad|sadly|sadder|sadness|unhappy|miserable|glum|gloomy|downcast|dejected|sorrowful|"
     "disappointed|low spirits"},
    {kLabels, "anxious",
     "anxious|anxiously|nervous|nervously|worried|afraid|scared|frightened|fearful|panicked|"
     "panicky|panicking|stressed|tense|uneasy|on edge"},
    {kLabels, "sad|angry|anxious", "upset|bad mood"},
    {kLabels, "anxious|sad|angry", "distressed|distraught|troubled"},
    {kLabels, "angry|anxious|shouting", "agitated|worked up|wound up"},
    {kLabels, "sad|angry|anxious|happy", "emotional|emotionally"},
    {kOrdinary, "",
     "calm|calmly|normal|normally|neutral|neutrally|ordinary|ordinarily|relaxed|evenly"},
    {kNotHearable, "sarcastic", "sarcastic|sarcastically|sarcasm|ironic|ironically|mocking"},
    {kNotHearable, "joking", "joking|jokingly|kidding|teasing"},
    {kNotHearable, "lying", "lying|lie|lied|dishonest|truthful|honest|sincere|insincere|bluffing"},
    {kNotHearable, "drunk", "drunk|tipsy|sober|intoxicated|stoned"},
    {kNotHearable, "ill", "ill|sick|unwell|poorly|depressed"},
    {kNotHearable, "tired", "tired|sleepy|exhausted|weary"},
    {kNotHearable, "bored", "bored"},
    {kNotHearable, "surprised", "surprised|shocked|astonished"},
    {kNotHearable, "disgusted", "disgusted"},
    {kNotHearable, "confused", "confused|puzzled"},
    {kNotHearable, "guilty", "guilty|ashamed|embarrassed"},
    {kNotHearable, "jealous", "jealous|envious"},
    {kNotHearable, "polite", "polite|politely"},
    {kNotHearable, "rude", "rude|rudely"},
});

}  // namespace

DeliveryMeaning MeaningOfDeliveryWord(std::string_view word) {
  static const absl::NoDestructor<absl::flat_hash_map<std::string_view, const Sense*>> senses([] {
    absl::flat_hash_map<std::string_view, const Sense*> all;
    for (const Sense& sense : kSenses) {
      for (const std::string_view form : absl::StrSplit(sense.words, '|')) all[form] = &sense;
    }
    return all;
  }());
  const auto found = senses->find(word);
  if (found == senses->end()) return {};
  return {found->second->kind, absl::StrSplit(found->second->labels, '|', absl::SkipEmpty())};
}

}  // namespace earwitness
