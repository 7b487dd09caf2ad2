// Runs random plans over random histories, and checks each answer against a model that looks at
// every turn and knows nothing of indexes, bounds or caches.
#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gtest/gtest.h"
#include "proto/support/proto_time.h"
#include "tests/server/recall/support/history.h"

namespace earwitness::testing {
namespace {

using v1::Projection;
using Strings = std::vector<std::string>;

const Strings kPeople = {"Ada", "Bea", "Dov"};
const Strings kDeliveries = {"whispering", "shouting", "fast"};
const Strings kSounds = {"Dog", "Rain", "Siren"};
const Strings kDevices = {"kitchen", "hall"};
const Strings kTopics = {"trombone lesson", "canoe race"};
const Strings kDays = {"Monday", "Wednesday", "Saturday"};
// The brute-force model knows the reductions up to this one.
constexpr int kLastModelled = v1::REDUCTION_DIFFERENT;
constexpr char kAbstains[] = "abstains";

struct Event {
  Turn turn;
  absl::Time time;
  std::string topic;
  std::string day;
};
using Events = std::vector<const Event*>;

class Dice {
 public:
  explicit Dice(uint32_t seed) : random_(seed) {}
  int Below(int limit) { return static_cast<int>(random_() % limit); }
  bool OneIn(int odds) { return Below(odds) == 0; }
  const std::string& Of(const Strings& all) { return all[Below(static_cast<int>(all.size()))]; }

 private:
  std::mt19937 random_;
};

// Turns are at least ten minutes apart, so each is an exchange of its own.
std::vector<Event> RandomEvents(Dice& dice, const History& history) {
  std::vector<Event> events;
  absl::CivilMinute at(2026, 3, 1, 0, 0);
  for (int count = 5 + dice.Below(40); count > 0; --count) {
    at += 10 + dice.Below(dice.OneIn(2) ? 60 : 1500);
    Event event{.turn = {.at = absl::FormatCivilTime(at), .device = dice.Of(kDevices)}};
    event.time = history.Time(event.turn.at);
    event.turn.session = absl::StrCat(at.day(), "/", at.hour() / 8);
    if (!dice.OneIn(5)) {
      event.turn.speaker = dice.OneIn(8) ? "assistant" : dice.Of(kPeople);
      event.turn.text = "Switch on the lamp.";
      event.turn.query = event.turn.speaker != "assistant" && dice.OneIn(12);
      if (dice.OneIn(3)) {
        event.topic = dice.Of(kTopics);
        event.day = dice.Of(kDays);
        event.turn.text = absl::StrCat("The ", event.topic, " is now on ", event.day, ".");
      }
      if (event.turn.speaker != "assistant" && dice.OneIn(2))
        event.turn.delivery = {dice.Of(kDeliveries)};
    }
    if (event.turn.text.empty() || dice.OneIn(2)) event.turn.sounds = {dice.Of(kSounds)};
    events.push_back(event);
  }
  return events;
}

v1::Selection RandomCue(Dice& dice) {
  v1::Selection select;
  if (const int kind = dice.Below(3); kind == 0) {
    select.add_speakers(dice.Of(kPeople));
  } else if (kind == 1) {
    select.add_delivery(dice.Of(kDeliveries));
  } else {
    select.add_sounds(dice.Of(kSounds));
  }
  return select;
}

v1::Plan RandomPlan(Dice& dice, const std::vector<Event>& events) {
  const auto moment = [&] {
    return ToProto(events[dice.Below(static_cast<int>(events.size()))].time);
  };
  v1::Plan plan;
  v1::Selection& select = *plan.mutable_select();
  plan.set_reduce(static_cast<v1::Reduction>(1 + dice.Below(kLastModelled)));
  const bool compares = plan.reduce() >= v1::REDUCTION_SAME;
  if (!compares && dice.OneIn(2)) select = RandomCue(dice);
  if (!compares && dice.OneIn(4)) select.MergeFrom(RandomCue(dice));
  if (dice.OneIn(6)) select.add_devices(dice.Of(kDevices));
  if (dice.OneIn(8)) select.add_weekdays(1 + dice.Below(7));
  if (dice.OneIn(8)) select.set_speech(static_cast<v1::Selection::Speech>(1 + dice.Below(2)));
  if (dice.OneIn(8)) *select.mutable_said()->mutable_start_time() = moment();
  if (!select.has_said() && dice.OneIn(8)) *select.mutable_said()->mutable_end_time() = moment();
  if (dice.OneIn(8)) {
    select.mutable_hours()->set_start_hour(dice.Below(24));
    select.mutable_hours()->set_end_hour(dice.Below(25));
  }
  Projection& project = *plan.mutable_project();
  project.set_field(static_cast<Projection::Field>(Projection::FIELD_SPEAKER + dice.Below(3)));
  if (dice.OneIn(6)) {
    select.set_topic(dice.Of(kTopics));
    if (!compares && dice.OneIn(3)) {
      project.set_field(Projection::FIELD_VALUE);
      project.set_question(absl::StrCat("What day is the ", select.topic(), "?"));
    }
  } else if (!compares && dice.OneIn(5)) {
    v1::Anchor& anchor = dice.OneIn(2) ? *select.mutable_before() : *select.mutable_after();
    anchor.mutable_select()->add_sessions(
        events[dice.Below(static_cast<int>(events.size()))].turn.session);
    anchor.set_first(dice.OneIn(2));
  }
  project.set_per(
      static_cast<Projection::Unit>(dice.Below(plan.reduce() == v1::REDUCTION_COUNT ? 5 : 3)));
  plan.set_changes_only(project.per() <= Projection::UNIT_EXCHANGE && dice.OneIn(3));
  if (plan.reduce() == v1::REDUCTION_FIRST || plan.reduce() == v1::REDUCTION_LATEST)
    plan.set_skip(dice.Below(2));
  if (plan.reduce() == v1::REDUCTION_AS_OF) *plan.mutable_as_of_time() = moment();
  for (int i = 0; compares && i < 2; ++i) {
    v1::Side& side = *plan.add_sides();
    side.set_label(i == 0 ? "left" : "right");
    *side.mutable_plan()->mutable_select() = RandomCue(dice);
    if (plan.reduce() == v1::REDUCTION_SAME || plan.reduce() == v1::REDUCTION_DIFFERENT) {
      side.mutable_plan()->set_reduce(dice.OneIn(2) ? v1::REDUCTION_FIRST : v1::REDUCTION_LATEST);
    }
  }
  return plan;
}

class Model {
 public:
  Model(const std::vector<Event>& events, absl::TimeZone zone) : events_(events), zone_(zone) {}

