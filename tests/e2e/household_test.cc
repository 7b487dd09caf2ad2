// What a household's page and a backend need: private notes, pauses, watching, owners and metadata.

#include <cstring>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/cpp/client.h"
#include "proto/support/proto_time.h"
#include "tests/e2e/api.h"
#include "tests/e2e/command.h"

namespace earwitness::testing {
namespace {

using absl::StatusCode;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

// One daemon serves every test, each in a space of its own.
class Household : public ::testing::Test {
 protected:
  static void SetUpTestSuite() { daemon = std::make_unique<Daemon>(); }
  static void TearDownTestSuite() { daemon.reset(); }

  template <typename Response>
  Response Get(std::string_view request = "") const {
    const absl::StatusOr<Response> reply = api_.Get<Response>(absl::StrCat(in_, request));
    EXPECT_OK(reply) << request;
    return reply.value_or(Response());
  }
  absl::Status Try(std::string_view method, std::string_view request) const {
    return api_.Try(method, absl::StrCat(in_, request));
  }
  v1::AddTurnsResponse Add(std::string_view turns) const {
    return Get<v1::AddTurnsResponse>(turns);
  }
  v1::Record Hear(std::string_view clip, std::string_view fields = "") const {
    auto request = Proto<v1::AddTurnsRequest>(absl::StrCat(in_, "turns {", fields, "}"));
    *request.mutable_turns(0)->mutable_audio() = ClipAudio(clip);
    return api_.Call<v1::AddTurnsResponse>(request).value().records().at(0);
  }
  std::vector<std::string> Texts(std::string_view request = "") const {
    std::vector<std::string> texts;
    const auto listed = Get<v1::ListRecordsResponse>(request);
    for (const v1::Record& record : listed.records()) texts.push_back(record.text());
    return texts;
  }

  static inline std::unique_ptr<Daemon> daemon;
  const std::string space_ = ::testing::UnitTest::GetInstance()->current_test_info()->name();
  const std::string in_ = "space: '" + space_ + "' ";
  const Api api_{*daemon};
  const CommandLine cli_{*daemon, space_};
};

constexpr std::string_view kOpenTurns = R"(
    turns { session: 'a' capture_time { seconds: 1700000000 } speaker: 'Mia' text: 'My skates are in the shed.' }
    turns { session: 'a' capture_time { seconds: 1700000010 } speaker: 'Ben' text: 'The ladder is in the garage.' }
    turns { session: 'b' capture_time { seconds: 1700090000 } speaker: 'Ada' text: 'The birthday cake is ordered.' })";
constexpr std::string_view kSecretTurns = R"(
    turns { session: 'a' capture_time { seconds: 1700000020 } speaker: 'Ada' device: 'phone' sounds: 'Dog'
            text: 'The birthday present is in the loft.' privacy { people: 'ben' } }
    turns { session: 'a' capture_time { seconds: 1700000025 } role: ROLE_ASSISTANT text: 'Noted: the loft.' })";

