#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/e2e/api.h"
#include "tests/e2e/daemon.h"
#include "tests/support/testing.h"

namespace earwitness::testing {
namespace {

TEST(ForgetPages, ThePreviewPagesThroughEveryRecordUntilTheyChange) {
  const Daemon daemon;
  const Api api(daemon);
  const auto add = [&](std::string_view id) {
    return api.Try("AddTurns", absl::StrCat("space: 'home' turns { id: '", id, "' session: '", id,
                                            "' text: 'The canoe is leaking.' }"));
  };
  for (const char* id : {"a", "b", "c", "d", "e"}) ASSERT_OK(add(id));
  const auto page = [&](std::string_view token) {
    return api.Get<v1::ForgetResponse>(absl::StrCat(
        "space: 'home' target { topic: 'canoe' } page_size: 2 page_token: '", token, "'"));
  };
  std::vector<std::string> ids;
  std::vector<std::string> tokens = {""};
  do {
    ASSERT_OK_AND_ASSIGN(const v1::ForgetResponse one, page(tokens.back()));
    EXPECT_EQ(one.record_count(), 5);
    for (const v1::Record& record : one.records()) ids.push_back(record.external_id());
    tokens.push_back(one.next_page_token());
  } while (!tokens.back().empty());
  EXPECT_THAT(ids, ::testing::ElementsAre("a", "b", "c", "d", "e"));
  ASSERT_EQ(tokens.size(), 4);

  EXPECT_THAT(page("next"), FailsWith(absl::StatusCode::kInvalidArgument, "page_token"));
  ASSERT_OK(add("f"));
  EXPECT_THAT(page(tokens[1]), FailsWith(absl::StatusCode::kAborted, "have changed"));
}

}  // namespace
}  // namespace earwitness::testing
