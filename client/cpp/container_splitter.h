#ifndef EARWITNESS_CLIENT_CPP_CONTAINER_SPLITTER_H_
#define EARWITNESS_CLIENT_CPP_CONTAINER_SPLITTER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/time/time.h"

namespace earwitness {

// A place where a new connection can take up a stream.
struct ResumePoint {
  // From the stream's start.
  absl::Duration offset;
  // The container's header, to send first. Null where there is none.
  std::shared_ptr<const std::string> header;
};

struct ContainerPiece {
  std::string bytes;
  // Set if a connection can start with this piece.
  std::optional<ResumePoint> resume;
};

// Cuts an Ogg Opus or WebM stream at its pages and elements, and finds where it can be resumed. It
// changes no byte and judges nothing: what it cannot follow passes through, for the daemon to
// name the fault. Not thread-safe.
class ContainerSplitter {
 public:
  // Returns the pieces that `bytes` completed.
  std::vector<ContainerPiece> Push(std::string_view bytes);
  // The bytes after the last whole piece.
  std::string_view rest() const { return pending_; }
  // About how much audio has passed.
  absl::Duration duration() const { return duration_; }

 private:
  enum class Kind : uint8_t { kUnknown, kOgg, kWebm, kOpaque };

  // Each looks at the start of `bytes`, and returns the size of the next piece, or 0 to wait.
  size_t Measure(std::string_view bytes, std::optional<ResumePoint>& resume);
  size_t MeasureOggPage(std::string_view bytes, std::optional<ResumePoint>& resume);
  size_t MeasureWebmElement(std::string_view bytes, std::optional<ResumePoint>& resume);
  size_t MeasureWebmCluster(std::string_view bytes, size_t start,
                            std::optional<ResumePoint>& resume);
  size_t GiveUp(std::string_view bytes);
  void EndHeader();

  Kind kind_ = Kind::kUnknown;
  bool started_ = false;
  std::string pending_;
  absl::Duration duration_;
  std::string growing_header_;
  // Null until the audio begins.
  std::shared_ptr<const std::string> header_;

  // Ogg: the link of the chain that is being read.
  absl::Duration link_start_;
  std::string serial_;
  int header_packets_ = 0;
  int64_t pre_skip_ = 0;
  std::optional<int64_t> first_granule_;
  int64_t granule_ = 0;

  // WebM.
  absl::Duration tick_ = absl::Milliseconds(1);
  std::optional<int64_t> first_cluster_ticks_;
  int64_t cluster_ticks_ = 0;
};

}  // namespace earwitness

#endif  // EARWITNESS_CLIENT_CPP_CONTAINER_SPLITTER_H_