  // With no match, a yes-or-no question has no one right answer here: see silence_test.cc.
  std::optional<std::string> Answer(const v1::Plan& plan) const {
    if (!plan.sides().empty()) return Compare(plan);
    const Events events = Select(plan.select());
    if (plan.reduce() == v1::REDUCTION_ANY && events.empty()) return std::nullopt;
    return events.empty() ? kAbstains : Reduce(plan, events);
  }

 private:
  template <typename List, typename Item>
  static bool Allows(const List& wanted, const std::vector<Item>& held) {
    return wanted.empty() || std::ranges::find_first_of(held, wanted) != held.end();
  }

  bool Passes(const v1::Selection& select, const Event& event) const {
    const Turn& turn = event.turn;
    const absl::CivilHour civil = absl::ToCivilHour(event.time, zone_);
    const int span = (select.hours().end_hour() - select.hours().start_hour() + 23) % 24 + 1;
    return !turn.query && turn.speaker != "assistant" &&
           (select.topic().empty() || select.topic() == event.topic) &&
           Allows(select.speakers(), Strings{turn.speaker}) &&
           Allows(select.delivery(), turn.delivery) && Allows(select.sounds(), turn.sounds) &&
           Allows(select.devices(), Strings{turn.device}) &&
           Allows(select.sessions(), Strings{turn.session}) &&
           Allows(select.weekdays(), std::vector{static_cast<int>(absl::GetWeekday(civil)) + 1}) &&
           select.speech() !=
               (turn.text.empty() ? v1::Selection::SPEECH_PRESENT : v1::Selection::SPEECH_ABSENT) &&
           (civil.hour() - select.hours().start_hour() + 24) % 24 < span &&
           (!select.said().has_start_time() ||
            event.time >= FromProto(select.said().start_time())) &&
           (!select.said().has_end_time() || event.time < FromProto(select.said().end_time()));
  }

