#include <grpcpp/create_channel.h>
#include <sys/stat.h>

#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "tests/e2e/api.h"

namespace earwitness::testing {
namespace {

namespace fs = std::filesystem;
using absl::StatusCode;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

constexpr std::string_view kOperator = "spaces: '*' scopes: SCOPE_ADMIN";

v1::CreateTokenResponse MakeToken(const Api& api, std::string_view token) {
  const auto made = api.Get<v1::CreateTokenResponse>(absl::StrCat("token {", token, "}"));
  EXPECT_OK(made);
  return made.value_or(v1::CreateTokenResponse());
}

struct Rule {
  std::string_view request;
  // The letters of the tokens that may call it.
  std::string_view allowed;
};

TEST(Access, EveryRpcHasARuleAndKeepsToIt) {
  constexpr std::string_view kSpace = "space: 't/home'";
  constexpr std::string_view kNamed = "space { name: 't/home' }";
  const std::map<std::string_view, Rule> rules = {
      {"Listen", {kSpace, "waon"}},
      {"AddTurns", {kSpace, "waon"}},
      {"Ask", {kSpace, "rdaon"}},
      {"Digest", {kSpace, "rdaon"}},
      {"Search", {kSpace, "rdaon"}},
      {"ClassifyTurn", {kSpace, "rdaon"}},
      {"ListSessions", {kSpace, "rdaon"}},
      {"GetSession", {kSpace, "rdaon"}},
      {"ListRecords", {kSpace, "rdaon"}},
      {"GetRecord", {kSpace, "rdaon"}},
      {"GetRecordAudio", {kSpace, "daon"}},
      {"UpdateRecord", {kSpace, "aon"}},
      {"Forget", {kSpace, "faon"}},
      {"Watch", {kSpace, "rdaon"}},
      {"CountRecords", {kSpace, "rdaon"}},
      {"GetContext", {kSpace, "rdaon"}},
      {"ListDevices", {kSpace, "rdaon"}},
      {"PauseListening", {kSpace, "waon"}},
      {"EnrollSpeaker", {kSpace, "aon"}},
      {"ListSpeakers", {kSpace, "rdaon"}},
      {"UpdateSpeaker", {kSpace, "aon"}},
      {"MergeSpeakers", {kSpace, "aon"}},
      {"ReassignRecords", {kSpace, "aon"}},
      {"DeleteSpeaker", {kSpace, "faon"}},
      {"GetStatus", {"", "wrdfaonx"}},
      {"CreateSpace", {kNamed, "aon"}},
      {"GetSpace", {kSpace, "aon"}},
      {"ListSpaces", {"", "aonx"}},
      {"UpdateSpace", {kNamed, "aon"}},
      {"DeleteSpace", {kSpace, "faon"}},
      {"TeachSound", {kSpace, "aon"}},
      {"DeleteSound", {kSpace, "faon"}},
      {"CreateToken", {"", "aonx"}},
      {"ListTokens", {"", "aonx"}},
      {"RevokeToken", {"", "aonx"}},
      {"Export", {kSpace, "aon"}},
      {"Restore", {kSpace, "aon"}},
      {"Purge", {"", "o"}},
      {"Backup", {"", "o"}},
  };
  const Daemon daemon;
  const Api root(daemon, MakeToken(Api(daemon), kOperator).secret());
  const auto with = [&](std::string_view token) {
    return Api(daemon, MakeToken(root, token).secret());
  };
  const std::map<char, Api> callers = {
      {'o', root},
      {'w', with("spaces: 't/home' scopes: SCOPE_WRITE")},
      {'r', with("spaces: 't/home' scopes: SCOPE_READ")},
      {'d', with("spaces: 't/home' scopes: [SCOPE_READ, SCOPE_READ_DELIVERY]")},
      {'f', with("spaces: 't/home' scopes: SCOPE_FORGET")},
      {'a', with("spaces: 't/home' scopes: SCOPE_ADMIN")},
      {'n', with("spaces: 't/*' scopes: SCOPE_ADMIN")},
      {'x', with("spaces: ['t/home1', 't', 't2/*'] scopes: SCOPE_ADMIN")},
  };
  const v1::CreateTokenResponse revoked = MakeToken(root, kOperator);
  ASSERT_OK(root.Try("RevokeToken", "id: '" + revoked.token().id() + "'"));
  std::string altered = MakeToken(root, kOperator).secret();
  altered.back() ^= 1;

  EXPECT_EQ(AllMethods().size(), rules.size());
  for (const auto* method : AllMethods()) {
    const std::string_view name = method->name();
    ASSERT_TRUE(rules.contains(name)) << name << " has no rule";
    const Rule& rule = rules.at(name);
    for (const std::string& secret :
         {std::string(), std::string("ew_"), altered, revoked.secret()}) {
      EXPECT_EQ(Api(root.channel(), secret).Try(name, rule.request).code(),
                StatusCode::kUnauthenticated)
          << name;
    }
    for (const auto& [letter, api] : callers) {
      const absl::Status status = api.Try(name, rule.request);
      EXPECT_EQ(status.code() == StatusCode::kPermissionDenied,
                rule.allowed.find(letter) == std::string_view::npos)
          << name << " as " << letter << ": " << status;
      EXPECT_NE(status.code(), StatusCode::kUnimplemented) << name;
    }
  }
}

class ScopesTest : public ::testing::Test {
 protected:
  static constexpr std::string_view kTurns = R"(space: 'home'
      turns { id: 'a' session: 'one' speaker: 'Ada' text: 'The canoe is in the shed.' delivery: 'whispering' }
      turns { id: 'b' session: 'two' speaker: 'Bea' text: 'My trombone is under the stairs.' })";

