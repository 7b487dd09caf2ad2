cmake_minimum_required(VERSION 3.25)
project(earwitness VERSION 0.1.0 LANGUAGES CXX)

set(EARWITNESS_SANITIZE "" CACHE STRING "Value for -fsanitize, such as address,undefined or thread")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
add_compile_options(-Wall -Wextra -Werror -Wno-sign-compare -Wno-missing-field-initializers)
add_link_options(-Wl,--as-needed)
if(EARWITNESS_SANITIZE)
  add_compile_options(-fsanitize=${EARWITNESS_SANITIZE} -fno-sanitize-recover=all -O1 -g1 -Wno-error)
  # Abseil's and protobuf's headers change layout under a sanitizer, and their libraries do not.
  add_compile_options(-U__SANITIZE_ADDRESS__ -U__SANITIZE_THREAD__)
  add_link_options(-fsanitize=${EARWITNESS_SANITIZE})
endif()

include(deploy/cmake/dependencies.cmake)
include(deploy/cmake/targets.cmake)
enable_testing()

foreach(folder base proto models storage server/audio server/sounds server/speakers server/ingest server/recall
               server/control server/rpc server client tests)
  add_subdirectory(${folder})
endforeach()
