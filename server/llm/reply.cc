#include "server/llm/reply.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "server/english/words.h"
#include "server/llm/sources.h"
#include "server/recall/read/values.h"

namespace earwitness {
namespace {

using Json = nlohmann::json;

// A chat reply gives no chance of being right, so every answer that passes the checks gets this.
constexpr float kLlmConfidence = 0.9F;
constexpr size_t kMostSources = 64;
constexpr std::string_view kReplacedKind = "replaced";

struct ValueKind {
  std::string_view name;
  v1::Reduction reduction = v1::REDUCTION_UNSPECIFIED;
  // Set if the value is a judgement of its first source's turn, rather than its words.
  std::optional<Operand::Kind> judgement;
};

constexpr std::array kValueKinds = {
    ValueKind{"words"},
    ValueKind{kReplacedKind},
    ValueKind{.name = "yes", .judgement = Operand::Kind::kYes},
    ValueKind{.name = "no", .judgement = Operand::Kind::kNo},
    ValueKind{.name = "cancelled", .judgement = Operand::Kind::kCancelled},
    ValueKind{.name = "nothing", .judgement = Operand::Kind::kNothing},
    ValueKind{.name = "quote", .judgement = Operand::Kind::kQuote},
    ValueKind{"sum", v1::REDUCTION_SUM},
    ValueKind{"minus", v1::REDUCTION_DIFFERENCE},
    ValueKind{"times", v1::REDUCTION_PRODUCT},
    ValueKind{"divide", v1::REDUCTION_QUOTIENT},
    ValueKind{"mean", v1::REDUCTION_MEAN},
    ValueKind{"percent", v1::REDUCTION_PERCENT},
    ValueKind{"count", v1::REDUCTION_COUNT},
    ValueKind{"between", v1::REDUCTION_TIME_BETWEEN},
    ValueKind{"least", v1::REDUCTION_LEAST},
    ValueKind{"most", v1::REDUCTION_GREATEST},
    ValueKind{"earliest", v1::REDUCTION_EARLIER},
    ValueKind{"latest", v1::REDUCTION_LATER},
};

// Strict structured output wants every property required, and no others.
Json ObjectOf(const Json& properties) {
  Json required = Json::array();
  for (const auto& property : properties.items()) required.push_back(property.key());
  return {{"type", "object"},
          {"properties", properties},
          {"required", required},
          {"additionalProperties", false}};
}

Json ArrayOf(const Json& items) { return {{"type", "array"}, {"items", items}}; }

// A server that does not enforce the schema may leave a model's thoughts or a code fence around it.
std::string_view BareObject(std::string_view content) {
  if (const size_t end = content.rfind("</think>"); end != content.npos) content.remove_prefix(end);
  content.remove_prefix(std::min(content.find('{'), content.size()));
  return content.substr(0, content.rfind('}') + 1);
}

bool AsksOpenly(std::string_view question) {
  const std::vector<Word> words = SplitWords(question);
  const std::string_view first = At(words, 0);
  return IsOneOf(first.substr(0, first.find('\'')), "what where when who whose which why how");
}

// Its methods return false for a failed check, and throw for JSON of another shape.
class AnswerReading {
 public:
  explicit AnswerReading(const Passage& passage) : passage_(passage) {}

  bool Read(const Json& answer) {
    for (const Json& value : answer.at("values").get_ref<const Json::array_t&>()) {
      if (!ReadValue(value)) return false;
    }
    return HoldsTogether();
  }

  ShortForm TakeForm() { return std::move(form_); }

 private:
  bool ReadValue(const Json& value) {
    const auto* kind = std::ranges::find(
        kValueKinds, std::string_view(value.at("kind").get_ref<const std::string&>()),
        &ValueKind::name);
    if (kind == kValueKinds.end()) return false;
    AnswerPart part{.reduction = kind->reduction};
    for (const Json& source : value.at("sources").get_ref<const Json::array_t&>()) {
      if (!ReadSource(source, part.operands)) return false;
    }
    if (part.operands.empty()) return false;
    if (kind->name == kReplacedKind) {
      if (form_.parts.empty()) return false;
      form_.parts.back().replaced = part.operands[0];
    } else if (kind->judgement) {
      return Judge(*kind->judgement, part.operands);
    } else {
      if (part.reduction == v1::REDUCTION_UNSPECIFIED && !RunsOn(part.operands)) return false;
      form_.parts.push_back(std::move(part));
    }
    return true;
  }

