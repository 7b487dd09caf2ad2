#include "server/recall/planner/planner.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "proto/support/status_macros.h"
#include "server/english/words.h"
#include "server/recall/planner/reading.h"
#include "server/recall/planner/selection.h"

namespace earwitness::planner {
namespace {

using v1::Projection;

// A plan that is less sure than this would only abstain, so the reader is asked instead.
constexpr float kMinConfidence = 0.5F;
// Whoever calls `Ask` means to ask, so a text is turned away only when it is plainly no question.
constexpr float kMinNoQuestionChance = 0.9F;

struct Reduction {
  std::string_view name;
  v1::Reduction reduce;
  int skip = 0;
  bool changes_only = false;
};

constexpr auto kReductions = std::to_array<Reduction>({
    {"one", v1::REDUCTION_ONE},
    {"all", v1::REDUCTION_ALL},
    {"first", v1::REDUCTION_FIRST},
    {"second", v1::REDUCTION_FIRST, 1},
    {"third", v1::REDUCTION_FIRST, 2},
    {"latest", v1::REDUCTION_LATEST},
    {"penultimate", v1::REDUCTION_LATEST, 1},
    {"previous", v1::REDUCTION_PREVIOUS},
    {"as_of", v1::REDUCTION_AS_OF},
    {"sequence", v1::REDUCTION_SEQUENCE},
    {"changes", v1::REDUCTION_SEQUENCE, 0, true},
    {"count", v1::REDUCTION_COUNT},
    {"change_count", v1::REDUCTION_COUNT, 0, true},
    {"distinct", v1::REDUCTION_COUNT_DISTINCT},
    {"any", v1::REDUCTION_ANY},
    {"most", v1::REDUCTION_MOST_FREQUENT},
    {"same", v1::REDUCTION_SAME},
    {"different", v1::REDUCTION_DIFFERENT},
    {"more", v1::REDUCTION_MORE_FREQUENT},
    {"less", v1::REDUCTION_LESS_FREQUENT},
    {"earlier", v1::REDUCTION_EARLIER},
    {"later", v1::REDUCTION_LATER},
});

bool IsEmpty(const v1::Selection& selection) { return selection.ByteSizeLong() == 0; }

// The words that the network chose for the reader. It does best with a whole clause, so plain words
// between two of them stay too.
std::vector<TaggedWord> ReadWords(absl::Span<const TaggedWord> all) {
  std::vector<TaggedWord> words;
  std::vector<TaggedWord> gap;
  bool joined = false;
  for (const TaggedWord& word : all) {
    if (word.read && word.part <= Part::kSideB && !IsStop(word)) {
      if (joined) words.insert(words.end(), gap.begin(), gap.end());
      words.push_back(word);
      gap.clear();
      joined = true;
    } else {
      gap.push_back(word);
      joined &= !IsStop(word) && word.part == Part::kMain && word.slot <= Slot::kOwner;
    }
  }
  return words;
}

// Puts what the network read together into a plan.
class Assembler {
 public:
  Assembler(const Reading& reading, const QuestionContext& context)
      : reading_(reading), context_(context) {}

  // Returns false if the parts make no whole, as with a comparison that lacks a side.
  bool Assemble(v1::Plan& plan) const {
    *plan.mutable_select() = Select(Part::kMain);
    *plan.mutable_project() = Project(plan.select().topic());
    const Reduction& reduction =
        *std::ranges::find(kReductions, reading_.reduction, &Reduction::name);
    plan.set_reduce(reduction.reduce);
    plan.set_skip(reduction.skip);
    plan.set_changes_only(reduction.changes_only);
    if (reduction.reduce == v1::REDUCTION_AS_OF && !TakeMoment(context_.now, plan)) return false;
    AddAnchor(Part::kBefore, plan);
    AddAnchor(Part::kAfter, plan);
    // Whoever reports a thing need not have done it, and only the reader can tell.
    if (reading_.field == "doer" && plan.reduce() == v1::REDUCTION_ONE) return false;
    if (IsRead() && !IsAboutAsking()) plan.mutable_select()->set_claims_only(true);
    if (IsOneOf(reading_.reduction, "same different")) return AddLikeness(plan);
    if (IsOneOf(reading_.reduction, "more less earlier later")) return AddContest(plan);
    return std::ranges::none_of(reading_.words, [](const TaggedWord& word) {
      return word.slot != Slot::kNone && (word.part == Part::kSideA || word.part == Part::kSideB);
    });
  }

