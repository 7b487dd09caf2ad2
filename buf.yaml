version: v2
modules:
  - path: proto
  - path: storage/proto
lint:
  use:
    - STANDARD
    - COMMENTS
