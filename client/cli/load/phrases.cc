#include "client/cli/load/phrases.h"

#include <array>
#include <string_view>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

namespace earwitness::load {
namespace {

constexpr std::string_view kThings =
    "abacus accordion anchor anvil apron aquarium armchair atlas axe badge bagpipe banjo "
    "barometer barrel basket bathrobe beanbag bellows binoculars birdbath blender bookcase "
    "boomerang bracelet briefcase broom bucket bugle cabinet calculator candlestick canteen "
    "cardigan carpet cauldron chandelier chisel clarinet clipboard colander compass cradle "
    "crate crossbow crowbar cushion dartboard decanter doormat drum dumbbell easel envelope "
    "fiddle flask flute footstool funnel gazebo globe goblet gramophone grater hairbrush hamper "
    "handcart harmonica harp hatchet headboard helmet hosepipe hourglass inkwell jigsaw jukebox "
    "kaleidoscope kayak kimono ladle lampshade lawnmower locket magnet mallet mandolin "
    "mannequin mattress medal megaphone metronome microscope mirror mitten mop napkin necklace "
    "oar oboe ottoman paddle padlock paintbrush parasol pendulum pitchfork pliers poncho "
    "projector pulley puppet quilt racket rake rucksack sandal satchel saucepan saxophone "
    "scarecrow scooter screwdriver shawl shovel sieve skateboard sledge snorkel spanner spatula "
    "stapler stool sundial surfboard tambourine tankard tapestry teapot thermos thimble "
    "toboggan toolbox trampoline tricycle tripod trowel tuba typewriter ukulele vase waistcoat "
    "weathervane wheelbarrow whisk windmill wreath xylophone ";
constexpr std::string_view kKinds =
    "old new red blue green yellow black white small large wooden copper striped broken "
    "borrowed antique folding heavy painted dusty plastic silver purple second ";
constexpr std::string_view kPlaces =
    "cellar loft porch pantry hallway study nursery workshop caravan conservatory barn studio "
    "stairwell barnyard den balcony ";
constexpr auto kDays = std::to_array<std::string_view>(
    {"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"});
// The voices of the bundled clips.
constexpr auto kPeople =
    std::to_array<std::string_view>({"Ada", "Bea", "Cleo", "Dov", "Emil", "Finn"});

constexpr auto kStatements = std::to_array<std::string_view>(
    {"I put the $thing in the $place.", "The $thing is in the $place now.",
     "I paid $number dollars for the $thing.", "The $thing will be delivered on $day.",
     "$person wants to borrow the $thing on $day.", "We should move the $thing out of the $place.",
     "Has anybody seen the $thing since $day?", "$person repaired the $thing in the $place.",
     "The shop has $number of the $thing left in stock.", "I think the $thing belongs to $person.",
     "Please bring the $thing back before $day.",
     "The $thing has been in the $place for $number years."});
constexpr auto kAsides = std::to_array<std::string_view>(
    {"I will check again on $day.", "$person told me so.", "It took about $number minutes.",
     "Do not let me forget.", "That was a surprise.", "We can talk about it on $day.",
     "Ask $person if you are not sure.", "I wrote it down in the $place."});
constexpr auto kQuestions = std::to_array<std::string_view>(
    {"Where is the $thing?", "How much did $person pay for the $thing?",
     "When will the $thing be delivered?", "Who talked about the $thing?",
     "Who repaired the $thing?", "How did $person sound when talking about the $thing?",
     "What sound was in the background when we talked about the $thing?",
     "How many times did $person mention the $thing?", "Where was the $thing before it moved?",
     "What did $person say about the $thing last month?", "How many times did $person whisper?",
     "Who shouted most recently?"});
constexpr auto kSearches =
    std::to_array<std::string_view>({"$thing", "the $thing in the $place",
                                     "what $person said about the $thing", "price of the $thing"});

using Words = std::vector<std::string_view>;

Words Split(std::string_view words) { return absl::StrSplit(words, ' ', absl::SkipEmpty()); }

std::string Fill(std::string_view pattern, Random& random) {
  static const absl::NoDestructor<Words> things(Split(kThings));
  static const absl::NoDestructor<Words> kinds(Split(kKinds));
  static const absl::NoDestructor<Words> places(Split(kPlaces));
  const std::string_view kind = Pick(*kinds, random);
  const std::string thing = absl::StrCat(kind, " ", Pick(*things, random));
  const std::string number = absl::StrCat(2 + random() % 98);
  return absl::StrReplaceAll(pattern, {{"$thing", thing},
                                       {"$number", number},
                                       {"$place", Pick(*places, random)},
                                       {"$day", Pick(kDays, random)},
                                       {"$person", Pick(kPeople, random)}});
}

}  // namespace

std::string Statement(Random& random) { return Fill(Pick(kStatements, random), random); }
std::string Aside(Random& random) { return Fill(Pick(kAsides, random), random); }
std::string SearchWords(Random& random) { return Fill(Pick(kSearches, random), random); }
std::string Question(Random& random) { return Fill(Pick(kQuestions, random), random); }

v1::Plan PlanWithNoText(Random& random) {
  v1::Plan plan;
  switch (random() % 4) {
    case 0:
      plan.mutable_select()->add_speakers(Pick(kPeople, random));
      plan.mutable_project()->set_field(v1::Projection::FIELD_TIME);
      plan.set_reduce(v1::REDUCTION_LATEST);
      break;
    case 1:
      plan.mutable_select()->add_delivery("whispering");
      plan.mutable_project()->set_field(v1::Projection::FIELD_SPEAKER);
      plan.set_reduce(v1::REDUCTION_FIRST);
      break;
    case 2:
      plan.mutable_select()->add_sounds("any");
      plan.mutable_project()->set_per(v1::Projection::UNIT_DAY);
      plan.set_reduce(v1::REDUCTION_COUNT);
      break;
    default:
      plan.mutable_select()->add_speakers(Pick(kPeople, random));
      plan.mutable_project()->set_per(v1::Projection::UNIT_SESSION);
      plan.set_reduce(v1::REDUCTION_COUNT);
  }
  return plan;
}

}  // namespace earwitness::load