TEST_F(Household, APrivateNoteChangesNothingThatAnyoneElseIsTold) {
  Add(kOpenTurns);
  const auto all_told = [&](const std::string& asker) {
    const std::string as = "asker: '" + asker + "' ";
    const std::string now = as + "now { seconds: 1700100000 } prompt_token_budget: 500 ";
    return absl::StrCat(
        Get<v1::AskResponse>(now + "text: 'Where is the birthday present?'"),
        Get<v1::AskResponse>(now + "text: 'How many times did the dog bark?'"),
        Get<v1::SearchResponse>(as + "text: 'birthday present loft' prompt_token_budget: 500"),
        Get<v1::DigestResponse>(as + "now { seconds: 1700000100 }"),
        Get<v1::GetContextResponse>(now), Get<v1::ListRecordsResponse>(as),
        Get<v1::ListSessionsResponse>(as),
        Get<v1::CountRecordsResponse>(as + "facets: [FACET_SPEAKER, FACET_SOUND]"),
        Get<v1::ListDevicesResponse>(as), Get<v1::ListSpeakersResponse>(),
        Get<v1::ForgetResponse>(as + "target { topic: 'birthday present' }"));
  };
  const std::string to_mia = all_told("Mia");
  const std::string to_a_stranger = all_told("");
  const v1::Record secret = Add(kSecretTurns).records().at(0);
  EXPECT_THAT(secret.privacy().people(), ElementsAre("Ben"));
  EXPECT_EQ(all_told("Mia"), to_mia);
  EXPECT_EQ(all_told(""), to_a_stranger);
  EXPECT_EQ(Try("GetRecord", "asker: 'Mia' id: '" + secret.id() + "'").code(),
            StatusCode::kNotFound);
  for (const std::string asker : {"Ada", "Ben"}) {
    EXPECT_THAT(cli_.Text({"ask", "--as", asker, "Where is the birthday present?"}),
                HasSubstr("loft"));
  }
  const auto preview = Get<v1::ForgetResponse>("asker: 'Mia' target { session: 'a' }");
  EXPECT_EQ(preview.record_count(), 4);
  EXPECT_THAT(preview.records(), SizeIs(2));
}

TEST_F(Household, APrivateNoteStaysSoThroughAMergeAndARestore) {
  Add(kOpenTurns);
  Add(kSecretTurns);
  Add("turns { speaker: 'Benjamin' text: 'Hello.' }");
  EXPECT_THAT(Get<v1::MergeSpeakersResponse>("source: 'Ben' target: 'Benjamin'").record_ids(),
              SizeIs(1));
  const CommandLine copy(*daemon, space_ + "-copy");
  copy.Text({"restore", "-"}, cli_.Text({"export"}));
  for (const CommandLine* cli : {&cli_, &copy}) {
    EXPECT_THAT(cli->Text({"records", "--as", "Benjamin"}),
                HasSubstr("loft. [sound: Dog] [private]"));
    EXPECT_THAT(cli->Text({"records", "--as", "Mia"}), Not(HasSubstr("loft")));
  }
}

TEST_F(Household, ANoteIsMadePrivateWithWhatASecondMicrophoneHeardOfIt) {
  const std::string said =
      "capture_time { seconds: 1700000000 } speaker: 'Ada' text: 'It is in the loft.'";
  const std::string id = Hear("ada-1", said + " device: 'hall'").id();
  Hear("ada-1", said + " device: 'kitchen'");
  EXPECT_THAT(cli_.Text({"private", id}), HasSubstr("Only Ada can see it."));
  EXPECT_THAT(Texts(), IsEmpty());
  EXPECT_THAT(cli_.Failure({"private", id, "--undo"}), HasSubstr("--as"));
  cli_.Text({"private", id, "--undo", "--as", "Ada"});
  EXPECT_THAT(Texts(), SizeIs(2));
  EXPECT_THAT(cli_.Failure({"private", id, "--with", "Zed"}), HasSubstr("Zed"));
  EXPECT_THAT(cli_.Failure({"remember", "--private", "A secret."}), HasSubstr("name its speaker"));
}