  void SetUp() override { ASSERT_OK(root_.Try("AddTurns", kTurns)); }

  Api With(std::string_view token) { return Api(daemon_, MakeToken(root_, token).secret()); }

  Daemon daemon_;
  const std::string secret_ = MakeToken(Api(daemon_), kOperator).secret();
  const Api root_{daemon_, secret_};
};

TEST_F(ScopesTest, DeliveryIsHiddenFromFieldsFiltersAndCounts) {
  const Api reader = With("spaces: 'home' scopes: SCOPE_READ");
  EXPECT_THAT(root_.Records().at(0).delivery(), Not(IsEmpty()));
  EXPECT_THAT(reader.Records().at(0).delivery(), IsEmpty());
  for (const auto& [method, request] : std::map<std::string_view, std::string_view>{
           {"ListRecords", "space: 'home' filter { delivery: 'whispering' }"},
           {"Search", "space: 'home' text: 'canoe' filter { delivery: 'whispering' }"},
           {"Ask", "space: 'home' text: 'How many times did Ada whisper?'"}}) {
    EXPECT_OK(root_.Try(method, request));
    EXPECT_EQ(reader.Try(method, request).code(), StatusCode::kPermissionDenied) << method;
  }
  ASSERT_OK_AND_ASSIGN(
      const auto found,
      reader.Get<v1::SearchResponse>("space: 'home' text: 'canoe' prompt_token_budget: 500"));
  EXPECT_THAT(found.SerializeAsString(),
              ::testing::AllOf(HasSubstr("canoe"), Not(HasSubstr("whisper"))));
}

TEST_F(ScopesTest, ATokenForOnePersonShowsNoOneElseWhoeverItAsksAs) {
  const Api ada = With("spaces: 'home' scopes: SCOPE_READ speaker: 'Ada'");
  ASSERT_EQ(ada.Records().size(), 1);
  EXPECT_EQ(ada.Try("GetRecord", "space: 'home' id: '" + root_.Records().at(1).id() + "'").code(),
            StatusCode::kNotFound);
  EXPECT_EQ(ada.Try("GetSession", "space: 'home' id: 'two'").code(), StatusCode::kNotFound);
  EXPECT_EQ(ada.Get<v1::ListSessionsResponse>("space: 'home'")->sessions_size(), 1);
  EXPECT_EQ(ada.Get<v1::ListSpeakersResponse>("space: 'home'")->speakers_size(), 1);
  constexpr std::string_view kQuestion = "space: 'home' asker: 'Bea' text: 'Where is my trombone?'";
  EXPECT_THAT(root_.Get<v1::AskResponse>(kQuestion)->text(), HasSubstr("stairs"));
  EXPECT_THAT(ada.Get<v1::AskResponse>(kQuestion)->SerializeAsString(), Not(HasSubstr("stairs")));
  EXPECT_THAT(ada.Get<v1::SearchResponse>("space: 'home' text: 'trombone'")->SerializeAsString(),
              Not(HasSubstr("stairs")));
}

TEST_F(ScopesTest, ATokenForOnePersonMakesPrivacyBinding) {
  ASSERT_OK(
      root_.Try("AddTurns", "space: 'home' turns { speaker: 'Ada' text: 'A secret.' privacy {} }"));
  const auto seen_by = [&](const std::string& person, const std::string& asker) {
    return absl::StrCat(With("spaces: 'home' scopes: SCOPE_READ speaker: '" + person + "'")
                            .Get<v1::ListRecordsResponse>("space: 'home' asker: '" + asker + "'")
                            .value());
  };
  EXPECT_THAT(seen_by("Ada", ""), HasSubstr("secret"));
  EXPECT_THAT(seen_by("Bea", "Ada"), Not(HasSubstr("secret")));
}

TEST_F(ScopesTest, TheForgetScopeShowsNothingAndForOnePersonTakesOnlyTheirRecords) {
  const Api ada = With("spaces: 'home' scopes: SCOPE_FORGET speaker: 'Ada'");
  ASSERT_OK_AND_ASSIGN(const auto preview,
                       ada.Get<v1::ForgetResponse>("space: 'home' target { session: 'one' }"));
  EXPECT_EQ(preview.record_count(), 1);
  EXPECT_THAT(preview.records(), IsEmpty());
  EXPECT_EQ(ada.Forget("session: 'two'").value_or(-1), 0);
  EXPECT_EQ(ada.Forget("speaker: 'Bea'").status().code(), StatusCode::kPermissionDenied);
  EXPECT_EQ(ada.Forget("everything: true").status().code(), StatusCode::kPermissionDenied);
  EXPECT_EQ(ada.Try("DeleteSpace", "space: 'home'").code(), StatusCode::kPermissionDenied);
  EXPECT_EQ(ada.Forget("speaker: 'Ada'").value_or(-1), 1);
  EXPECT_EQ(root_.Get<v1::ListSpeakersResponse>("space: 'home'")->speakers_size(), 2);
  EXPECT_OK(With("spaces: 'home' scopes: SCOPE_FORGET").Try("DeleteSpace", "space: 'home'"));
}

TEST_F(ScopesTest, AnExpiredTokenIsRefusedAndItsStreamsEnd) {
  const auto until = [](absl::Duration life) {
    return absl::StrCat("spaces: 'home' scopes: SCOPE_ADMIN expire_time { seconds: ",
                        absl::ToUnixSeconds(absl::Now() + life), " }");
  };
  const auto make = [](const Api& maker, std::string_view token) {
    return maker.Try("CreateToken", absl::StrCat("token {", token, "}"));
  };
  EXPECT_THAT(make(root_, until(-absl::Hours(1))),
              FailsWith(StatusCode::kInvalidArgument, "passed"));
  const Api guest = With(until(absl::Hours(1)));
  EXPECT_OK(make(guest, until(absl::Minutes(5))));
  EXPECT_THAT(make(guest, "spaces: 'home' scopes: SCOPE_READ"),
              FailsWith(StatusCode::kPermissionDenied, "expire"));

  const Api brief = With(until(absl::Seconds(3)));
  EXPECT_EQ(brief.Listen("space: 'home'")->Wait().code(), StatusCode::kUnauthenticated);
  EXPECT_THAT(brief.Try("GetStatus", ""), FailsWith(StatusCode::kUnauthenticated, "expired"));
}

TEST_F(ScopesTest, AWriterGetsReceiptsAndNoContent) {
  ASSERT_OK_AND_ASSIGN(
      const auto again,
      With("spaces: 'home' scopes: SCOPE_WRITE").Get<v1::AddTurnsResponse>(kTurns));
  EXPECT_EQ(again.records(0).id(), root_.Records().at(0).id());
  EXPECT_THAT(again.SerializeAsString(),
              ::testing::AllOf(Not(HasSubstr("canoe")), Not(HasSubstr("Ada"))));
}

TEST_F(ScopesTest, ATenantStaysWithinItsNamespace) {
  const Api tenant = With("spaces: 't/*' scopes: SCOPE_ADMIN");
  ASSERT_OK(tenant.Try("AddTurns", "space: 't/new' turns { text: 'Hello.' }"));
  ASSERT_OK_AND_ASSIGN(const auto spaces, tenant.Get<v1::ListSpacesResponse>(""));
  ASSERT_EQ(spaces.spaces_size(), 1);
  EXPECT_GT(spaces.spaces(0).storage_bytes(), 0);
  EXPECT_EQ(tenant.Get<v1::ListTokensResponse>("")->tokens_size(), 1);
  EXPECT_EQ(tenant.Get<v1::GetStatusResponse>("")->disk_bytes(), 0);
  EXPECT_OK(tenant.Try("CreateToken", "token { spaces: 't/a/*' scopes: SCOPE_READ }"));
  for (const char* wider : {"*", "home", "t2/*"}) {
    EXPECT_EQ(
        tenant
            .Try("CreateToken", absl::StrCat("token { scopes: SCOPE_READ spaces: '", wider, "' }"))
            .code(),
        StatusCode::kPermissionDenied);
  }
  constexpr std::string_view kCap =
      "space { name: 't/new' storage_limit_bytes: 1 } update_mask { paths: 'storage_limit_bytes' }";
  EXPECT_THAT(tenant.Try("UpdateSpace", kCap),
              FailsWith(StatusCode::kPermissionDenied, "operator"));
  ASSERT_OK(root_.Try("UpdateSpace", kCap));
  EXPECT_THAT(tenant.Try("AddTurns", "space: 't/new' turns { text: 'More.' }"),
              FailsWith(StatusCode::kResourceExhausted, "cap"));
}

TEST_F(ScopesTest, RevokingEndsOpenStreamsAndSecretsAreNeverStored) {
  const v1::CreateTokenResponse writer = MakeToken(root_, "spaces: 'home' scopes: SCOPE_WRITE");
  const auto stream = Api(daemon_, writer.secret())
                          .Listen("space: 'home' format { encoding: ENCODING_OPUS_PACKETS }");
  ASSERT_TRUE(stream->Await(v1::ListenResponse::kProgress));
  ASSERT_OK(root_.Try("RevokeToken", "id: '" + writer.token().id() + "'"));
  EXPECT_EQ(stream->Wait().code(), StatusCode::kUnauthenticated);
  EXPECT_THAT(root_.Try("RevokeToken",
                        "id: '" + root_.Get<v1::ListTokensResponse>("")->tokens(0).id() + "'"),
              FailsWith(StatusCode::kFailedPrecondition, "last operator"));

  struct stat info{};
  ASSERT_EQ(stat(daemon_.address().substr(5).c_str(), &info), 0);
  EXPECT_EQ(info.st_mode & 077, 0);
  for (const auto& file : fs::recursive_directory_iterator(daemon_.data_dir())) {
    EXPECT_EQ(file.status().permissions() & (fs::perms::group_all | fs::perms::others_all),
              fs::perms::none)
        << file;
    if (file.is_regular_file()) {
      EXPECT_THAT(ReadFile(file), Not(HasSubstr(secret_.substr(20))));
    }
  }
}

TEST(Access, SpacesWithLikeNamesAndTheSameVoiceShareNothing) {
  const Daemon daemon;
  const Api api(daemon);
  const std::map<std::string, std::string> words = {
      {"home", "canoe"}, {"home1", "trombone"}, {"home-1", "hammock"}};
  for (const auto& [space, word] : words) {
    ASSERT_OK(api.Enroll("Owner of the " + word, {"ada-3", "ada-4"}, space));
    auto request = Proto<v1::AddTurnsRequest>(
        absl::StrCat("space: '", space, "' turns { id: 'same' session: 'same' text: 'I sold the ",
                     word, ".' }"));
    *request.mutable_turns(0)->mutable_audio() = ClipAudio("ada-5");
    ASSERT_OK(api.Call<v1::AddTurnsResponse>(request));
  }
  for (const auto& [space, own] : words) {
    const std::string in = "space: '" + space + "' ";
    std::string seen =
        api.Get<v1::ListSpeakersResponse>(in)->SerializeAsString() +
        api.Get<v1::SearchResponse>(in + "text: 'canoe trombone hammock'")->SerializeAsString() +
        api.Get<v1::AskResponse>(in + "text: 'What was sold?'")->SerializeAsString();
    ASSERT_OK_AND_ASSIGN(const auto items, api.Export(in));
    for (const v1::ExportItem& item : items) seen += item.SerializeAsString();
    for (const auto& [other, word] : words)
      EXPECT_EQ(seen.find(word) != std::string::npos, word == own) << space;
    ASSERT_EQ(api.Records(space).size(), 1);
    EXPECT_EQ(api.Records(space)[0].speaker().name(), "Owner of the " + own);
  }
  ASSERT_OK(api.Forget("everything: true"));
  EXPECT_EQ(api.Records("home1").size() + api.Records("home-1").size(), 2);
}

TEST(Access, MutualTlsAdmitsOnlyClientsWithACertificateAndAToken) {
  Daemon daemon;
  daemon.Stop();
  const auto [certificate, key] = MakeCertificate(daemon.scratch() / "daemon");
  const auto [client_certificate, client_key] = MakeCertificate(daemon.scratch() / "client");
  const auto [other_certificate, other_key] = MakeCertificate(daemon.scratch() / "other");
  const std::string secret = absl::StrReplaceAll(
      Process(daemon.Command({"--create-operator-token"})).Wait().out, {{"\n", ""}});
  const std::string address = FreeTcpAddress();
  daemon.Start({"--listen", address, "--tls-cert", certificate, "--tls-key", key, "--tls-client-ca",
                client_certificate});

  const auto status = [&](const std::shared_ptr<grpc::ChannelCredentials>& credentials,
                          const std::string& token) {
    return Api(grpc::CreateChannel(address, credentials), token).Try("GetStatus", "").code();
  };
  const std::string authority = ReadFile(certificate);
  const auto known =
      grpc::SslCredentials({authority, ReadFile(client_key), ReadFile(client_certificate)});
  EXPECT_EQ(status(known, secret), StatusCode::kOk);
  EXPECT_EQ(status(known, ""), StatusCode::kUnauthenticated);
  EXPECT_EQ(
      status(grpc::SslCredentials({authority, ReadFile(other_key), ReadFile(other_certificate)}),
             secret),
      StatusCode::kUnavailable);
  EXPECT_EQ(status(grpc::SslCredentials({authority, "", ""}), secret), StatusCode::kUnavailable);
  EXPECT_EQ(status(grpc::InsecureChannelCredentials(), secret), StatusCode::kUnavailable);
}

TEST(Access, AnOpenAddressNeedsBothTlsAndTokens) {
  Daemon daemon;
  daemon.Stop();
  const auto [certificate, key] = MakeCertificate(daemon.scratch() / "daemon");
  const Output plain = Process(daemon.Command({"--listen", "0.0.0.0:0"})).Wait();
  EXPECT_EQ(plain.exit_code, 1);
  EXPECT_THAT(plain.err, HasSubstr("--tls-cert"));
  const Output open = Process(daemon.Command({"--listen", "0.0.0.0:0", "--tls-cert", certificate,
                                              "--tls-key", key}))
                          .Wait();
  EXPECT_EQ(open.exit_code, 1);
  EXPECT_THAT(open.err, HasSubstr("--create-operator-token"));
}

}  // namespace
}  // namespace earwitness::testing