 private:
  v1::Selection Select(Part part) const { return SelectionOf(reading_, part, context_); }

  bool IsRead() const { return IsOneOf(reading_.field, "value doer date"); }

  bool Has(Part part, Slot slot) const {
    return std::ranges::any_of(reading_.words, [&](const TaggedWord& word) {
      return word.part == part && word.slot == slot;
    });
  }

  bool Says(Part part, std::string_view text) const {
    return std::ranges::any_of(reading_.words, [&](const TaggedWord& word) {
      return word.part == part && word.text == text && word.slot != Slot::kTopic;
    });
  }

  // The answer may then lie in a question, which is no claim.
  bool IsAboutAsking() const {
    return std::ranges::any_of(reading_.words, [](const TaggedWord& word) {
      return word.read && IsOneOf(word.text, "ask asked asking wonder wondering guess guessed");
    });
  }

  // How a question opens that asks for this kind of value.
  std::string_view Opening() const {
    // In the order of ValueType.
    constexpr std::array<std::string_view, 8> kOpenings = {"What is", "What is",     "Where is",
                                                           "Who is",  "What day is", "What time is",
                                                           "When is", "How much is"};
    if (reading_.field == "value") return kOpenings[reading_.value_type];
    return reading_.field == "date" ? "When is" : "Who has";
  }

  // A question that one turn about `topic` could answer: the words that the network chose, which
  // leave out the cues, the order and the chat.
  std::string Question(std::string_view topic) const {
    std::vector<TaggedWord> words = ReadWords(reading_.words);
    const auto asking = std::ranges::find_if(words, [](const TaggedWord& word) {
      return IsOneOf(word.text, "what which where whereabouts when who whose whom why how");
    });
    const bool asks = asking != words.end();
    if (!asks && !topic.empty() && (words.empty() || Opening() != "What is")) {
      return absl::StrCat(Opening(), " the ", topic, "?");
    }
    std::rotate(words.begin(), asking, words.end());
    std::string question = Join(words);
    if (!asks) {
      // The `shops I have tried` of `how many different shops I have tried` asks which.
      const bool which = reading_.reduction == "distinct" && !question.starts_with("the ");
      question = absl::StrCat(which ? "Which" : Opening(), " ", question);
    }
    const std::vector<Word> wanted = SplitWords(topic);
    const auto in_topic = [&](const TaggedWord& word) {
      return std::ranges::count(wanted, At(SplitWords(word.text), 0), &Word::text) > 0;
    };
    if (!topic.empty() && std::ranges::none_of(words, in_topic)) {
      absl::StrAppend(&question, ", the ", topic);
    }
    question[0] = absl::ascii_toupper(question[0]);
    return question + "?";
  }

  Projection Project(std::string_view topic) const {
    Projection project;
    Projection::Field field{};
    if (!Projection::Field_Parse("FIELD_" + absl::AsciiStrToUpper(reading_.field), &field)) {
      field = Projection::FIELD_SPEAKER;  // A doer is a speaker, with a question.
    }
    project.set_field(field);
    if (IsRead()) project.set_question(Question(topic));
    if (field == Projection::FIELD_VALUE) project.set_value_type(reading_.value_type);
    project.set_per(reading_.unit);
    return project;
  }