TEST_F(Household, TheOwnerSpeaksAndAsksUnlessTheVoiceIsAnothers) {
  EXPECT_THAT(cli_.Text({"spaces", "create", "--owner", "Ada"}), HasSubstr("Ada"));
  EXPECT_THAT(cli_.Text({"remember", "--private", "My canoe is in the boathouse."}),
              HasSubstr("Only Ada"));
  EXPECT_THAT(cli_.Text({"ask", "Where is my canoe?"}), HasSubstr("boathouse"));
  EXPECT_THAT(Texts("asker: 'Someone else'"), IsEmpty());
  EXPECT_EQ(Hear("ada-1").speaker().name(), "Ada");
  EXPECT_EQ(Hear("dov-1").speaker().display_name(), "Unknown voice 1");

  auto spoken = Proto<v1::AskRequest>(in_);
  *spoken.mutable_audio() = ClipAudio("question-canoe");
  ASSERT_OK_AND_ASSIGN(const auto answer, api_.Call<v1::AskResponse>(spoken));
  const bool by_her_voice = answer.asker().name() == "Ada" && answer.asker().confidence() < 1;
  EXPECT_EQ(absl::StrContains(absl::StrCat(answer), "boathouse"), by_her_voice);

  cli_.Text({"spaces", "set", "--owner", "none"});
  EXPECT_FALSE(Add("turns { text: 'Hello.' }").records().at(0).has_speaker());
}

TEST_F(Household, UnknownVoicesKeepTheirNumbersAndGoByThem) {
  Hear("ada-1");
  const std::string id = Hear("dov-1").speaker().id();
  cli_.Text({"speakers", "rename", "unknown voice 1", "Ada"});
  for (const char* command : {"speakers", "records"}) {
    EXPECT_THAT(cli_.Text({command}), AllOf(HasSubstr("Unknown voice 2"), Not(HasSubstr(id))));
  }
  EXPECT_THAT(Texts("filter { speakers: 'Unknown voice 2' }"), SizeIs(1));
}

TEST_F(Household, MetadataIsKeptFilteredOnAndNoCauseOfConflict) {
  constexpr std::string_view kTurns = R"(
      turns { id: '1' text: 'A canoe.' metadata [{ key: 'a' value: '1' }, { key: 'b' value: '2' },
                                               { key: 'c' value: '3' }, { key: 'd' value: '' }] }
      turns { id: '2' text: 'A red canoe.' metadata { key: 'a' value: '1' } })";
  EXPECT_EQ(Add(kTurns).records().at(0).metadata().at("b"), "2");
  for (int i = 0; i < 5; ++i) EXPECT_EQ(Add(kTurns).repeated_count(), 2);
  EXPECT_THAT(Texts("filter { metadata { key: 'a' value: '1' } }"), SizeIs(2));
  EXPECT_THAT(Texts("filter { metadata { key: 'a' value: '2' } }"), IsEmpty());
  EXPECT_THAT(cli_.Text({"search", "--metadata", "a=1", "--metadata", "b=2", "red canoe"}),
              AllOf(HasSubstr("A canoe"), Not(HasSubstr("red"))));
  EXPECT_THAT(Try("AddTurns", "turns { text: 'x' metadata { key: '' } }"),
              FailsWith(StatusCode::kInvalidArgument, "metadata key"));

  const auto stream = api_.Listen(in_ + "metadata { key: 'call' value: '7' }");
  stream->Send("transcript { text: 'From a stream.' }");
  ASSERT_OK(stream->Finish());
  EXPECT_THAT(Texts("filter { metadata { key: 'call' value: '7' } }"),
              ElementsAre("From a stream."));
}

TEST_F(Household, ListsNewestFirstAndCountsByDay) {
  Add(absl::StrCat("time_zone: 'Asia/Tokyo'", kOpenTurns));
  const auto first = Get<v1::ListRecordsResponse>("newest_first: true page_size: 2");
  EXPECT_THAT(first.records().at(0).text(), HasSubstr("cake"));
  EXPECT_THAT(Texts("newest_first: true page_token: '" + first.next_page_token() + "'"),
              ElementsAre(HasSubstr("skates")));
  EXPECT_EQ(cli_.Json({"sessions", "--newest-first", "--limit", "1"})["sessions"][0]["id"], "b");
  const auto days = Get<v1::CountRecordsResponse>("facets: FACET_DAY");
  ASSERT_THAT(days.counts(), SizeIs(2));
  EXPECT_EQ(days.counts(0).day(), "2023-11-15");
  EXPECT_EQ(days.counts(0).count(), 2);
  EXPECT_EQ(Get<v1::CountRecordsResponse>().counts().at(0).count(), 3);
}

