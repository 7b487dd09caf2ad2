#ifndef EARWITNESS_SERVER_INGEST_COMMON_CONTEXT_H_
#define EARWITNESS_SERVER_INGEST_COMMON_CONTEXT_H_

#include <functional>

#include "models/models.h"
#include "server/ingest/common/doubts.h"
#include "server/ingest/common/live_spaces.h"
#include "server/ingest/common/meters.h"
#include "storage/store.h"

namespace earwitness {

// What all the streams and imports of one `Ingest` share. Thread-safe.
struct IngestContext {
  Store& store;
  const Models& models;
  // Null unless second opinions are given at once.
  const Recognizer* second_recognizer = nullptr;
  // They are given in idle time instead.
  bool holds_doubts = false;
  std::function<bool()> overloaded;
  float sound_threshold = 0;
  Meters meters;
  LiveSpaces live;
  Doubts doubts;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_INGEST_COMMON_CONTEXT_H_
