// Two daemons on one PostgreSQL.

#include <arpa/inet.h>
#include <grpcpp/impl/client_unary_call.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "absl/memory/memory.h"
#include "absl/strings/str_cat.h"
#include "google/protobuf/wrappers.pb.h"
#include "tests/e2e/api.h"
#include "tests/support/postgres/relay.h"
#include "tests/support/postgres/test_database.h"

namespace earwitness::testing {
namespace {

using absl::StatusCode;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

// The tests share the daemons, each in a space of its own.
class TwoDaemons : public ::testing::Test {
 protected:
  struct Pair {
    std::vector<std::string> Flags(const std::string& url) const {
      return {"--store", url, "--key-file", database.key_file(), "--store-timeout", "20s"};
    }
    std::vector<std::string> FlagsOfB() const {
      std::vector<std::string> flags = Flags(database.url(relay.address()));
      flags.insert(flags.end(), {"--http-listen", http, "--drain-delay", "1s"});
      return flags;
    }

    TestDatabase database;
    Relay relay{database.port()};
    std::string http = FreeTcpAddress();
    Daemon a{Flags(database.url())};
    Daemon b{FlagsOfB()};
    std::string token;
  };

  static void SetUpTestSuite() {
    pair = new Pair;
    pair->token = Api(pair->a)
                      .Get<v1::CreateTokenResponse>("token { spaces: '*' scopes: SCOPE_ADMIN }")
                      .value()
                      .secret();
  }
  static void TearDownTestSuite() { delete pair; }