TEST_F(Household, TheTimelineOfYesterdayIsYesterday) {
  cli_.Text({"remember", "--as", "Ada", "--at", "yesterday", "I", "sold", "the", "canoe."});
  cli_.Text({"remember", "--as", "Ben", "--at", "yesterday", "I mended the fence."});
  cli_.Text({"remember", "--as", "Ada", "Yesterday was wet."});
  EXPECT_THAT(cli_.Text({"timeline", "yesterday"}),
              AllOf(HasSubstr("sold the canoe"), HasSubstr("fence"), Not(HasSubstr("wet"))));
  EXPECT_THAT(cli_.Text({"timeline", "Ada", "yesterday"}),
              AllOf(HasSubstr("canoe"), Not(HasSubstr("fence"))));
}

TEST_F(Household, APauseKeepsNothingEvenIfItIsUploadedLater) {
  EXPECT_THAT(cli_.Text({"pause", "2h"}), HasSubstr("paused until"));
  const absl::Time during = absl::Now();
  const auto stream = api_.Listen(in_ +
                                  "device: 'kitchen' format { encoding: ENCODING_PCM_S16LE "
                                  "sample_rate_hz: 16000 channels: 1 }");
  stream->SendAudio(ClipPcm("ada-1") + SilencePcm(2));
  EXPECT_TRUE(stream->Await(v1::ListenResponse::kTranscript));
  EXPECT_THAT(cli_.Text({"status"}), AllOf(HasSubstr("kitchen"), HasSubstr("paused until")));
  ASSERT_OK(stream->Finish());
  EXPECT_GT(stream->replies().back().progress().paused_count(), 0);
  EXPECT_THAT(Get<v1::ListDevicesResponse>("listening {}").devices(), IsEmpty());
  EXPECT_EQ(Add("turns { speaker: 'Guest' text: 'Dropped.' }").paused_count(), 1);
  cli_.Text({"remember", "Chosen."});

  EXPECT_THAT(cli_.Text({"resume"}), HasSubstr("is on"));
  auto late = Proto<v1::AddTurnsRequest>(in_ + "turns { text: 'Late.' } turns { text: 'After.' }");
  *late.mutable_turns(0)->mutable_capture_time() = ToProto(during);
  EXPECT_EQ(api_.Call<v1::AddTurnsResponse>(late).value().paused_count(), 1);
  EXPECT_THAT(Texts(), ElementsAre("Chosen.", "After."));
  EXPECT_THAT(Get<v1::ListSpeakersResponse>().speakers(), IsEmpty());
  EXPECT_THAT(cli_.Failure({"pause", "30"}), HasSubstr("unit"));
  EXPECT_THAT(Try("PauseListening", ""), FailsWith(StatusCode::kInvalidArgument, "duration"));
}

TEST_F(Household, APauseIsAGapInADevicesListening) {
  const absl::Time start = absl::Now() - absl::Seconds(5);
  cli_.Text({"pause"});
  cli_.Text({"resume"});
  const auto stream = api_.Listen(absl::StrCat(
      in_,
      "device: 'hall' format { encoding: ENCODING_PCM_S16LE sample_rate_hz: 16000 channels: 1 }",
      "start_time { seconds: ", absl::ToUnixSeconds(start), " }"));
  stream->SendAudio(SilencePcm(absl::ToDoubleSeconds(absl::Now() - start) + 3));
  ASSERT_OK(stream->Finish());
  const v1::Device hall = Get<v1::ListDevicesResponse>("listening {}").devices().at(0);
  EXPECT_FALSE(hall.connected());
  ASSERT_THAT(hall.listening(), SizeIs(2));
  EXPECT_EQ(FromProto(hall.last_listening_time()), FromProto(hall.listening(1).end_time()));
}

