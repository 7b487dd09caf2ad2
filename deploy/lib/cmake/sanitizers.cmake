# Instruments the targets that follow, and leaves the libraries as they were built.
set(EARWITNESS_SANITIZE "" CACHE STRING "Value for -fsanitize, such as address,undefined or thread")

if(EARWITNESS_SANITIZE)
  add_compile_options(-fsanitize=${EARWITNESS_SANITIZE} -fno-sanitize-recover=all -O1 -g1 -w)
  # With the first three, GCC cannot compile Abseil's hash tables; a null pointer still faults.
  # The last needs the libraries' type information.
  add_compile_options(-fno-sanitize=null,nonnull-attribute,returns-nonnull-attribute,vptr)
  # Abseil's and protobuf's headers would change layout if they saw the sanitizer.
  add_compile_options(-U__SANITIZE_ADDRESS__ -U__SANITIZE_THREAD__ -U__has_feature)
  add_link_options(-fsanitize=${EARWITNESS_SANITIZE})
endif()

# Always compiled, so that it is linted.
add_library(abseil_locks OBJECT tests/support/thread_sanitizer/abseil_locks.cc)
target_link_libraries(abseil_locks PRIVATE absl::synchronization)
if(EARWITNESS_SANITIZE STREQUAL "thread")
  link_libraries($<BUILD_INTERFACE:$<TARGET_OBJECTS:abseil_locks>> absl::synchronization)
endif()
