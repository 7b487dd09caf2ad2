#ifndef EARWITNESS_SERVER_RECORDS_WATCH_H_
#define EARWITNESS_SERVER_RECORDS_WATCH_H_

#include <string>

#include "absl/status/statusor.h"
#include "earwitness/v1/memory.pb.h"
#include "server/speakers/record_reader.h"

namespace earwitness {

struct News {
  v1::WatchResponse message;
  // The message is full, and more records wait after its cursor.
  bool more = false;
};

// What the reader may see of the records stored after `cursor`; none if that is empty. `newest` is
// an id made just now, which no record but one restored from another store's future can pass.
absl::StatusOr<News> NewsSince(const RecordReader& reader, const v1::RecordFilter& filter,
                               const std::string& cursor, RecordId newest);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECORDS_WATCH_H_