TEST_F(Household, AWatchResumesFromItsCursorAndSaysWhenSomethingHasGone) {
  ASSERT_OK_AND_ASSIGN(const Client client, Client::Create({.address = daemon->address()}));
  auto request = Proto<v1::WatchRequest>(in_ + "asker: 'Mia' filter { sessions: 'a' }");
  const auto first_message = [&] {
    v1::WatchResponse first;
    const absl::Status status = client.Watch(request, [&](const v1::WatchResponse& news) {
      first = news;
      return absl::AbortedError("enough");
    });
    EXPECT_EQ(status.message(), "enough");
    request.set_cursor(first.cursor());
    return first;
  };
  EXPECT_THAT(first_message().records(), IsEmpty());
  Add(kOpenTurns);
  Add(kSecretTurns);
  const v1::WatchResponse news = first_message();
  EXPECT_THAT(news.records(), SizeIs(2));
  EXPECT_FALSE(news.forgotten());
  ASSERT_OK(api_.Forget("speaker: 'Mia'", space_));
  EXPECT_TRUE(first_message().forgotten());
  EXPECT_FALSE(first_message().forgotten());
  EXPECT_THAT(Try("Watch", "cursor: 'x'"), FailsWith(StatusCode::kInvalidArgument, "cursor"));

  Process watch(
      {ProgramPath("earwitness"), "--server", daemon->address(), "--space", space_, "watch"});
  ASSERT_TRUE(Eventually([&] { return absl::StrContains(watch.Errors(), "watching"); }));
  cli_.Text({"remember", "--as", "Ada", "Fresh news."});
  EXPECT_TRUE(Eventually([&] { return absl::StrContains(watch.Printed(), "Ada  Fresh news."); }));
  EXPECT_THAT(watch.Printed(), Not(HasSubstr("ladder")));
}

TEST_F(Household, ANoteThatIsNotKeptIsNotCalledRemembered) {
  cli_.Text({"remember", "--as", "Ada", "Hello."});
  cli_.Text({"speakers", "opt-out", "Ada", "--yes"});
  EXPECT_THAT(cli_.Failure({"remember", "--as", "Ada", "Hello again."}),
              HasSubstr("nothing was kept"));
}

TEST_F(Household, ASpaceMayBeNamedByARealUserId) {
  for (const char* name : {"auth0|64f1", "o'neil+home@example.com", "tel:+442079460000"}) {
    const CommandLine user(*daemon, name);
    user.Text({"remember", name});
    EXPECT_THAT(user.Records(), SizeIs(1));
    EXPECT_THAT(cli_.Text({"spaces"}), HasSubstr(name));
  }
}

TEST_F(Household, TwelveSecondsOfStereoAtCdRateEnrol) {
  const std::string pcm = ClipPcm("ada-1") + ClipPcm("ada-2") + ClipPcm("ada-3") + SilencePcm(12);
  std::vector<float> samples(size_t{12} * 44100 * 2);
  for (size_t i = 0; i < samples.size(); ++i) {
    int16_t sample = 0;
    std::memcpy(&sample, &pcm[i / 2 * 16000 / 44100 * 2], sizeof(sample));
    samples[i] = static_cast<float>(sample) / 32768;
  }
  auto request =
      Proto<v1::EnrollSpeakerRequest>(in_ +
                                      "name: 'Ada' clips { format { encoding: ENCODING_PCM_F32LE "
                                      "sample_rate_hz: 44100 channels: 2 } }");
  request.mutable_clips(0)->mutable_content()->mutable_data()->assign(
      reinterpret_cast<const char*>(samples.data()), samples.size() * sizeof(float));
  ASSERT_OK_AND_ASSIGN(const auto reply, api_.Call<v1::EnrollSpeakerResponse>(request));
  EXPECT_TRUE(reply.speaker().enrolled());
}

}  // namespace
}  // namespace earwitness::testing
