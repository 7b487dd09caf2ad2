#include "server/sounds/sound_names.h"

#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "server/sounds/sound_table.h"

namespace earwitness {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

// Each as "words=name".
std::vector<std::string> Mentions(std::string_view text, const std::vector<std::string>& own = {}) {
  std::vector<std::string> found;
  for (const SoundMention& mention : FindSoundMentions(text, own)) {
    found.push_back(
        absl::StrCat(text.substr(mention.begin, mention.end - mention.begin), "=", mention.name));
  }
  return found;
}

TEST(SoundTable, EveryNameBelongsToOneKindAndEveryParentExists) {
  for (const SoundKind& kind : SoundKinds()) {
    const std::string names = absl::StrCat(kind.label, "|", kind.classes, "|", kind.names);
    for (const std::string_view name : absl::StrSplit(names, '|', absl::SkipEmpty())) {
      EXPECT_EQ(SoundFamily(name), kind.label) << name;
    }
    const SoundKind* parent = ParentOf(kind);
    EXPECT_EQ(parent == nullptr ? "" : parent->label, kind.parent);
  }
}

TEST(SoundMatches, EverydayWordsInAnyFormFindAClass) {
  for (const auto& [label, asked] :
       std::vector<std::pair<std::string, std::string>>{{"Bark", "dog"},
                                                        {"Dog", "barking"},
                                                        {"Bow-wow", "the dogs"},
                                                        {"Bark", "a dog barking"},
                                                        {"Snoring", "snored"},
                                                        {"Snoring", "snore"},
                                                        {"Sneeze", "sneezing"},
                                                        {"Rain", "raining"},
                                                        {"Vacuum cleaner", "hoovering"},
                                                        {"Chirp, tweet", "birds"},
                                                        {"Drip", "dripping"},
                                                        {"Crying, sobbing", "cried"},
                                                        {"Baby cry, infant cry", "babies"},
                                                        {"Typing", "typed"},
                                                        {"Shatter", "something smashing"},
                                                        {"Laughter", "laughed"},
                                                        {"Fire", "crackling"}}) {
    EXPECT_TRUE(SoundMatches(label, asked)) << label << " / " << asked;
  }
}

TEST(SoundMatches, AParentFindsItsChildrenAndNotTheReverse) {
  EXPECT_TRUE(SoundMatches("Meow", "animal"));
  EXPECT_TRUE(SoundMatches("Baby cry, infant cry", "crying"));
  EXPECT_FALSE(SoundMatches("Animal", "cat"));
  EXPECT_FALSE(SoundMatches("Meow", "dog"));
}

TEST(SoundMatches, ASharedWordDoesNotJoinTwoThings) {
  EXPECT_FALSE(SoundMatches("Fire alarm", "fire"));
  EXPECT_FALSE(SoundMatches("Fire engine, fire truck (siren)", "fire"));
  EXPECT_FALSE(SoundMatches("Alarm clock", "clock"));
  EXPECT_FALSE(SoundMatches("Baby laughter", "baby crying"));
  EXPECT_FALSE(SoundMatches("Dog", ""));
}

TEST(SoundMatches, TaughtNamesAreFoundByTheirWordsAndTheirKind) {
  EXPECT_TRUE(SoundMatches("Washing machine", "washer"));
  EXPECT_TRUE(SoundMatches("Pottery kiln", "the kiln"));
  EXPECT_TRUE(SoundMatches("Back doorbell", "bell"));
  EXPECT_TRUE(SoundMatches("Чайник", "Чайник"));
  EXPECT_FALSE(SoundMatches("Back doorbell", "front doorbell"));
  EXPECT_FALSE(SoundMatches("Pottery kiln", "dog"));
}

TEST(SoundFamily, JoinsTheClassesOfOneThing) {
  EXPECT_EQ(SoundFamily("Bark"), "Dog");
  EXPECT_EQ(SoundFamily("dog"), "Dog");
  EXPECT_NE(SoundFamily("Thunder"), SoundFamily("Rain"));
  EXPECT_EQ(SoundFamily("Pottery Kiln"), SoundFamily("pottery kiln"));
}

TEST(SoundLabels, VoiceEventsAndVagueClassesAreToldApart) {
  for (const char* label : {"Giggle", "Crying, sobbing", "Cough", "Sigh"}) {
    EXPECT_TRUE(IsVoiceEvent(label)) << label;
  }
  EXPECT_FALSE(IsVoiceEvent("Bark"));
  EXPECT_FALSE(IsVoiceEvent("Pottery kiln"));
  EXPECT_TRUE(IsVagueSound("Animal"));
  EXPECT_FALSE(IsVagueSound("Dog"));
}

TEST(SpeakableSound, FitsASentence) {
  EXPECT_EQ(SpeakableSound("Vehicle horn, car horn, honking"), "a car horn");
  EXPECT_EQ(SpeakableSound("Kettle"), "the kettle");
  EXPECT_EQ(SpeakableSound("The kiln"), "the kiln");
}

TEST(FindSoundMentions, JoinsTheWordsForOneSound) {
  EXPECT_THAT(Mentions("Was the dog barking?"), ElementsAre("dog barking=Dog"));
  EXPECT_THAT(Mentions("The baby’s crying"), ElementsAre("baby’s crying=Baby cry, infant cry"));
  EXPECT_THAT(Mentions("a knock at the door"), ElementsAre("knock at the door=Knock"));
  EXPECT_THAT(Mentions("the fire alarm"), ElementsAre("fire alarm=Smoke detector, smoke alarm"));
}

TEST(FindSoundMentions, KeepsTwoSoundsApart) {
  EXPECT_THAT(Mentions("more owls or frogs"), ElementsAre("owls=Owl", "frogs=Frog"));
  EXPECT_THAT(Mentions("a bell or doorbell"), ElementsAre("bell=Bell", "doorbell=Doorbell"));
}

TEST(FindSoundMentions, FindsASpacesOwnLabels) {
  EXPECT_THAT(Mentions("while the pottery kiln ran", {"Pottery kiln"}),
              ElementsAre("pottery kiln=Pottery kiln"));
}

TEST(FindSoundMentions, OrdinaryWordsAreNoSounds) {
  EXPECT_THAT(Mentions("Did we plan to run, or care for the turkey during the break?"), IsEmpty());
  EXPECT_THAT(Mentions(""), IsEmpty());
}

}  // namespace
}  // namespace earwitness