  void AddAnchor(Part part, v1::Plan& plan) const {
    if (std::ranges::find(reading_.words, part, &TaggedWord::part) == reading_.words.end()) return;
    const bool before = part == Part::kBefore;
    v1::Selection anchor = Select(part);
    if (IsEmpty(anchor)) {
      // `Before that` names no moment: it means the value before the last.
      if (before && IsOneOf(reading_.reduction, "one latest")) {
        plan.set_reduce(IsRead() ? v1::REDUCTION_PREVIOUS : v1::REDUCTION_LATEST);
        plan.set_skip(IsRead() ? 0 : 1);
      }
      return;
    }
    if (IsOneOf(reading_.reduction, "one previous penultimate")) {
      plan.set_reduce(before ? v1::REDUCTION_LATEST : v1::REDUCTION_FIRST);
      plan.set_skip(0);
    }
    v1::Selection& select = *plan.mutable_select();
    v1::Selection undated = anchor;
    undated.clear_said();
    if (IsEmpty(undated)) {
      // The time phrase has read `before` or `after` itself.
      *select.mutable_said() = anchor.said();
      return;
    }
    v1::Anchor& bound = before ? *select.mutable_before() : *select.mutable_after();
    *bound.mutable_select() = std::move(anchor);
    bound.set_first(Says(part, "first"));
  }

  // What sets a side apart from the other, in the asker's words.
  std::string Label(Part part, const v1::Selection& own, const v1::Selection& other) const {
    const auto differ = [](const auto& a, const auto& b) {
      return !a.empty() && !std::ranges::equal(a, b);
    };
    if (differ(own.delivery(), other.delivery())) return own.delivery(0);
    if (differ(own.sounds(), other.sounds())) return own.sounds(0);
    if (!other.topic().empty() && differ(own.topic(), other.topic())) return own.topic();
    if (differ(own.speakers(), other.speakers())) return own.speakers(0);
    if (differ(own.owner(), other.owner())) return own.owner();
    if (!own.topic().empty()) return own.topic();
    std::vector<TaggedWord> words = reading_.words;
    std::erase_if(words, [&](const TaggedWord& word) { return word.part != part; });
    return Join(words);
  }

  void AddSides(v1::Plan& plan) const {
    const v1::Selection a = Select(Part::kSideA);
    const v1::Selection b = Select(Part::kSideB);
    for (const Part part : {Part::kSideA, Part::kSideB}) {
      const bool first = part == Part::kSideA;
      v1::Side& side = *plan.add_sides();
      side.set_label(Label(part, first ? a : b, first ? b : a));
      v1::Plan& own = *side.mutable_plan();
      *own.mutable_select() = first ? a : b;
      if (IsRead() && !own.select().topic().empty()) {
        *own.mutable_project() = Project(own.select().topic());
      }
    }
  }

  // Which of two is more frequent, or came first.
  bool AddContest(v1::Plan& plan) const {
    AddSides(plan);
    // Between two topics, one more word is the verb of `which came up first`.
    const auto has_topic = [](const v1::Side& side) {
      return !side.plan().select().topic().empty();
    };
    if (std::ranges::all_of(plan.sides(), has_topic) &&
        SplitWords(plan.select().topic()).size() == 1) {
      plan.mutable_select()->clear_topic();
    }
    return std::ranges::none_of(plan.sides(),
                                [](const v1::Side& side) { return IsEmpty(side.plan().select()); });
  }

  // Whether two values are the same. With no sides, whether all of them are.
  bool AddLikeness(v1::Plan& plan) const {
    AddSides(plan);
    v1::Plan& a = *plan.mutable_sides(0)->mutable_plan();
    v1::Plan& b = *plan.mutable_sides(1)->mutable_plan();
    ShareOutTopics(*plan.mutable_select(), *a.mutable_select(), *b.mutable_select());
    const bool has_a = ChooseValue(Part::kSideA, a);
    const bool has_b = ChooseValue(Part::kSideB, b);
    if (!has_a && !has_b) {
      plan.clear_sides();
      return true;
    }
    // `The same as in May` compares May with now.
    if (!has_a) a.set_reduce(v1::REDUCTION_LATEST);
    if (!has_b)
      b.set_reduce(a.reduce() == v1::REDUCTION_LATEST ? v1::REDUCTION_FIRST : v1::REDUCTION_LATEST);
    for (v1::Side& side : *plan.mutable_sides()) side.clear_label();
    return reading_.field == "value" || (has_a && has_b) || !IsEmpty(plan.select());
  }