  bool ReadSource(const Json& source, std::vector<Operand>& operands) {
    const auto& words = source.at("words").get_ref<const std::string&>();
    const Json& number = source.at("turn");
    // The present moment is in no turn, so any number will do for it.
    const bool now = words == "@now";
    if (++sources_ > kMostSources || !(now || number.is_number_unsigned())) return false;
    const std::optional<Operand> operand =
        TraceSource(passage_, now ? 0 : number.get<uint64_t>() - 1, words, operands);
    if (!operand) return false;
    operands.push_back(*operand);
    form_.needed.resize(passage_.turns.size());
    if (!now) form_.needed[operand->turn] = 1;
    return true;
  }

  // A verdict rests on words or a label that the LLM could point to.
  bool Judge(Operand::Kind judgement, const std::vector<Operand>& sources) {
    for (const Operand& source : sources) {
      const bool quote = judgement == Operand::Kind::kQuote;
      if (source.kind == Operand::Kind::kNow || (!quote && source.kind != Operand::Kind::kWords &&
                                                 source.kind != Operand::Kind::kLabel)) {
        return false;
      }
      form_.parts.push_back({.operands = {{judgement, source.turn}}});
      if (!quote) break;
    }
    return true;
  }

  // Pieces are joined only as a pause would have split them: one speaker's, in order, and in turns
  // that are close. Otherwise any sentence could be put together from stored words.
  bool RunsOn(const std::vector<Operand>& pieces) const {
    return std::ranges::adjacent_find(pieces, [&](const Operand& a, const Operand& b) {
             const Excerpt& first = passage_.turns[a.turn];
             const Excerpt& second = passage_.turns[b.turn];
             return a.kind != Operand::Kind::kWords || b.kind != Operand::Kind::kWords ||
                    a.turn >= b.turn || first.speaker != second.speaker ||
                    second.time - first.time > absl::Minutes(2);
           }) == pieces.end();
  }

  // Neither `yes` nor a turn's speaker answers `where is it?` alone, though any turn has them.
  bool HoldsTogether() const {
    const ValueType type = GuessValueType(passage_.question);
    const bool wants_no_person = type == v1::Projection::VALUE_TYPE_PLACE || IsQuantified(type);
    return form_.parts.empty() || std::ranges::any_of(form_.parts, [&](const AnswerPart& part) {
             const Operand::Kind kind = part.operands[0].kind;
             if (kind == Operand::Kind::kYes || kind == Operand::Kind::kNo) {
               return !AsksOpenly(passage_.question);
             }
             return kind != Operand::Kind::kSpeaker ||
                    part.reduction != v1::REDUCTION_UNSPECIFIED || !wants_no_person;
           });
  }

  const Passage& passage_;
  ShortForm form_{.roughly = kLlmConfidence};
  size_t sources_ = 0;
};

}  // namespace

Json LlmAnswerSchema() {
  Json kinds = Json::array();
  for (const ValueKind& kind : kValueKinds) kinds.push_back(kind.name);
  const Json text = {{"type", "string"}};
  // Properties are sent, and so written by the model, in alphabetical order. The sentence comes
  // first so that the model has answered before it must cite.
  const Json source = ObjectOf({{"turn", {{"type", "integer"}}}, {"words", text}});
  const Json value =
      ObjectOf({{"kind", {{"type", "string"}, {"enum", kinds}}}, {"sources", ArrayOf(source)}});
  return ObjectOf({{"sentence", text}, {"values", ArrayOf(value)}});
}

OrLlmFailure<ShortForm> ReadCompletion(std::string_view body, const Passage& passage) {
  try {
    const Json completion = Json::parse(body);
    const Json& choice = completion.at("choices").at(0);
    const auto says = [](const Json& object, const char* key) {
      const auto found = object.find(key);
      return found != object.end() && found->is_string() ? found->get<std::string>() : "";
    };
    const std::string finish = says(choice, "finish_reason");
    if (finish == "content_filter" || !says(choice.at("message"), "refusal").empty()) {
      return LlmFailure{LlmOutcome::kRefused};
    }
    if (finish == "length") {
      return LlmFailure{LlmOutcome::kCut, "its reply reached its limit on tokens or context"};
    }
    AnswerReading reading(passage);
    if (!reading.Read(Json::parse(BareObject(says(choice.at("message"), "content"))))) {
      return LlmFailure{LlmOutcome::kFailedCheck};
    }
    return reading.TakeForm();
  } catch (const Json::exception&) {
    return LlmFailure{LlmOutcome::kMalformed, "its reply was not the JSON that was asked for"};
  }
}

}  // namespace earwitness
