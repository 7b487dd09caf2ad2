#include "server/access/limits.h"

#include "absl/synchronization/notification.h"
#include "server/rpc/address.h"
#include "server/rpc/worker_pool.h"
#include "tests/support/testing.h"

namespace earwitness::testing {
namespace {

constexpr auto kExhausted = absl::StatusCode::kResourceExhausted;

TEST(WorkerPool, ASpaceWithALongQueueHoldsUpNoOther) {
  std::string order;
  absl::Notification all_queued;
  {
    WorkerPool pool(1, 0);
    pool.Submit("gate", [&] { all_queued.WaitForNotification(); });
    for (const char task : std::string("1234")) pool.Submit("flood", [&, task] { order += task; });
    for (const char task : std::string("ab")) pool.Submit("quiet", [&, task] { order += task; });
    all_queued.Notify();
  }
  EXPECT_EQ(order, "1a2b34");
}

TEST(WorkerPool, NoMoreTasksRunAtOnceThanThereAreWorkers) {
  WorkerPool pool(2, 1);
  std::atomic<int> running = 0;
  std::atomic<int> done = 0;
  std::vector<std::jthread> callers;
  callers.reserve(8);
  for (int i = 0; i < 8; ++i) {
    callers.emplace_back([&, i] {
      for (int n = 0; n < 200; ++n) {
        pool.Run(std::to_string(i % 3), [&] {
          EXPECT_LE(++running, 2);
          ++done;
          --running;
        });
      }
    });
  }
  callers.clear();
  EXPECT_EQ(done, 1600);
  EXPECT_EQ(pool.queued(), 0);
}

TEST(Quota, RefusesPastEitherLimitAndFreesWhatEnds) {
  Quota quota("streams", "--max-streams", 3, 2);
  auto first = quota.Acquire("a");
  const auto second = quota.Acquire("a");
  EXPECT_THAT(quota.Acquire("a"), FailsWith(kExhausted, "--max-streams-per-space"));
  const auto third = quota.Acquire("b");
  EXPECT_OK(third);
  EXPECT_TRUE(IsOverloaded(quota.Acquire("c").status()));
  first->reset();
  EXPECT_OK(quota.Acquire("a"));
  EXPECT_EQ(quota.used(), 2);
}

TEST(RateLimiter, AllowsABurstThenTheRateInEachSpace) {
  RateLimiter limiter(4);
  const absl::Duration now = absl::Hours(1);
  for (int i = 0; i < 4; ++i) EXPECT_OK(limiter.Admit("a", now));
  EXPECT_THAT(limiter.Admit("a", now), FailsWith(kExhausted, "4 calls a second"));
  EXPECT_OK(limiter.Admit("b", now));
  EXPECT_OK(limiter.Admit("a", now + absl::Milliseconds(250)));
  EXPECT_FALSE(limiter.Admit("a", now + absl::Milliseconds(250)).ok());
}

TEST(Address, OnlyLoopbackAndSocketsAreLocal) {
  for (const char* address : {"127.0.0.1:1", "127.9.9.9:1", "localhost:1", "[::1]:1", "unix:/a"}) {
    EXPECT_TRUE(IsLocalAddress(address)) << address;
  }
  for (const char* address : {"0.0.0.0:1", "[::]:1", "127.0.0.1.example:1", "192.0.2.1:1"}) {
    EXPECT_FALSE(IsLocalAddress(address)) << address;
  }
  for (const char* address : {"7373", ":7373", "host:port", "host:70000", "unix:"}) {
    EXPECT_FALSE(CheckAddress(address).ok()) << address;
  }
}

}  // namespace
}  // namespace earwitness::testing
