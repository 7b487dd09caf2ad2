version: v2
modules:
  - path: proto
    lint:
      use: [STANDARD, COMMENTS]
    breaking:
      use: [FILE]
  - path: storage/proto
    lint:
      use: [STANDARD]
      # The store carries its own format version.
      except: [PACKAGE_VERSION_SUFFIX]
    # Only the daemon reads these, so names may change, and a field may go if it is reserved.
    breaking:
      use: [WIRE]
  - path: server/rpc/proto
    lint:
      use: [STANDARD]
      except: [PACKAGE_VERSION_SUFFIX]
      # Its names are gRPC's.
      ignore: [server/rpc/proto/grpc]
    breaking:
      use: [WIRE_JSON]
