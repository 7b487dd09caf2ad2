earwitness_protos(stored ${CMAKE_CURRENT_SOURCE_DIR} cpp earwitness/stored/stored.proto)
target_link_libraries(earwitness_stored PUBLIC protobuf::libprotobuf)
