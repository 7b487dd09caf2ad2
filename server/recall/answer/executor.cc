#include "server/recall/answer/executor.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "models/models.h"
#include "proto/support/status_macros.h"
#include "server/delivery/delivery.h"
#include "server/recall/answer/reducer.h"
#include "server/recall/answer/silence.h"
#include "server/recall/plan_rules.h"
#include "server/recall/read/projector.h"
#include "server/recall/read/values.h"
#include "server/recall/select/selector.h"

namespace earwitness {
namespace {

using v1::Abstention;
using v1::Projection;

// How many of the most doubtful matches are tried the other way.
constexpr size_t kMaxBorderline = 4;

// A plan with no sides, with what it selected.
struct Branch {
  v1::Plan plan;
  Selected selected;
  std::optional<Projector> projector;
};

class Executor {
 public:
  Executor(const Scope& scope, const Models& models, const v1::Plan& plan, ValueReader& reader)
      : scope_(scope),
        plan_(plan),
        exchanges_(scope,
                   scope.index().Vectors(stored::KIND_WORDS, models.text_encoder().model_id())),
        topics_(scope, models, exchanges_),
        selector_(scope, exchanges_, topics_),
        reader_(reader) {}

  absl::StatusOr<Outcome> Run(KeptSelections& kept) && {
    selected_ = kept.Take(scope_);
    absl::StatusOr<Outcome> outcome = Conclude();
    if (!reader_.waiting()) return outcome;
    for (Branch& branch : branches_) kept.Keep(scope_, std::move(branch.selected));
    return outcome;
  }

 private:
  absl::StatusOr<Outcome> Conclude() {
    if (plan_.sides().empty()) RETURN_IF_ERROR(AddBranch(plan_));
    for (int side = 0; side < plan_.sides_size(); ++side) RETURN_IF_ERROR(AddBranch(Side(side)));
    ASSIGN_OR_RETURN(Outcome outcome, Answer(nullptr));
    outcome.incomplete |= reader_.exhausted();
    for (const Branch& branch : branches_) {
      outcome.incomplete |= branch.selected.incomplete;
      if (outcome.refusal) continue;
      outcome.confidence *= branch.selected.confidence;
      absl::c_copy(branch.selected.anchors, std::back_inserter(outcome.evidence));
    }
    if (outcome.refusal) return outcome;
    float faint_doubt = 1;
    for (const Occasion* match : BorderlineMatches()) {
      ASSIGN_OR_RETURN(const Outcome other, Answer(match));
      if (!std::ranges::equal(outcome.values, other.values, [](const auto& a, const auto& b) {
            return a.text == b.text || (a.row != kNoRow && SameValue(a, b));
          })) {
        if (!IsFaint(match)) {
          outcome.confidence *= Chance(std::abs(match->strength));
        } else if (plan_.reduce() == v1::REDUCTION_COUNT || plan_.reduce() == v1::REDUCTION_ALL) {
          outcome.incomplete = true;
        } else {
          faint_doubt = std::min(faint_doubt, Chance(-match->strength));
        }
      }
    }
    outcome.confidence *= faint_doubt;
    return outcome;
  }

  // The plan of one side, reduced to what the comparison needs of it.
  v1::Plan Side(int side) const {
    v1::Plan plan = SidePlan(plan_, side);
    if (plan_.reduce() == v1::REDUCTION_MORE_FREQUENT ||
        plan_.reduce() == v1::REDUCTION_LESS_FREQUENT) {
      if (plan.reduce() != v1::REDUCTION_COUNT_DISTINCT) plan.set_reduce(v1::REDUCTION_COUNT);
    } else if (plan_.reduce() == v1::REDUCTION_EARLIER || plan_.reduce() == v1::REDUCTION_LATER) {
      if (plan.project().field() == Projection::FIELD_DATE) return plan;
      plan.mutable_project()->set_field(Projection::FIELD_TIME);
      if (plan.reduce() <= v1::REDUCTION_ONE) {
        plan.set_reduce(plan_.reduce() == v1::REDUCTION_EARLIER ? v1::REDUCTION_FIRST
                                                                : v1::REDUCTION_LATEST);
      }
    }
    return plan;
  }

