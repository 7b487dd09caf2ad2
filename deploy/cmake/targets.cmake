# Makes earwitness_<name> from the current folder's .cc files, less main.cc. The remaining
# arguments go to target_link_libraries.
function(earwitness_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(earwitness_${name} STATIC ${sources})
  target_include_directories(earwitness_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_link_libraries(earwitness_${name} ${ARGN})
endfunction()

# Makes earwitness_<name> from .proto files, given relative to `root`. Those listed under SERVICES
# also get gRPC stubs.
function(earwitness_protos name root)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "MESSAGES;SERVICES")
  set(out ${PROJECT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${out})
  set(all ${arg_MESSAGES} ${arg_SERVICES})
  list(TRANSFORM all PREPEND ${root}/ OUTPUT_VARIABLE inputs)
  foreach(proto IN LISTS all)
    string(REGEX REPLACE "\\.proto$" "" stem ${out}/${proto})
    set(outputs ${stem}.pb.cc ${stem}.pb.h)
    set(flags --cpp_out=${out})
    if(proto IN_LIST arg_SERVICES)
      list(APPEND outputs ${stem}.grpc.pb.cc ${stem}.grpc.pb.h)
      list(APPEND flags --grpc_out=${out}
           --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
    endif()
    add_custom_command(OUTPUT ${outputs} DEPENDS ${inputs}
                       COMMAND protobuf::protoc -I${root} ${flags} ${root}/${proto})
    list(APPEND generated ${outputs})
  endforeach()
  add_library(earwitness_${name} STATIC ${generated})
  target_compile_options(earwitness_${name} PRIVATE -O1 -w)
  target_include_directories(earwitness_${name} SYSTEM PUBLIC $<BUILD_INTERFACE:${out}>)
  target_link_libraries(earwitness_${name} PUBLIC protobuf::libprotobuf)
endfunction()

# Makes the GoogleTest program build/tests/bin/<name>_test from the current folder's .cc files.
# The remaining arguments are the libraries that it links.
function(earwitness_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE earwitness_testing GTest::gmock_main ${ARGN})
  # Unoptimised tests compile in half the time.
  target_compile_options(${name}_test PRIVATE -O0)
  set_target_properties(${name}_test PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()
