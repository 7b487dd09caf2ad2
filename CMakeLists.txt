cmake_minimum_required(VERSION 3.25)
project(earwitness VERSION 0.2.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
add_compile_options(-Wall -Wextra -Werror -Wno-sign-compare -Wno-missing-field-initializers)
add_link_options(-Wl,--as-needed)

include(deploy/lib/cmake/dependencies.cmake)
include(deploy/lib/cmake/targets.cmake)
enable_testing()

# The API's generated code comes before the sanitizers, and so is compiled once for every build.
add_subdirectory(proto)
include(deploy/lib/cmake/sanitizers.cmake)
foreach(folder models storage server client/cpp client/cli tests)
  add_subdirectory(${folder})
endforeach()
