#ifndef EARWITNESS_SERVER_RPC_IDLE_WORKER_H_
#define EARWITNESS_SERVER_RPC_IDLE_WORKER_H_

#include <stop_token>

namespace earwitness {

struct Core;

// Spends the daemon's idle time on second opinions, until it is told to stop. It begins one only
// when nothing has been said for a moment, and waits between its tokens while any worker is busy.
// It also lets go of the audio that may no longer be held, and of the recogniser once that is idle.
void UseIdleTime(Core& core, const std::stop_token& stop);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RPC_IDLE_WORKER_H_
