# Adds the .cc files of `folder`, less main.cc, to `target`, and compiles them as one unit. Most of
# the cost of a file is its headers and templates, which a unit pays once. So the private names of a
# folder's files must all differ.
function(earwitness_sources target folder)
  get_filename_component(path ${folder} ABSOLUTE)
  file(GLOB sources CONFIGURE_DEPENDS ${path}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  target_sources(${target} PRIVATE ${sources})
  get_filename_component(group ${path} NAME)
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
  # Relocatable units let checkouts share the compiler's cache.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP
                        UNITY_BUILD_RELOCATABLE ON)
endfunction()

# Makes earwitness_<name> from the current folder's .cc files. The remaining arguments go to
# target_link_libraries.
function(earwitness_library name)
  add_library(earwitness_${name} STATIC)
  earwitness_sources(earwitness_${name} .)
  target_include_directories(earwitness_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_link_libraries(earwitness_${name} ${ARGN})
endfunction()

# Runs protoc and no compiler, which is all that the linter needs.
add_custom_target(generated_sources)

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
  add_custom_target(generate_${name} DEPENDS ${generated})
  add_dependencies(generated_sources generate_${name})
  add_library(earwitness_${name} STATIC ${generated})
  add_dependencies(earwitness_${name} generate_${name})
  target_compile_options(earwitness_${name} PRIVATE -O1 -w)
  target_include_directories(earwitness_${name} SYSTEM PUBLIC $<BUILD_INTERFACE:${out}>)
endfunction()

# Makes the GoogleTest program build/tests/bin/<name>_test from the current folder's .cc files.
# The remaining arguments are the libraries that it links.
function(earwitness_test name)
  add_executable(${name}_test)
  earwitness_sources(${name}_test .)
  target_link_libraries(${name}_test PRIVATE earwitness_testing GTest::gmock_main ${ARGN})
  # Unoptimised tests compile in half the time.
  target_compile_options(${name}_test PRIVATE -O0)
  set_target_properties(${name}_test PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()
