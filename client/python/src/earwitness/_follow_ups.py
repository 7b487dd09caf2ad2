"""Remembers the last reply of each conversation, since the daemon does not."""

import dataclasses
import threading
import time

from earwitness import v1

_FOLLOW_SECONDS = 120


@dataclasses.dataclass(frozen=True)
class _Reply:
    reply: v1.AskResponse
    # None unless it rests on a private record.
    private_to: str | None
    at: float


class FollowUps:
    """Gives `AskRequest.follows`. An `asker` is empty where nobody knows who asks. Thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._replies: dict[str, _Reply] = {}

    def note(self, conversation: str, asker: str, reply: v1.AskResponse) -> None:
        private = any(evidence.record.HasField("privacy") for evidence in reply.evidence)
        plan = reply.plan if reply.HasField("plan") else None
        needed = v1.AskResponse(question=reply.question, values=reply.values, plan=plan)
        with self._lock:
            self._expire()
            self._replies[conversation] = _Reply(
                needed, asker if private else None, time.monotonic()
            )

    def last(self, conversation: str, asker: str) -> v1.AskResponse | None:
        """Anyone in a conversation may follow a reply up, unless it was private."""
        with self._lock:
            self._expire()
            last = self._replies.get(conversation)
        if last is None or not (last.private_to is None or (asker and asker == last.private_to)):
            return None
        return last.reply

    def clear(self) -> None:
        """For when records are forgotten or hidden, whose words a reply may hold."""
        with self._lock:
            self._replies = {}

    def _expire(self) -> None:
        oldest = time.monotonic() - _FOLLOW_SECONDS
        self._replies = {key: last for key, last in self._replies.items() if last.at > oldest}
