earwitness_test(e2e earwitness_client earwitness_stubs earwitness_audio earwitness_stored_bytes
                earwitness_test_postgres nlohmann_json::nlohmann_json PkgConfig::opus OpenSSL::SSL)
# Only this file pays for the HTTP library.
set_source_files_properties(http_test.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_DEFINITIONS CPPHTTPLIB_OPENSSL_SUPPORT)
add_dependencies(e2e_test earwitnessd earwitness)
find_program(OPENSSL_PROGRAM openssl REQUIRED)
target_compile_definitions(e2e_test PRIVATE OPENSSL_PROGRAM="${OPENSSL_PROGRAM}")
