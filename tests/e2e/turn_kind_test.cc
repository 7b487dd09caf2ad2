#include "tests/e2e/api.h"
#include "tests/e2e/daemon.h"
#include "tests/support/testing.h"

namespace earwitness::testing {
namespace {

using ::testing::ElementsAre;

TEST(TurnKinds, QuestionsAreStoredAsQueriesAndFactsPutAsQuestionsAreNot) {
  const Daemon daemon;
  const Api api(daemon);
  ASSERT_OK_AND_ASSIGN(const auto judged, api.Get<v1::ClassifyTurnResponse>(
                                              "space: 'home' text: 'Where is the ladder?'"));
  EXPECT_EQ(judged.kind(), v1::TURN_KIND_QUERY);
  EXPECT_GT(judged.confidence(), 0.8);

  // The second time, the turns are repeats.
  for (int time = 0; time < 2; ++time) {
    ASSERT_OK_AND_ASSIGN(const auto added, api.Get<v1::AddTurnsResponse>(R"(
        space: 'home' detect_queries: true
        turns { id: 'a' text: 'Put me down for the third of March, would you?' }
        turns { id: 'b' text: 'Where is the ladder?' }
        turns { id: 'c' text: 'Which ladder do you mean?' role: ROLE_ASSISTANT })"));
    ASSERT_THAT(added.kinds(),
                ElementsAre(v1::TURN_KIND_FACT, v1::TURN_KIND_QUERY, v1::TURN_KIND_UNSPECIFIED));
    EXPECT_FALSE(added.records(0).query());
    EXPECT_TRUE(added.records(1).query());
  }

  for (const bool detect : {true, false}) {
    const auto stream = api.Listen(detect ? "space: 'home' detect_queries: true" : "space: 'home'");
    stream->Send("transcript { text: 'When is the recital?' }");
    const v1::ListenResponse* reply = stream->Await(v1::ListenResponse::kStored);
    ASSERT_NE(reply, nullptr);
    EXPECT_EQ(reply->stored().kind(), detect ? v1::TURN_KIND_QUERY : v1::TURN_KIND_UNSPECIFIED);
    EXPECT_EQ(reply->stored().record().query(), detect);
    EXPECT_OK(stream->Finish());
  }
}

}  // namespace
}  // namespace earwitness::testing
