earwitness_protos(rpc_protos ${CMAKE_CURRENT_SOURCE_DIR}/proto cpp earwitness/rpc/errors.proto
                  grpc/health/v1/health.proto)
target_link_libraries(earwitness_rpc_protos PUBLIC protobuf::libprotobuf)

earwitness_library(rpc
  PUBLIC earwitness_stubs earwitness_access earwitness_ingest earwitness_speakers
  PRIVATE earwitness_rpc_protos earwitness_records earwitness_recall earwitness_llm earwitness_models
          gRPC::grpc++_reflection prometheus-cpp::pull spdlog::spdlog PkgConfig::libsodium
          utf8_range::utf8_range)
target_compile_definitions(earwitness_rpc PRIVATE EARWITNESS_VERSION="${PROJECT_VERSION}")
