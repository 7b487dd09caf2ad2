earwitness_test(e2e earwitness_client earwitness_stubs earwitness_audio earwitness_stored_bytes
                nlohmann_json::nlohmann_json PkgConfig::opus)
add_dependencies(e2e_test earwitnessd earwitness)
find_program(OPENSSL_PROGRAM openssl REQUIRED)
target_compile_definitions(e2e_test PRIVATE OPENSSL_PROGRAM="${OPENSSL_PROGRAM}")