  absl::Status AddBranch(v1::Plan plan) {
    Branch& branch = branches_.emplace_back();
    branch.plan = std::move(plan);
    const bool counting =
        branch.plan.reduce() == v1::REDUCTION_COUNT || branch.plan.reduce() == v1::REDUCTION_ANY;
    if (branches_.size() <= selected_.size()) {
      branch.selected = std::move(selected_[branches_.size() - 1]);
    } else {
      ASSIGN_OR_RETURN(branch.selected,
                       selector_.Select(branch.plan.select(), branch.plan.project(), counting));
    }
    branch.projector.emplace(scope_, exchanges_, reader_, branch.plan, branch.selected.occasions);
    return absl::OkStatus();
  }

  // Whether the doubt is over a sound or a delivery, and not over a topic.
  bool IsFaint(const Occasion* match) const {
    return std::ranges::any_of(branches_, [&](const Branch& branch) {
      const std::vector<Occasion>& all = branch.selected.occasions;
      return branch.selected.maybe && std::less_equal()(all.data(), match) &&
             std::less()(match, all.data() + all.size());
    });
  }

  // The matches nearest to the threshold, on either side of it.
  std::vector<const Occasion*> BorderlineMatches() const {
    std::vector<const Occasion*> borderline;
    for (const Branch& branch : branches_) {
      if (branch.plan.select().topic().empty() && !branch.selected.maybe) continue;
      for (const Occasion& occasion : branch.selected.occasions) {
        if (Chance(-std::abs(occasion.strength)) >= kBorderline) borderline.push_back(&occasion);
      }
    }
    std::ranges::stable_sort(borderline, {},
                             [](const Occasion* one) { return std::abs(one->strength); });
    if (borderline.size() > kMaxBorderline) borderline.resize(kMaxBorderline);
    return borderline;
  }

  // The answer if the occasion `flipped`, which may be null, were judged the other way.
  absl::StatusOr<Outcome> Answer(const Occasion* flipped) {
    ASSIGN_OR_RETURN(Outcome first, Answer(branches_[0], flipped));
    if (branches_.size() == 1) return first;
    ASSIGN_OR_RETURN(Outcome second, Answer(branches_[1], flipped));
    return Compare(std::move(first), std::move(second));
  }

  absl::StatusOr<Outcome> Answer(Branch& branch, const Occasion* flipped) const {
    const Selected& selected = branch.selected;
    if (selected.refusal) return Outcome{.refusal = selected.refusal, .evidence = selected.nearest};
    std::vector<const Occasion*> occasions;
    for (const Occasion& occasion : selected.occasions) {
      if ((occasion.strength >= 0) != (&occasion == flipped)) occasions.push_back(&occasion);
    }
    if (occasions.empty()) return ExplainSilence(scope_, branch.plan, selected);
    ASSIGN_OR_RETURN(Outcome outcome,
                     Reduce(scope_, branch.plan, std::move(occasions), *branch.projector));
    const v1::Reduction reduce = branch.plan.reduce();
    outcome.incomplete |= selected.lost &&
                          (reduce == v1::REDUCTION_ALL || reduce >= v1::REDUCTION_SEQUENCE) &&
                          reduce != v1::REDUCTION_ANY;
    return outcome;
  }

  bool ByFrequency() const {
    return plan_.reduce() == v1::REDUCTION_MORE_FREQUENT ||
           plan_.reduce() == v1::REDUCTION_LESS_FREQUENT;
  }

