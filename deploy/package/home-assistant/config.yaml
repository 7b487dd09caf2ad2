name: Earwitness
version: 0.1.0
slug: earwitness
description: Speech to text and a conversation agent that remember what was said, and by whom
arch: [aarch64, amd64]
startup: services
# The store is consistent only while the daemon is stopped.
backup: cold
timeout: 30
options: {}
schema:
  recognizer: str?
