#ifndef EARWITNESS_SERVER_INGEST_COMMON_METERS_H_
#define EARWITNESS_SERVER_INGEST_COMMON_METERS_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

namespace earwitness {

enum class Stage { kDecode, kSegment, kSpeaker, kWords, kDelivery, kSound, kText, kCommit };

inline constexpr std::array<std::string_view, 8> kStageNames = {
    "decode", "segment", "speaker", "words", "delivery", "sound", "text", "commit"};

// What ingest has done since the daemon started. Thread-safe.
struct Meters {
  std::atomic<int64_t> utterances = 0;
  std::atomic<int64_t> second_opinions = 0;
  std::atomic<int64_t> shed_second_opinions = 0;
  std::atomic<int64_t> records = 0;
  std::atomic<int64_t> samples = 0;
  std::array<std::atomic<int64_t>, kStageNames.size()> stage_cpu_ns = {};
};

// Adds the calling thread's CPU time, from construction to destruction, to a stage.
class StageTimer {
 public:
  StageTimer(Meters& meters, Stage stage);
  StageTimer(const StageTimer&) = delete;
  StageTimer& operator=(const StageTimer&) = delete;
  ~StageTimer();

 private:
  std::atomic<int64_t>& total_ns_;
  const int64_t start_ns_;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_INGEST_COMMON_METERS_H_