  Events Select(const v1::Selection& select) const {
    Events events;
    for (const Event& event : events_) {
      if (Passes(select, event)) events.push_back(&event);
    }
    if (!select.has_before() && !select.has_after()) return events;
    const v1::Anchor& anchor = select.has_before() ? select.before() : select.after();
    Events anchors = events;
    std::erase_if(anchors, [&](const Event* event) { return !Passes(anchor.select(), *event); });
    if (anchors.empty()) anchors = Select(anchor.select());
    if (anchors.empty()) return {};
    const absl::Time time = (anchor.first() ? anchors.front() : anchors.back())->time;
    std::erase_if(events, [&](const Event* event) {
      return select.has_before() ? event->time >= time : event->time <= time;
    });
    return events;
  }

  // Empty for an event that has none.
  static std::string ValueOf(const v1::Plan& plan, const Event& event) {
    if (plan.project().field() == Projection::FIELD_VALUE) return event.day;
    if (plan.project().field() == Projection::FIELD_SPEAKER) return event.turn.speaker;
    const bool sound = plan.project().field() == Projection::FIELD_SOUND;
    return absl::StrJoin(sound ? event.turn.sounds : event.turn.delivery, "");
  }

  size_t Count(const v1::Plan& plan, const Events& events) const {
    std::set<std::string> units;
    for (const Event* event : events) {
      const Projection::Unit per = plan.project().per();
      units.insert(per == Projection::UNIT_SESSION ? event->turn.session
                   : per == Projection::UNIT_DAY   ? absl::FormatTime("%F", event->time, zone_)
                                                   : event->turn.at);
    }
    return units.size();
  }

  std::string Reduce(const v1::Plan& plan, Events events) const {
    v1::Reduction reduce = plan.reduce();
    if (reduce == v1::REDUCTION_AS_OF) {
      std::erase_if(events,
                    [&](const Event* event) { return event->time > FromProto(plan.as_of_time()); });
    }
    // A sound or a delivery points at one moment, so values that differ then are a conflict.
    const bool cued = !plan.select().sounds().empty() || !plan.select().delivery().empty();
    const bool current =
        (plan.project().field() == Projection::FIELD_VALUE && !cued) || plan.select().has_before();
    if (reduce == v1::REDUCTION_AS_OF || (reduce == v1::REDUCTION_ONE && current))
      reduce = v1::REDUCTION_LATEST;
    if (reduce == v1::REDUCTION_ONE && plan.select().has_after()) reduce = v1::REDUCTION_FIRST;
    Strings values;
    for (const Event* event : events) values.push_back(ValueOf(plan, *event));
    const bool picks = reduce == v1::REDUCTION_FIRST || reduce == v1::REDUCTION_LATEST;
    // A topic picks out the turn, whether or not it has a value.
    if (!picks || plan.select().topic().empty()) std::erase(values, "");
    if (reduce == v1::REDUCTION_ANY) return "yes";
    if (reduce == v1::REDUCTION_COUNT && !plan.changes_only())
      return absl::StrCat(Count(plan, events));
    if (std::ssize(values) <= plan.skip()) return kAbstains;
    if (picks) {
      if (reduce == v1::REDUCTION_LATEST) std::ranges::reverse(values);
      return values[plan.skip()].empty() ? kAbstains : values[plan.skip()];
    }
    Strings changes = values;
    changes.erase(std::ranges::unique(changes).begin(), changes.end());
    Strings distinct;
    std::map<int64_t, Strings> by_count;
    for (const std::string& value : values) {
      if (std::ranges::count(distinct, value) > 0) continue;
      distinct.push_back(value);
      by_count[std::ranges::count(values, value)].push_back(value);
    }
    const Strings& commonest = by_count.rbegin()->second;
    switch (reduce) {
      case v1::REDUCTION_ALL:
        return absl::StrJoin(distinct, "|");
      case v1::REDUCTION_PREVIOUS:
        return changes.size() > 1 ? changes[changes.size() - 2] : kAbstains;
      case v1::REDUCTION_SEQUENCE:
        return absl::StrJoin(plan.changes_only() ? changes : values, "|");
      case v1::REDUCTION_COUNT:
        return absl::StrCat(changes.size() - 1);
      case v1::REDUCTION_COUNT_DISTINCT:
        return absl::StrCat(distinct.size());
      case v1::REDUCTION_MOST_FREQUENT:
        return commonest.size() == 1 ? commonest[0] : kAbstains;
      default:
        return distinct.size() == 1 ? distinct[0] : kAbstains;
    }
  }

