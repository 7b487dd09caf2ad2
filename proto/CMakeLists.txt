add_subdirectory(support)

# The messages, which the daemon's core uses, apart from the stubs, which need gRPC.
set(messages audio record listen plan recall memory speakers space export admin)
set(services memory speakers admin)
foreach(list messages services)
  list(TRANSFORM ${list} REPLACE "(.+)" "earwitness/v1/\\1.proto")
endforeach()
earwitness_protos(proto ${CMAKE_CURRENT_SOURCE_DIR} cpp ${messages})
target_link_libraries(earwitness_proto PUBLIC protobuf::libprotobuf)
earwitness_protos(stubs ${CMAKE_CURRENT_SOURCE_DIR} grpc ${services})
target_link_libraries(earwitness_stubs PUBLIC earwitness_proto gRPC::grpc++)
set_target_properties(earwitness_stubs PROPERTIES UNITY_BUILD ON UNITY_BUILD_RELOCATABLE ON)
