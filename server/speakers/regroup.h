#ifndef EARWITNESS_SERVER_SPEAKERS_REGROUP_H_
#define EARWITNESS_SERVER_SPEAKERS_REGROUP_H_

#include "absl/status/status.h"
#include "earwitness/stored/stored.pb.h"
#include "server/speakers/attributor.h"
#include "storage/space_view.h"

namespace earwitness {

// Looks again at who spoke in each session to which `change` adds heard speech. Within a sitting,
// records are far more like one another than like any profile. So an unknown or doubtful record
// joins the voice whose records it resembles, unknown ones that resemble each other become a voice,
// and an unnamed voice that was born in the sitting joins another that is the same person.
//
// It moves only records with `voice_evidence`, and none that is private, or credited to media or to
// someone who opted out. Nothing that it moves shapes a named person's profile. Call it last, with
// the attributor that credited the change's records.
absl::Status RegroupSessions(const SpaceView& view, Attributor& attributor, stored::Change& change);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_SPEAKERS_REGROUP_H_
