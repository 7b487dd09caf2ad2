earwitness_protos(errors ${CMAKE_CURRENT_SOURCE_DIR}/proto cpp earwitness/rpc/errors.proto)
target_link_libraries(earwitness_errors PUBLIC protobuf::libprotobuf)

earwitness_library(rpc
  PUBLIC earwitness_stubs earwitness_storage earwitness_ingest earwitness_speakers
  PRIVATE earwitness_errors earwitness_control earwitness_recall earwitness_models
          gRPC::grpc++_reflection prometheus-cpp::pull spdlog::spdlog PkgConfig::libsodium
          utf8_range::utf8_range)
set_source_files_properties(status.cc PROPERTIES COMPILE_DEFINITIONS
                            EARWITNESS_VERSION="${PROJECT_VERSION}")