  Outcome Compare(Outcome first, Outcome second) const {
    // A side that is known and never occurs still loses a count.
    for (size_t side = 0; side < 2 && ByFrequency(); ++side) {
      Outcome& none = side == 0 ? first : second;
      const Outcome& other = side == 0 ? second : first;
      if (none.refusal && !other.refusal && !branches_[side].selected.refusal &&
          (none.refusal->reason == Abstention::REASON_FALSE_PREMISE ||
           (none.refusal->reason == Abstention::REASON_NO_EVIDENCE &&
            branches_[side].plan.select().topic().empty()))) {
        none = {.values = {{.text = "0"}}};
      }
    }
    if (first.refusal) return first;
    if (second.refusal) return second;
    Outcome outcome{.evidence = first.evidence,
                    .confidence = first.confidence * second.confidence,
                    .incomplete = first.incomplete || second.incomplete};
    absl::c_copy(second.evidence, std::back_inserter(outcome.evidence));
    const Finding& a = first.values.back();
    const Finding& b = second.values.back();
    Finding answer{.evidence = outcome.evidence};
    if (plan_.reduce() == v1::REDUCTION_SAME || plan_.reduce() == v1::REDUCTION_DIFFERENT) {
      if (a.keys.empty() && b.keys.empty()) outcome.refusal = {Abstention::REASON_SPEAKER_UNKNOWN};
      // Both sides found one and the same turn, so one of them was not found.
      if (a.row == b.row && a.row != kNoRow && a.text == b.text && BothTopical()) {
        outcome.refusal = {Abstention::REASON_NO_EVIDENCE};
      }
      const bool same = std::ranges::equal(first.values, second.values, SameValue);
      answer.text = same == (plan_.reduce() == v1::REDUCTION_SAME) ? "yes" : "no";
    } else if (const auto order = Order(a, b); order == 0) {
      outcome.refusal = {Abstention::REASON_CONFLICTING_EVIDENCE};
    } else {
      const bool least =
          plan_.reduce() == v1::REDUCTION_EARLIER || plan_.reduce() == v1::REDUCTION_LESS_FREQUENT;
      answer.text = Label((order < 0) == least ? 0 : 1);
    }
    if (!outcome.refusal) outcome.values = {std::move(answer)};
    return outcome;
  }

  bool BothTopical() const {
    return !plan_.sides(0).plan().select().topic().empty() &&
           !plan_.sides(1).plan().select().topic().empty();
  }

  std::strong_ordering Order(const Finding& a, const Finding& b) const {
    if (ByFrequency()) return std::pair(a.text.size(), a.text) <=> std::pair(b.text.size(), b.text);
    if (plan_.project().field() == Projection::FIELD_DATE || a.row == kNoRow || b.row == kNoRow) {
      return a.normalized <=> b.normalized;
    }
    return absl::ToUnixMicros(scope_.capture_time(a.row)) <=>
           absl::ToUnixMicros(scope_.capture_time(b.row));
  }

  // A side that is one speaker or one delivery is answered as those are elsewhere.
  std::string Label(int side) const {
    const std::string& label = plan_.sides(side).label();
    if (const std::string_view name = scope_.NameOf(scope_.Resolve(label)); !name.empty()) {
      return std::string(name);
    }
    const DeliveryMeaning meaning = MeaningOfDeliveryWord(absl::AsciiStrToLower(label));
    const bool by_delivery = !plan_.sides(side).plan().select().delivery().empty();
    return by_delivery && meaning.labels.size() == 1 ? std::string(meaning.labels[0]) : label;
  }

  const Scope& scope_;
  const v1::Plan& plan_;
  Exchanges exchanges_;
  TopicMatcher topics_;
  Selector selector_;
  ValueReader& reader_;
  // By an earlier run, for each branch.
  std::vector<Selected> selected_;
  std::deque<Branch> branches_;
};

}  // namespace

absl::StatusOr<Outcome> Execute(const Scope& scope, const Models& models, const v1::Plan& plan,
                                ValueReader& reader, KeptSelections& kept) {
  return Executor(scope, models, plan, reader).Run(kept);
}

}  // namespace earwitness