  std::optional<std::string> Compare(const v1::Plan& plan) const {
    std::string values[2];
    int64_t measures[2] = {0, 0};
    for (int i = 0; i < 2; ++i) {
      v1::Plan side = plan.sides(i).plan();
      side.mutable_select()->MergeFrom(plan.select());
      *side.mutable_project() = plan.project();
      const Events events = Select(side.select());
      if (events.empty()) return std::nullopt;
      values[i] = Reduce(side, events);
      const Event* end = plan.reduce() == v1::REDUCTION_EARLIER ? events.front() : events.back();
      measures[i] = plan.reduce() >= v1::REDUCTION_EARLIER ? absl::ToUnixSeconds(end->time)
                                                           : std::ssize(events);
    }
    if (plan.reduce() == v1::REDUCTION_SAME || plan.reduce() == v1::REDUCTION_DIFFERENT) {
      if (values[0] == kAbstains || values[1] == kAbstains) return kAbstains;
      return (values[0] == values[1]) == (plan.reduce() == v1::REDUCTION_SAME) ? "yes" : "no";
    }
    if (measures[0] == measures[1]) return kAbstains;
    const bool least =
        plan.reduce() == v1::REDUCTION_EARLIER || plan.reduce() == v1::REDUCTION_LESS_FREQUENT;
    return (measures[0] < measures[1]) == least ? "left" : "right";
  }

  const std::vector<Event>& events_;
  const absl::TimeZone zone_;
};

void CheckHistories(uint32_t first_seed, uint32_t end_seed) {
  constexpr char kZone[] = "America/New_York";
  absl::TimeZone zone;
  ASSERT_TRUE(absl::LoadTimeZone(kZone, &zone));
  std::set<int> answered;
  for (uint32_t seed = first_seed; seed < end_seed; ++seed) {
    Dice dice(seed);
    History history(kZone);
    for (const std::string& name : kPeople) history.Voice(name);
    const std::vector<Event> events = RandomEvents(dice, history);
    std::vector<Turn> turns;
    for (const Event& event : events)
      turns.insert(turns.begin() + dice.Below(static_cast<int>(turns.size()) + 1), event.turn);
    history.Add(absl::MakeSpan(turns).first(turns.size() / 2));
    history.Add(absl::MakeSpan(turns).subspan(turns.size() / 2));
    for (int i = 0; i < 100; ++i) {
      v1::AskRequest request;
      *request.mutable_plan() = RandomPlan(dice, events);
      const std::optional<std::string> expected = Model(events, zone).Answer(request.plan());
      const auto response = history.Ask(request);
      ASSERT_TRUE(response.ok()) << response.status();
      if (!expected ||
          (response->incomplete() && request.plan().project().field() == Projection::FIELD_VALUE))
        continue;
      ASSERT_EQ(response->has_abstention() ? kAbstains : Summarize(response), *expected)
          << "seed " << seed << ": " << request.plan().DebugString();
      if (*expected != kAbstains) answered.insert(request.plan().reduce());
    }
  }
  EXPECT_EQ(answered.size(), kLastModelled) << "a reduction never had an answer";
}

TEST(AlgebraTest, RandomPlansAgreeWithABruteForceModel) { CheckHistories(0, 15); }
TEST(AlgebraTest, DISABLED_LongRandomPlansAgreeWithABruteForceModel) { CheckHistories(15, 300); }

}  // namespace
}  // namespace earwitness::testing
