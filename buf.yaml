version: v2
modules:
  - path: proto
    lint:
      use: [STANDARD, COMMENTS]
  - path: storage/proto
    lint:
      use: [STANDARD]
      # The store carries its own format version.
      except: [PACKAGE_VERSION_SUFFIX]
  - path: server/rpc/proto
    lint:
      use: [STANDARD]
      except: [PACKAGE_VERSION_SUFFIX]
      # Its names are gRPC's.
      ignore: [server/rpc/proto/grpc]
