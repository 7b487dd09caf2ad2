# Makes earwitness_<name> from the current folder's .cc files, less main.cc. The remaining
# arguments go to target_link_libraries.
function(earwitness_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(earwitness_${name} STATIC ${sources})
  target_include_directories(earwitness_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_link_libraries(earwitness_${name} ${ARGN})
endfunction()

# Makes earwitness_<name> from the .proto files that follow, given relative to `root`. `generator`
# is cpp for their messages, or grpc for their stubs.
function(earwitness_protos name root generator)
  set(out ${PROJECT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${out})
  list(TRANSFORM ARGN PREPEND ${root}/ OUTPUT_VARIABLE inputs)
  set(suffix pb)
  if(generator STREQUAL "grpc")
    set(suffix grpc.pb)
    set(plugin --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
  endif()
  foreach(proto IN LISTS ARGN)
    string(REGEX REPLACE "proto$" ${suffix} stem ${out}/${proto})
    add_custom_command(OUTPUT ${stem}.cc ${stem}.h DEPENDS ${inputs}
                       COMMAND protobuf::protoc -I${root} --${generator}_out=${out} ${plugin}
                               ${root}/${proto})
    list(APPEND generated ${stem}.cc ${stem}.h)
  endforeach()
  add_library(earwitness_${name} STATIC ${generated})
  target_compile_options(earwitness_${name} PRIVATE -O1 -w)
  target_include_directories(earwitness_${name} SYSTEM PUBLIC $<BUILD_INTERFACE:${out}>)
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
