#ifndef EARWITNESS_TESTS_SERVER_INGEST_INGEST_FIXTURE_H_
#define EARWITNESS_TESTS_SERVER_INGEST_INGEST_FIXTURE_H_

#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "models/models.h"
#include "proto/support/proto_time.h"
#include "server/audio/decoder.h"
#include "server/ingest/ingest.h"
#include "storage/store.h"
#include "tests/support/testing.h"

namespace earwitness::testing {

using Samples = std::vector<float>;

inline constexpr std::string_view kSpace = "home";
inline constexpr absl::Time kMorning = absl::FromUnixSeconds(1'700'000'000);

inline Samples Silence(double seconds) { return Samples(seconds * kTimelineRateHz); }

// A clip of tests/fixtures, such as "ada-1".
inline Samples Clip(std::string_view name, float gain = 1) {
  v1::Audio audio;
  audio.mutable_format()->set_encoding(v1::AudioFormat::ENCODING_OPUS_CONTAINER);
  audio.mutable_content()->set_data(
      ReadFile(SourcePath(absl::StrCat("tests/fixtures/", name, ".opus"))));
  Samples samples = DecodeClip(audio, absl::Minutes(1)).value();
  for (float& sample : samples) sample *= gain;
  return samples;
}

inline Samples Join(std::initializer_list<Samples> parts) {
  Samples all;
  for (const Samples& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

inline absl::Duration LengthOf(const Samples& samples) {
  return SamplesToDuration(std::ssize(samples));
}

inline v1::Audio Pcm(absl::Span<const float> samples) {
  v1::Audio audio;
  audio.mutable_format()->set_encoding(v1::AudioFormat::ENCODING_PCM_F32LE);
  audio.mutable_format()->set_sample_rate_hz(kTimelineRateHz);
  audio.mutable_content()->set_data(std::string_view(reinterpret_cast<const char*>(samples.data()),
                                                     samples.size() * sizeof(float)));
  return audio;
}

// Ingest over a real store and the real models, with one space.
class IngestFixture : public ::testing::Test {
 protected:
  IngestFixture() { Restart(); }

  static const Models& models() {
    static const std::unique_ptr<Models> loaded =
        Models::Load(TestModelsPath(), {.second_opinion = true}).value();
    return *loaded;
  }

  void Restart(Ingest::Options options = {}) {
    ingest_.reset();
    store_.reset();
    store_ = Store::Open({.directory = folder_.path() / "data"}).value();
    ingest_ = std::make_unique<Ingest>(*store_, models(), std::move(options));
  }

  Space& space() { return *store_->FindOrCreate(kSpace, "").value(); }

  std::vector<v1::Record> Records() {
    const SpaceView view = store_->Read(kSpace).value();
    const RecordReader reader(view, {});
    std::vector<v1::Record> records;
    for (const Row row : view->rows()) records.push_back(reader.Render(row));
    return records;
  }

  std::vector<v1::Record> Speech() {
    std::vector<v1::Record> records = Records();
    std::erase_if(records,
                  [](const auto& record) { return record.role() == v1::ROLE_UNSPECIFIED; });
    return records;
  }

  size_t VoiceCount() { return store_->Read(kSpace).value()->voices().size(); }

  // From the person's clips 3 to 5, which leaves 1 and 2 to test with.
  v1::Speaker Enroll(std::string_view name, std::string_view clips) {
    v1::EnrollSpeakerRequest request;
    request.set_space(kSpace);
    request.set_name(name);
    for (const int n : {3, 4, 5}) *request.add_clips() = Pcm(Clip(absl::StrCat(clips, "-", n)));
    return ingest_->Enroll(request).value().speaker();
  }

  void ChangePolicy(const std::function<void(stored::Policy&)>& edit) {
    stored::Change change;
    *change.mutable_settings() = space().head().settings();
    edit(*change.mutable_settings()->mutable_policy());
    ASSERT_OK(space().Write(change));
  }

  void Forget(const v1::Record& record) {
    stored::Change change;
    change.add_forget_records(ParseId(record.id()));
    ASSERT_OK(space().Write(change));
  }

  TempDir folder_;
  std::unique_ptr<Store> store_;
  std::unique_ptr<Ingest> ingest_;
};

}  // namespace earwitness::testing

#endif  // EARWITNESS_TESTS_SERVER_INGEST_INGEST_FIXTURE_H_
