name: Earwitness
version: 0.2.0
slug: earwitness
description: Speech to text and a conversation agent that remember what was said, and by whom
arch: [aarch64, amd64]
startup: services
timeout: 30
ingress: true
ingress_port: 8099
ingress_stream: true
panel_icon: mdi:ear-hearing
# Everyone who is recorded must be able to see and forget what was kept.
panel_admin: false
# The store is inconsistent while it is written, so a backup takes a copy; run.sh explains.
backup: hot
backup_pre: bash /run.sh copy
backup_post: bash /run.sh drop-copy
backup_exclude: [live]
options: {}
schema:
  recognizer: str?
  agent: str?
