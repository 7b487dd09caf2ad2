#include "absl/strings/str_cat.h"
#include "google/protobuf/util/message_differencer.h"
#include "server/audio/decoder.h"
#include "tests/e2e/api.h"
#include "tests/support/stored_bytes/stored_bytes.h"

namespace earwitness::testing {
namespace {

using absl::StatusCode;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

constexpr std::string_view kPcm = "format { encoding: ENCODING_PCM_S16LE sample_rate_hz: 16000 }";
constexpr std::string_view kHistory = R"(space: 'home'
    turns { id: 'a1' session: 'a' speaker: 'Ada' capture_time { seconds: 1000 } text: 'The canoe is stored behind the garage.' }
    turns { id: 'a2' session: 'a' role: ROLE_ASSISTANT capture_time { seconds: 1005 } text: 'Noted.' }
    turns { id: 'a3' session: 'a' speaker: 'Bea' capture_time { seconds: 1010 } text: 'I planted forty tulips.' delivery: 'happy' }
    turns { id: 'b1' session: 'b' speaker: 'Ada' capture_time { seconds: 9000 } text: 'The soup needs more pepper.' }
    turns { id: 'b2' session: 'b' capture_time { seconds: 9010 } sounds: 'Dog' })";

class PrivacyTest : public ::testing::Test {
 protected:
  Api api() const { return Api(daemon_); }

  std::vector<std::string> Ids(std::string_view space = "home") const {
    std::vector<std::string> ids;
    for (const v1::Record& record : api().Records(space)) ids.push_back(record.external_id());
    return ids;
  }

  v1::AddTurnsResponse Say(std::string_view clip) const {
    auto request = Proto<v1::AddTurnsRequest>("space: 'home' turns {}");
    *request.mutable_turns(0)->mutable_audio() = ClipAudio(clip);
    return api().Call<v1::AddTurnsResponse>(request).value();
  }

  void SetPolicy(std::string_view part, std::string_view value) const {
    ASSERT_OK(
        api().Try("UpdateSpace", absl::StrCat("space { name: 'home' policy { ", part, value,
                                              " } } update_mask { paths: 'policy.", part, "' }")));
  }

  absl::StatusOr<v1::RestoreResponse> Restore(const std::vector<v1::ExportItem>& items,
                                              std::string_view fields) const {
    auto request = Proto<v1::RestoreRequest>(fields);
    request.mutable_items()->Add(items.begin(), items.end());
    return api().Call<v1::RestoreResponse>(request);
  }

