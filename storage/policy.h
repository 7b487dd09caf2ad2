#ifndef EARWITNESS_STORAGE_POLICY_H_
#define EARWITNESS_STORAGE_POLICY_H_

#include <cstdint>
#include <limits>

#include "earwitness/stored/stored.pb.h"

namespace earwitness {

// All four kinds for ever, no audio, media for 7 days and lone sounds for 90.
stored::Policy DefaultPolicy();

const stored::Retention& RetentionOf(const stored::Policy& policy, stored::Kind kind);

// The retention of a whole record; null for one that lasts while any of its evidence does.
const stored::Retention* RecordRetention(const stored::Policy& policy, stored::Role role,
                                         bool has_speech);

// The stamp at which something received at `receive_stamp` expires.
inline constexpr int64_t kAlways = std::numeric_limits<int64_t>::min();
inline constexpr int64_t kNever = std::numeric_limits<int64_t>::max();
int64_t ExpiryStamp(const stored::Retention& retention, int64_t receive_stamp);

// Clears one kind's fields and embedding, and notes that it is not kept.
void Strip(stored::Kind kind, stored::Record& record);

// Whether stripping has left the record with nothing to tell.
bool IsHollow(const stored::Record& record);

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_POLICY_H_
