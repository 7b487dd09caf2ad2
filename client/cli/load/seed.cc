#include "client/cli/load/seed.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "client/cli/load/bundled.h"
#include "proto/support/proto_time.h"
#include "proto/support/status_macros.h"

namespace earwitness::load {
namespace {

// About 20 s of embedding, after which a statement recurs with other asides.
constexpr int64_t kMaxStatements = 8000;
constexpr int64_t kMaxAsides = 200;
constexpr int kBatch = 250;
// An aside is about half as long as a statement, and weighs that much in their joint embedding.
constexpr float kAsideWeight = 0.5F;
// Each value of a clip's vectors, and each of its measures, moves by up to this share of itself.
constexpr float kVectorJitter = 0.4F;
constexpr float kMeasureJitter = 0.02F;
constexpr int kSessionRecords = 12;
constexpr absl::Duration kTurnSpacing = absl::Seconds(8);
constexpr absl::Duration kHistory = absl::Hours(365 * 24);

std::vector<float> Values(const v1::Embedding& embedding) {
  std::vector<float> values;
  values.reserve(embedding.int8_values().size());
  for (const char byte : embedding.int8_values()) {
    values.push_back(static_cast<float>(static_cast<int8_t>(byte)) * embedding.scale());
  }
  return values;
}

float Length(const std::vector<float>& values) {
  float sum = 0;
  for (const float value : values) sum += value * value;
  return std::sqrt(sum);
}

// Points the embedding along `values`, and keeps its length.
void Redirect(v1::Embedding& embedding, const std::vector<float>& values) {
  float peak = 0;
  for (const float value : values) peak = std::max(peak, std::abs(value));
  if (peak == 0) return;
  embedding.set_scale(peak / 127 * Length(Values(embedding)) / Length(values));
  std::string& bytes = *embedding.mutable_int8_values();
  for (size_t i = 0; i < values.size(); ++i) {
    bytes[i] = static_cast<char>(std::lround(127 * values[i] / peak));
  }
}

template <typename Floats>
void Jitter(Floats& values, float share, Random& random) {
  std::uniform_real_distribution<float> factor(1 - share, 1 + share);
  for (float& value : values) value *= factor(random);
}

void Perturb(v1::Embedding& embedding, Random& random) {
  std::vector<float> values = Values(embedding);
  Jitter(values, kVectorJitter, random);
  Redirect(embedding, values);
}

// Seeding is no part of the measurement, so it waits out the daemon's limit on calls a second.
template <typename Call>
absl::Status Patiently(const Call& call) {
  absl::Status status = call();
  for (absl::Duration pause = absl::Milliseconds(50);
       absl::IsResourceExhausted(status) && pause < absl::Seconds(5); pause *= 2) {
    absl::SleepFor(pause);
    status = call();
  }
  return status;
}

std::vector<v1::Turn> Examples(int64_t records, Random& random) {
  std::vector<v1::Turn> turns;
  const absl::Time start = absl::Now() - kHistory;
  const auto add = [&](std::string_view kind) -> v1::Turn& {
    v1::Turn& turn = turns.emplace_back();
    turn.set_id(absl::StrCat(kind, turns.size()));
    turn.set_session(turn.id());
    *turn.mutable_capture_time() = ToProto(start + absl::Minutes(turns.size()));
    return turn;
  };
  for (const BundledClip& clip : BundledClips()) {
    v1::Turn& turn = add("clip");
    turn.set_speaker(clip.speaker);
    turn.mutable_speaker()->front() = absl::ascii_toupper(clip.speaker.front());
    turn.set_text(Statement(random));
    turn.mutable_audio()->mutable_format()->set_encoding(v1::AudioFormat::ENCODING_OPUS_CONTAINER);
    turn.mutable_audio()->mutable_content()->set_data(clip.ogg_opus);
  }
  for (int64_t i = 0; i < std::min(records, kMaxStatements); ++i) {
    add("statement").set_text(Statement(random));
  }
  for (int64_t i = 0; i < std::min(records, kMaxAsides); ++i) add("aside").set_text(Aside(random));
  return turns;
}

}  // namespace

// NOLINTNEXTLINE(cert-msc51-cpp): every run seeds the same records.
Seeder::Seeder(Client client) : client_(std::move(client)) {}

absl::StatusOr<Seeder> Seeder::Create(Client client, const std::string& scratch, int64_t records,
                                      const Progress& progress) {
  Seeder seeder(std::move(client));
  const std::vector<v1::Turn> turns = Examples(records, seeder.random_);
  for (size_t first = 0; first < turns.size(); first += kBatch) {
    v1::AddTurnsRequest request;
    request.set_space(scratch);
    for (const v1::Turn& turn : absl::MakeConstSpan(turns).subspan(first, kBatch)) {
      *request.add_turns() = turn;
    }
    RETURN_IF_ERROR(Patiently([&] { return seeder.client_.AddTurns(request).status(); }));
    RETURN_IF_ERROR(progress(request.turns_size()));
  }
  v1::ExportRequest request;
  request.set_space(scratch);
  RETURN_IF_ERROR(seeder.client_.Export(request, [&](const v1::ExportItem& item) {
    if (item.has_space() || item.has_speaker()) seeder.preamble_.push_back(item);
    const std::string& id = item.record().record().external_id();
    if (!item.record().has_text_embedding()) return absl::OkStatus();
    if (id.starts_with("clip")) seeder.clips_.push_back(item.record());
    if (id.starts_with("statement")) seeder.statements_.push_back(item.record());
    if (id.starts_with("aside")) seeder.asides_.push_back(item.record());
    return absl::OkStatus();
  }));
  if (seeder.clips_.empty() || seeder.statements_.empty() || seeder.asides_.empty()) {
    return absl::FailedPreconditionError(
        "there is nothing to seed from: the daemon's default policy keeps no words");
  }
  return seeder;
}

v1::ExportedRecord Seeder::MakeRecord() {
  v1::ExportedRecord made = Pick(clips_, random_);
  const v1::ExportedRecord& statement = Pick(statements_, random_);
  // In turn, so that a small seed does not repeat itself.
  const v1::ExportedRecord& aside = asides_[made_++ % asides_.size()];
  v1::Record& record = *made.mutable_record();
  record.set_text(absl::StrCat(statement.record().text(), " ", aside.record().text()));
  record.set_text_supplied(false);
  record.clear_external_id();
  if (record.has_speaker()) record.mutable_speaker()->set_supplied(false);
  std::vector<float> text = Values(statement.text_embedding());
  const std::vector<float> tail = Values(aside.text_embedding());
  for (size_t i = 0; i < text.size(); ++i) text[i] += kAsideWeight * tail[i];
  Redirect(*made.mutable_text_embedding(), text);
  if (made.has_voice_embedding()) Perturb(*made.mutable_voice_embedding(), random_);
  if (made.has_prosody_embedding()) Perturb(*made.mutable_prosody_embedding(), random_);
  if (made.has_sound_embedding()) Perturb(*made.mutable_sound_embedding(), random_);
  if (made.has_measures()) {
    Jitter(*made.mutable_measures()->mutable_values(), kMeasureJitter, random_);
  }
  return made;
}

absl::Status Seeder::Seed(const std::string& space, int64_t records, const Progress& progress) {
  const absl::Time now = absl::Now();
  const int64_t sessions = records / kSessionRecords + 1;
  v1::RestoreRequest request;
  request.set_space(space);
  request.mutable_items()->Assign(preamble_.begin(), preamble_.end());
  for (int64_t first = 0; first < records; first += kBatch) {
    const int64_t end = std::min(records, first + kBatch);
    for (int64_t i = first; i < end; ++i) {
      v1::ExportedRecord& made = *request.add_items()->mutable_record() = MakeRecord();
      const int64_t session = i / kSessionRecords;
      v1::Record& record = *made.mutable_record();
      record.set_id(absl::StrFormat("%016x", i + 1));
      record.set_session(absl::StrCat("seed-", session));
      record.set_device("seed");
      *record.mutable_capture_time() = ToProto(now - kHistory + kHistory / sessions * session +
                                               kTurnSpacing * (i % kSessionRecords));
    }
    RETURN_IF_ERROR(Patiently([&] { return client_.Restore(request).status(); }));
    request.clear_items();
    RETURN_IF_ERROR(progress(end - first));
  }
  return absl::OkStatus();
}

}  // namespace earwitness::load