  Daemon daemon_{{"--log-level", "debug"}};
};

TEST_F(PrivacyTest, EachKindOfTargetForgetsItsRecordsAndTheRepliesToThem) {
  const auto left_by = [&](std::string_view target) {
    api().Try("DeleteSpace", "space: 'home'").IgnoreError();
    EXPECT_OK(api().Try("AddTurns", kHistory));
    EXPECT_OK(
        api().Forget(target.empty() ? "record_ids: '" + api().Records().at(0).id() + "'" : target));
    const std::vector<std::string> left = Ids();
    // A repeated import brings nothing back.
    EXPECT_EQ(api().Get<v1::AddTurnsResponse>(kHistory)->forgotten_count(), 5 - left.size())
        << target;
    EXPECT_EQ(Ids(), left);
    return left;
  };
  EXPECT_THAT(left_by(""), ElementsAre("a3", "b1", "b2"));
  EXPECT_THAT(left_by("topic: 'canoe storage'"), ElementsAre("a3", "b1", "b2"));
  EXPECT_THAT(left_by("session: 'a'"), ElementsAre("b1", "b2"));
  EXPECT_THAT(left_by("captured { start_time { seconds: 1008 } end_time { seconds: 9005 } }"),
              ElementsAre("a1", "a2", "b2"));
  EXPECT_THAT(left_by("speaker: 'Ada' session: 'b'"), ElementsAre("a1", "a2", "a3", "b2"));
  EXPECT_THAT(left_by("speaker: 'Ada'"), ElementsAre("a3", "b2"));
  EXPECT_EQ(api().Get<v1::ListSpeakersResponse>("space: 'home'")->speakers_size(), 1);
  EXPECT_THAT(left_by("everything: true"), IsEmpty());
  EXPECT_THAT(api().Get<v1::ListSpeakersResponse>("space: 'home'")->speakers(), IsEmpty());
  EXPECT_EQ(api()
                .Get<v1::AddTurnsResponse>(absl::StrCat(kHistory, "include_forgotten: true"))
                ->added_count(),
            5);

  EXPECT_THAT(api().Forget(""), FailsWith(StatusCode::kInvalidArgument, "the target needs"));
  constexpr std::string_view kSession = "space: 'home' target { session: 'a' }";
  ASSERT_OK_AND_ASSIGN(const auto preview, api().Get<v1::ForgetResponse>(kSession));
  EXPECT_EQ(preview.records_size(), 3);
  ASSERT_OK(
      api().Try("AddTurns", "space: 'home' turns { session: 'a' text: 'Not in the preview.' }"));
  EXPECT_THAT(
      api().Try("Forget", absl::StrCat(kSession, "confirmation: '", preview.confirmation(), "'")),
      FailsWith(StatusCode::kAborted, "preview again"));
  EXPECT_EQ(Ids().size(), 6);
}

TEST_F(PrivacyTest, AForgottenMarkerIsInNoReplyLogOrFileAfterARestart) {
  const std::string marker = "xylozanzibar";
  ASSERT_OK(api().Try("AddTurns", kHistory));
  ASSERT_OK(api().Try(
      "AddTurns",
      absl::StrCat("space: 'home' turns { id: '", marker, "' session: '", marker, "' speaker: '",
                   marker, "' sounds: '", marker, "' text: 'The safe word is ", marker, ".' }")));
  daemon_.Stop();
  daemon_.Start({"--log-level", "debug"});
  const auto replies = [&] {
    std::string seen =
        api()
            .Get<v1::AskResponse>("space: 'home' text: 'What is the safe word?'")
            ->SerializeAsString() +
        api().Get<v1::SearchResponse>("space: 'home' text: '" + marker + "'")->SerializeAsString() +
        api().Get<v1::ListSessionsResponse>("space: 'home'")->SerializeAsString();
    const auto items = api().Export("space: 'home'");
    for (const v1::ExportItem& item : items.value()) seen += item.SerializeAsString();
    return seen;
  };
  ASSERT_THAT(replies(), HasSubstr(marker));
  ASSERT_THAT(FilesHolding(daemon_.data_dir(), marker), Not(IsEmpty()));

  ASSERT_OK(api().Forget("speaker: '" + marker + "'"));
  EXPECT_THAT(replies(), Not(HasSubstr(marker)));
  EXPECT_FALSE(api().Forget("speaker: '" + marker + "'").ok());
  daemon_.Kill();
  daemon_.Start();
  EXPECT_THAT(replies(), Not(HasSubstr(marker)));
  ASSERT_OK(api().Try("Purge", ""));
  EXPECT_THAT(FilesHolding(daemon_.data_dir(), marker), IsEmpty());
  EXPECT_THAT(daemon_.log(), Not(HasSubstr(marker)));
  EXPECT_EQ(Ids().size(), 5);
}

TEST_F(PrivacyTest, NeitherAnUtteranceInFlightNorAResentStreamBringsAnythingBack) {
  const std::string start = absl::StrCat(
      "space: 'home' stream_id: 'mic' session: 's' start_time { seconds: 1000 } ", kPcm);
  const std::string first = ClipPcm("ada-1") + SilencePcm(2);
  const std::string second = ClipPcm("ada-2");
  const auto stream = api().Listen(start);
  stream->SendAudio(first + second.substr(0, 32000));
  ASSERT_TRUE(stream->Await(v1::ListenResponse::kStored));
  ASSERT_EQ(api().Forget("session: 's'").value(), 1);
  stream->SendAudio(second.substr(32000));
  ASSERT_OK(stream->Finish());
  EXPECT_THAT(Ids(), IsEmpty());

  const auto resent = api().Listen(start);
  resent->SendAudio(first + second);
  ASSERT_OK(resent->Finish());
  EXPECT_THAT(resent->records(), IsEmpty());
  EXPECT_THAT(Ids(), IsEmpty());
  EXPECT_THAT(api().Get<v1::ListSpeakersResponse>("space: 'home'")->speakers(), IsEmpty());
}

TEST_F(PrivacyTest, AStalledExportIsCutOffByAForget) {
  ASSERT_OK(api().Try("AddTurns", kHistory));
  // Far more than gRPC will buffer for a client that does not read.
  v1::ExportItem item = api().Export("space: 'home' speaker: 'Bea'")->at(2);
  v1::Record& record = *item.mutable_record()->mutable_record();
  record.clear_external_id();
  record.set_text(std::string(16000, ' '));
  for (int batch = 0; batch < 10; ++batch) {
    std::vector<v1::ExportItem> items;
    for (int i = 1; i <= 200; ++i) {
      record.set_id(absl::StrCat(absl::Hex(batch * 200 + i, absl::kZeroPad16)));
      items.push_back(item);
    }
    ASSERT_OK(Restore(items, "space: 'home'"));
  }
  grpc::ClientContext context;
  const auto stalled = api().StartExport("space: 'home'", context);
  v1::ExportResponse reply;
  ASSERT_TRUE(stalled->Read(&reply));
  ASSERT_OK(api().Forget("session: 'b'"));
  while (stalled->Read(&reply)) EXPECT_NE(reply.item().record().record().session(), "b");
  EXPECT_EQ(stalled->Finish().error_code(), grpc::StatusCode::CANCELLED);
}

TEST_F(PrivacyTest, AnExportRestoresWholeAndSkipsWhatWasForgotten) {
  ASSERT_OK(api().Try(
      "CreateSpace",
      "space { name: 'home' time_zone: 'Asia/Tokyo' vocabulary: 'Lisbon' policy { audio {} } }"));
  ASSERT_OK(api().Enroll("Ada", {"ada-3", "ada-4", "ada-5"}));
  auto teach = Proto<v1::TeachSoundRequest>("space: 'home' name: 'Front door'");
  *teach.add_clips() = ClipAudio("doorbell-1");
  ASSERT_OK(api().Call<v1::TeachSoundResponse>(teach));
  ASSERT_OK(api().Try("AddTurns", kHistory));
  const auto stream = api().Listen(absl::StrCat("space: 'home' device: 'hall' ", kPcm));
  stream->SendAudio(ClipPcm("whisper") + SilencePcm(2) + ClipPcm("dov-1"));
  ASSERT_OK(stream->Finish());

  ASSERT_OK_AND_ASSIGN(const auto items, api().Export("space: 'home'"));
  ASSERT_EQ(Restore(items, "space: 'copy'")->added_count(), 7);
  ASSERT_OK_AND_ASSIGN(auto copied, api().Export("space: 'copy'"));
  ASSERT_EQ(copied.size(), items.size());
  copied[0].mutable_space()->set_name("home");
  copied[0].mutable_space()->set_storage_bytes(items[0].space().storage_bytes());
  for (size_t i = 0; i < items.size(); ++i) {
    EXPECT_TRUE(google::protobuf::util::MessageDifferencer::Equals(items[i], copied[i]))
        << items[i].DebugString() << copied[i].DebugString();
  }
  EXPECT_EQ(Restore(items, "space: 'copy'")->repeated_count(), 7);
  EXPECT_EQ(api().Export("space: 'home' speaker: 'Bea'")->size(), 4);

  ASSERT_OK(api().Forget("everything: true"));
  EXPECT_EQ(Restore(items, "space: 'home'")->forgotten_count(), 7);
  EXPECT_EQ(api().Export("space: 'home'")->size(), 2);
  EXPECT_EQ(Restore(items, "space: 'home' include_forgotten: true")->added_count(), 7);
  EXPECT_EQ(api().Export("space: 'home'")->size(), items.size());

  copied.end()[-2].mutable_record()->mutable_record()->set_id("nonsense");
  EXPECT_THAT(Restore(copied, "space: 'third'"),
              FailsWith(StatusCode::kInvalidArgument, "is not an id"));
  EXPECT_EQ(api().Try("GetSpace", "space: 'third'").code(), StatusCode::kNotFound);
}

TEST_F(PrivacyTest, AKindThatIsOffOrHasExpiredAbstainsAsNotKept) {
  ASSERT_OK(api().Try("AddTurns", kHistory));
  const auto ask = [&](std::string_view text) {
    return api().Get<v1::AskResponse>(absl::StrCat("space: 'home' text: '", text, "'")).value();
  };
  constexpr std::string_view kHow = "How did Bea sound when she talked about the tulips?";
  EXPECT_THAT(ask(kHow).text(), HasSubstr("happy"));
  SetPolicy("delivery", "{ period { seconds: 1 } }");
  ASSERT_TRUE(Eventually([&] { return api().Records().at(2).delivery().empty(); }));
  EXPECT_EQ(ask(kHow).abstention().reason(), v1::Abstention::REASON_NOT_KEPT);
  EXPECT_THAT(ask("Where is the canoe stored?").text(), HasSubstr("garage"));

  SetPolicy("words", "{ off: true }");
  EXPECT_EQ(ask("Where is the canoe stored?").abstention().reason(),
            v1::Abstention::REASON_NOT_KEPT);
  EXPECT_EQ(Say("ada-1").records(0).text(), "");
  ASSERT_OK(api().Try("Purge", ""));
  EXPECT_THAT(FilesHolding(daemon_.data_dir(), "canoe"), IsEmpty());
}

TEST_F(PrivacyTest, AudioIsKeptOnlyOnceAskedFor) {
  const auto play = [&](const v1::Record& record) {
    return api().Get<v1::GetRecordAudioResponse>("space: 'home' id: '" + record.id() + "'");
  };
  EXPECT_THAT(play(Say("ada-1").records(0)), FailsWith(StatusCode::kNotFound, "not kept"));
  SetPolicy("audio", "{}");
  const v1::Record record = Say("ada-2").records(0);
  ASSERT_OK_AND_ASSIGN(const auto kept, play(record));
  EXPECT_GT(DecodeClip(kept.audio(), absl::Minutes(1))->size(), 2 * kTimelineRateHz);
  SetPolicy("audio", "{ off: true }");
  EXPECT_FALSE(play(record).ok());
}

TEST_F(PrivacyTest, OptedOutAndUnenrolledSpeechIsDropped) {
  ASSERT_OK(api().Enroll("Ada", {"ada-3", "ada-4", "ada-5"}));
  ASSERT_OK(api().Enroll("Dov", {"dov-3", "dov-4", "dov-5"}));
  ASSERT_EQ(Say("dov-1").records_size(), 1);
  ASSERT_OK(api().Try(
      "UpdateSpeaker",
      "space: 'home' speaker { id: 'Dov' opted_out: true } update_mask { paths: 'opted_out' }"));
  EXPECT_THAT(Say("dov-2").records(), IsEmpty());
  SetPolicy("enrolled_only", ": true");
  EXPECT_THAT(Say("finn-1").records(), IsEmpty());
  EXPECT_EQ(Say("ada-1").records_size(), 1);
  EXPECT_EQ(Ids().size(), 1);
  EXPECT_EQ(api().Get<v1::ListSpeakersResponse>("space: 'home'")->speakers_size(), 2);
}

TEST_F(PrivacyTest, ACorrectionReplacesTheWordsEverywhere) {
  ASSERT_OK(api().Try("AddTurns", kHistory));
  ASSERT_OK(
      api().Try("UpdateRecord",
                "space: 'home' update_mask { paths: ['text', 'sounds'] } record { id: '" +
                    api().Records().at(0).id() +
                    "' text: 'The kayak is stored in the attic.' sounds { label: 'Rain' } }"));
  ASSERT_OK_AND_ASSIGN(const auto found,
                       api().Get<v1::SearchResponse>("space: 'home' text: 'attic'"));
  EXPECT_EQ(found.hits(0).record().external_id(), "a1");
  EXPECT_EQ(found.hits(0).record().sounds(0).label(), "Rain");
  ASSERT_OK(api().Try("Purge", ""));
  EXPECT_THAT(FilesHolding(daemon_.data_dir(), "garage"), IsEmpty());
}

}  // namespace
}  // namespace earwitness::testing
