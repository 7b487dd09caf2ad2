earwitness_test(e2e earwitness_client earwitness_stubs earwitness_audio earwitness_stored_bytes
                nlohmann_json::nlohmann_json PkgConfig::opus)
add_dependencies(e2e_test earwitnessd earwitness)
find_program(OPENSSL_PROGRAM openssl REQUIRED)
set_source_files_properties(access_test.cc PROPERTIES COMPILE_DEFINITIONS
                            OPENSSL_PROGRAM="${OPENSSL_PROGRAM}")
