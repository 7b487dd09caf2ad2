# shellcheck shell=bash
# Runs the tests.

# Runs every GoogleTest program of the build folder $1; further arguments go to ctest.
run_ctest() {
  local folder=$1
  shift
  with_toolchain ctest --test-dir "$folder" --output-on-failure --no-tests=error "$@"
}

run_test() {
  run_test_models
  say "Compiling"
  run_compile
  say "Testing"
  run_ctest build --parallel "$(nproc)"
  run_python -m pytest --quiet tests --ignore tests/python
  run_test_sdk
}

# Runs the storage and server tests under AddressSanitizer and UBSan, and our own concurrency under
# ThreadSanitizer. The libraries are not instrumented, so it is told to trust them.
test_sanitized() {
  local programs=(storage audio speakers ingest recall control rpc e2e)
  configure build/asan -DEARWITNESS_SANITIZE=address,undefined
  compile_in build/asan "${programs[@]/%/_test}"
  ASAN_OPTIONS=detect_container_overflow=0 \
    run_ctest build/asan --tests-regex "^($(IFS='|' && echo "${programs[*]}"))\$"

  configure build/tsan -DEARWITNESS_SANITIZE=thread
  compile_in build/tsan storage_test rpc_test
  TSAN_OPTIONS=ignore_noninstrumented_modules=1 GTEST_FILTER='*Threads*:WorkerPool.*' \
    run_ctest build/tsan --tests-regex '^(storage|rpc)$'
}

test_long_runs() {
  run_compile
  GTEST_ALSO_RUN_DISABLED_TESTS=1 GTEST_FILTER='*DISABLED_Long*' run_ctest build --timeout 7200
}

# Takes the parts to run: runs, sanitizers and packages. By default, all three.
run_test_long() {
  local part parts=("$@")
  (($#)) || parts=(runs sanitizers packages)
  run_test_models
  for part in "${parts[@]}"; do
    case $part in
      runs) test_long_runs ;;
      sanitizers) test_sanitized ;;
      packages)
        tests/client/installed_library.sh
        run_package_tests
        ;;
      *) die "test-long has the parts runs, sanitizers and packages, not '$part'" ;;
    esac
  done
}