  std::string Add(const Api& api, std::string_view text) const {
    return api
        .Get<v1::AddTurnsResponse>(absl::StrCat(in_, "turns { speaker: 'Ada' text: '", text, "' }"))
        .value()
        .records(0)
        .id();
  }
  static std::string HttpStatus(std::string_view path) {
    const sockaddr_in address{
        .sin_family = AF_INET,
        .sin_port = htons(std::stoi(pair->http.substr(pair->http.find(':') + 1))),
        .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const int link = socket(AF_INET, SOCK_STREAM, 0);
    EXPECT_EQ(connect(link, reinterpret_cast<const sockaddr*>(&address), sizeof(address)), 0);
    const std::string request = absl::StrCat("GET ", path, " HTTP/1.1\r\nHost: localhost\r\n\r\n");
    EXPECT_EQ(write(link, request.data(), request.size()), request.size());
    std::string reply = "HTTP/1.1 000";
    EXPECT_EQ(recv(link, reply.data(), reply.size(), MSG_WAITALL), reply.size());
    close(link);
    return reply.substr(reply.size() - 3);
  }
  // By gRPC's health service, whose reply is one number, and 1 for serving.
  static bool Serving(const Api& api) {
    using google::protobuf::MessageLite;
    google::protobuf::Int32Value reply;
    grpc::ClientContext context;
    grpc::internal::BlockingUnaryCall<MessageLite, MessageLite>(
        api.channel().get(),
        {"/grpc.health.v1.Health/Check", grpc::internal::RpcMethod::NORMAL_RPC}, &context,
        google::protobuf::Int32Value(), &reply);
    return reply.value() == 1;
  }

  static inline Pair* pair = nullptr;
  const std::string space_ = ::testing::UnitTest::GetInstance()->current_test_info()->name();
  const std::string in_ = "space: '" + space_ + "' ";
  const std::string start_ = in_ +
                             "format { encoding: ENCODING_PCM_S16LE sample_rate_hz: 16000 } "
                             "start_time { seconds: 1700000000 } ";
  const Api a_{pair->a, pair->token};
  const Api b_{pair->b, pair->token};
};

TEST_F(TwoDaemons, WhatOneAcknowledgesTheNextCallOnTheOtherSees) {
  EXPECT_THAT(Api(pair->b).Try("GetStatus", ""), FailsWith(StatusCode::kUnauthenticated, "token"));
  EXPECT_THAT(b_.Records(space_), IsEmpty());
  const std::string id = Add(a_, "The spare key is under the marigolds.");
  Add(b_, "The ladder is in the shed.");
  EXPECT_THAT(b_.Get<v1::SearchResponse>(in_ + "text: 'spare key'")->DebugString(),
              HasSubstr("marigolds"));
  ASSERT_OK(a_.Try("UpdateSpeaker",
                   in_ + "speaker { id: 'Ada' name: 'Adele' } update_mask { paths: 'name' }"));
  EXPECT_EQ(b_.Records(space_).at(1).speaker().name(), "Adele");
  ASSERT_OK(a_.Forget("record_ids: '" + id + "'", space_));
  EXPECT_THAT(b_.Records(space_), SizeIs(1));
  ASSERT_OK(a_.Try("PauseListening", in_ + "duration { seconds: 600 }"));
  EXPECT_EQ(b_.Get<v1::AddTurnsResponse>(in_ + "turns { text: 'Hush.' }")->paused_count(), 1);

  // Whichever janitor comes first expires it.
  ASSERT_OK(a_.Try("UpdateSpace", "space { name: '" + space_ +
                                      "' policy { words { period { seconds: 2 } } } } "
                                      "update_mask { paths: 'policy.words' }"));
  EXPECT_EQ(b_.Get<v1::GetSpaceResponse>(in_)->space().policy().words().period().seconds(), 2);
  EXPECT_TRUE(Eventually([&] { return b_.Records(space_).at(0).text().empty(); }));

  EXPECT_THAT(b_.Get<v1::ListSpacesResponse>("")->DebugString(), HasSubstr(space_));
  ASSERT_OK(a_.Try("DeleteSpace", in_ + "keep_out: true"));
  EXPECT_THAT(b_.Get<v1::ListSpacesResponse>("")->DebugString(), Not(HasSubstr(space_)));
  EXPECT_THAT(b_.Try("AddTurns", in_ + "turns { text: 'Hello.' }"),
              FailsWith(StatusCode::kFailedPrecondition, "kept out"));
  EXPECT_THAT(b_.Try("Purge", ""), FailsWith(StatusCode::kFailedPrecondition, "PostgreSQL"));
}

TEST_F(TwoDaemons, AWatchFollowsTheOtherDaemonAndEndsWithItsToken) {
  ASSERT_OK_AND_ASSIGN(const auto made,
                       a_.Get<v1::CreateTokenResponse>(absl::StrCat(
                           "token { spaces: '", space_, "' scopes: [SCOPE_READ, SCOPE_WRITE] }")));
  const Api guest(pair->b, made.secret());
  const auto stream = guest.Listen(start_);
  ASSERT_TRUE(stream->Await(v1::ListenResponse::kProgress));
  grpc::ClientContext context;
  context.AddMetadata("authorization", "Bearer " + made.secret());
  const auto watch =
      absl::WrapUnique(grpc::internal::ClientReaderFactory<v1::WatchResponse>::Create(
          guest.channel().get(),
          {"/earwitness.v1.MemoryService/Watch", grpc::internal::RpcMethod::SERVER_STREAMING},
          &context, Proto<v1::WatchRequest>(in_)));
  v1::WatchResponse news;
  ASSERT_TRUE(watch->Read(&news));
  const std::string id = Add(a_, "Fresh news.");
  while (news.records().empty()) ASSERT_TRUE(watch->Read(&news));
  EXPECT_EQ(news.records(0).id(), id);
  ASSERT_OK(a_.Forget("record_ids: '" + id + "'", space_));
  while (!news.forgotten()) ASSERT_TRUE(watch->Read(&news));

  ASSERT_OK(a_.Try("RevokeToken", "id: '" + made.token().id() + "'"));
  EXPECT_THAT(guest.Try("ListRecords", in_), FailsWith(StatusCode::kUnauthenticated, "revoked"));
  while (watch->Read(&news)) EXPECT_THAT(news.records(), IsEmpty());
  EXPECT_EQ(watch->Finish().error_code(), grpc::UNAUTHENTICATED);
  EXPECT_THAT(stream->Wait(), FailsWith(StatusCode::kUnauthenticated, "no longer valid"));
}

TEST_F(TwoDaemons, AStreamMovesFromAFrozenDaemonWhichThenStoresNothing) {
  const std::string audio = ClipPcm("ada-1") + SilencePcm(2) + ClipPcm("dov-1") + SilencePcm(2);
  const size_t half = ClipPcm("ada-1").size() + SilencePcm(2).size();
  const auto old = a_.Listen(start_ + "stream_id: 'mic'");
  old->SendAudio(audio.substr(0, half));
  ASSERT_TRUE(old->Await(v1::ListenResponse::kStored));
  const int64_t durable =
      old->Await(v1::ListenResponse::kProgress)->progress().durable_offset().seconds();
  kill(pair->a.pid(), SIGSTOP);
  const auto resumed =
      b_.Listen(absl::StrCat(start_, "stream_id: 'mic' offset { seconds: ", durable, " }"));
  resumed->SendAudio(audio.substr(durable * 32000));
  EXPECT_OK(resumed->Finish());
  kill(pair->a.pid(), SIGCONT);
  old->SendAudio(audio.substr(half));
  EXPECT_THAT(old->Finish(), FailsWith(StatusCode::kAborted, "newer connection"));
  const std::vector<v1::Record> records = a_.Records(space_);
  ASSERT_THAT(records, SizeIs(2));
  EXPECT_THAT(records[1].text(), HasSubstr("hammock"));
}

TEST_F(TwoDaemons, EachKnowsOfTheOthersDevicesAndLoudspeakers) {
  const auto speaker = a_.Listen(start_ + "device: 'kitchen'");
  speaker->Send("playback { role: ROLE_ASSISTANT playing: true }");
  speaker->Send("end_of_turn {}");
  ASSERT_TRUE(speaker->Await(v1::ListenResponse::kEndOfTurn));
  const auto connected = [&] {
    const auto devices = b_.Get<v1::ListDevicesResponse>(in_).value().devices();
    return std::ranges::any_of(devices, [](const v1::Device& device) {
      return device.name() == "kitchen" && device.connected();
    });
  };
  EXPECT_TRUE(connected());
  const auto hall = b_.Listen(start_ + "device: 'hall'");
  hall->SendAudio(ClipPcm("ada-1"));
  ASSERT_OK(hall->Finish());
  EXPECT_EQ(hall->records().at(0).role(), v1::ROLE_ASSISTANT);
  ASSERT_OK(speaker->Finish());
  EXPECT_TRUE(Eventually([&] { return !connected(); }));
}

TEST_F(TwoDaemons, ACallThatStallsShowsNothingThatWasForgottenMeanwhile) {
  ASSERT_OK(a_.Try("CreateSpace", "space { name: '" + space_ + "' }"));
  const std::string id = Add(a_, "The code is zq-secret.");
  Add(a_, "The ladder is in the shed.");
  // It stalls while it loads the space from a snapshot that still holds both.
  pair->relay.FailOn("REPEATABLE", Relay::Fault::kHoldReply);
  // A statement's text is sent only by a connection that has not prepared it.
  pair->database.Sql(absl::StrCat("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity ",
                                  "WHERE usename = '", pair->database.name(), "'"));
  std::vector<v1::Record> seen;
  std::jthread reader([&] { seen = b_.Records(space_); });
  ASSERT_TRUE(Eventually([&] {
    return pair->relay.failed() &&
           pair->database.Sql(absl::StrCat(
               "SELECT count(*) FROM pg_stat_activity WHERE backend_xmin IS NOT NULL AND ",
               "state = 'idle in transaction' AND usename = '", pair->database.name(), "'")) != "0";
  }));
  ASSERT_OK(a_.Forget("record_ids: '" + id + "'", space_));
  pair->relay.Set(Relay::Mode::kPassing);
  reader.join();
  ASSERT_THAT(seen, SizeIs(1));
  EXPECT_THAT(seen[0].text(), HasSubstr("ladder"));
}

TEST_F(TwoDaemons, FlagsThatMakeNoSenseAreRefusedWithoutThePassword) {
  const std::string url = pair->database.url();
  const auto refusal = [&](std::vector<std::string> flags, bool with_store = true) {
    if (with_store) std::ranges::copy(pair->Flags(url), std::back_inserter(flags));
    const Output output = Process(pair->a.Command(flags)).Wait();
    EXPECT_NE(output.exit_code, 0);
    EXPECT_THAT(output.err, Not(HasSubstr(TestDatabase::kPassword)));
    return output.err;
  };
  EXPECT_THAT(refusal({"--store", url}, false), HasSubstr("needs --key-file"));
  EXPECT_THAT(refusal({"--stor", url}, false), HasSubstr("not expected"));
  EXPECT_THAT(refusal({"--copy-to-postgres"}, false), HasSubstr("needs --store"));
  EXPECT_THAT(refusal({"--backup-dir", "/tmp"}), HasSubstr("PostgreSQL's own tools"));
  EXPECT_THAT(refusal({"--repair"}), HasSubstr("not for --store"));
  EXPECT_THAT(refusal({"--copy-to-postgres"}), HasSubstr("holds no store"));
}

TEST_F(TwoDaemons, ItIsNotReadyWhileTheDatabaseIsAwayOrItDrains) {
  Add(b_, "Hello.");
  EXPECT_EQ(HttpStatus("/readyz"), "200");
  pair->relay.Set(Relay::Mode::kDown);
  EXPECT_TRUE(Eventually([&] { return HttpStatus("/readyz") == "503"; }));
  EXPECT_EQ(HttpStatus("/healthz"), "200");
  EXPECT_FALSE(Serving(b_));
  EXPECT_THAT(b_.Try("ListRecords", in_), FailsWith(StatusCode::kUnavailable, "database"));
  EXPECT_THAT(b_.Listen(start_)->Wait(), FailsWith(StatusCode::kUnavailable, "database"));
  pair->relay.Set(Relay::Mode::kPassing);
  EXPECT_TRUE(Eventually([&] { return Serving(b_); }));
  EXPECT_THAT(b_.Records(space_), SizeIs(1));

  const auto stream = b_.Listen(start_);
  ASSERT_TRUE(stream->Await(v1::ListenResponse::kProgress));
  std::jthread stopper([&] { pair->b.Stop(); });
  EXPECT_TRUE(Eventually([&] { return !Serving(b_); }));
  EXPECT_THAT(stream->Wait(), FailsWith(StatusCode::kUnavailable, "resume from the durable"));
  stopper.join();
  EXPECT_THAT(pair->b.log(), HasSubstr("not ready: "));
  EXPECT_THAT(pair->b.log(), Not(HasSubstr(TestDatabase::kPassword)));
  pair->b.Start(pair->FlagsOfB());
}

}  // namespace
}  // namespace earwitness::testing