  // Where one side alone has a topic, the other's was read as common to both, or is left unsaid, as
  // in `the same way that I did`.
  void ShareOutTopics(v1::Selection& common, v1::Selection& a, v1::Selection& b) const {
    if (reading_.field == "value" || a.topic().empty() == b.topic().empty()) return;
    v1::Selection& bare = a.topic().empty() ? a : b;
    if (IsEmpty(bare) && !common.topic().empty()) {
      bare.mutable_topic()->swap(*common.mutable_topic());
    } else if (!bare.speakers().empty() && bare.delivery().empty() && bare.sounds().empty() &&
               common.topic().empty() && reading_.field != "speaker") {
      bare.set_topic(a.topic() + b.topic());
    }
  }

  // Sets which of a side's values counts. Returns whether the side says anything at all.
  bool ChooseValue(Part part, v1::Plan& side) const {
    if (reading_.field == "value" && TakeMoment(context_.now, side)) return true;
    if (Has(part, Slot::kFirst) || Says(part, "first") ||
        side.select().topic().starts_with("first ")) {
      side.set_reduce(v1::REDUCTION_FIRST);
    }
    // In `the start of the season`, the season is no other topic.
    if (reading_.field == "value" && (Says(part, "start") || Says(part, "beginning"))) {
      side.set_reduce(v1::REDUCTION_FIRST);
      side.mutable_select()->clear_topic();
      side.clear_project();
    }
    if (Has(part, Slot::kLast) || Says(part, "latest")) side.set_reduce(v1::REDUCTION_LATEST);
    if (Has(part, Slot::kPrevious)) {
      // Not the value before a change, since whether there was one is the question.
      side.set_reduce(v1::REDUCTION_LATEST);
      side.set_skip(1);
      side.clear_select();
      side.clear_project();
    }
    return side.reduce() != v1::REDUCTION_UNSPECIFIED || !IsEmpty(side.select());
  }

  const Reading& reading_;
  const QuestionContext& context_;
};

}  // namespace
}  // namespace earwitness::planner

namespace earwitness {

absl::StatusOr<Understanding> PlanQuestion(const QuestionTagger& tagger, std::string_view question,
                                           const QuestionContext& context) {
  using enum planner::Purpose;
  ASSIGN_OR_RETURN(const planner::Reading reading,
                   planner::ReadQuestion(tagger, question, context));
  Understanding understood;
  if (reading.words.empty()) return understood;
  if (!reading.cut_short) {
    if (reading.Chance({kFact, kOther}) >= planner::kMinNoQuestionChance) return understood;
    if (reading.Chance({kUnknowable}) >= planner::kLikely) {
      understood.outcome = Understanding::kNotKnowable;
      *understood.plan.mutable_select() = SelectionOf(reading, planner::Part::kMain, context);
      return understood;
    }
    if (reading.Chance({kRecord}) >= planner::kLikely &&
        reading.confidence >= planner::kMinConfidence &&
        planner::Assembler(reading, context).Assemble(understood.plan)) {
      understood.outcome = Understanding::kPlanned;
      understood.confidence = reading.confidence;
      return understood;
    }
  }
  understood = {.outcome = Understanding::kPlanned, .confidence = 1};
  understood.plan.mutable_project()->set_field(v1::Projection::FIELD_ANSWER);
  understood.plan.mutable_project()->set_question(question);
  return understood;
}

}  // namespace earwitness
