earwitness_library(client PUBLIC earwitness_base earwitness_proto
                   PRIVATE earwitness_stubs absl::cleanup PkgConfig::opus PkgConfig::ogg
                           PkgConfig::sndfile PkgConfig::soxr PkgConfig::libsodium)
add_subdirectory(load)
add_subdirectory(cli)

# `cmake --install build --component client` installs the package earwitness, with the target
# earwitness::client. Headers go under include/earwitness, and keep their paths from the root.
set(component COMPONENT client EXCLUDE_FROM_ALL)
foreach(name base proto stubs client)
  set_target_properties(earwitness_${name} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS earwitness_${name} EXPORT earwitness ARCHIVE DESTINATION lib ${component}
          INCLUDES DESTINATION include include/earwitness)
endforeach()
target_compile_features(earwitness_client PUBLIC cxx_std_20)
install(FILES audio_source.h client.h container_splitter.h digest.h listener.h opus_encoder.h
        DESTINATION include/earwitness/client ${component})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/base ${PROJECT_BINARY_DIR}/generated/earwitness/v1
        DESTINATION include/earwitness ${component} FILES_MATCHING PATTERN "*.h")

include(CMakePackageConfigHelpers)
write_basic_package_version_file(earwitness-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT earwitness FILE earwitness-targets.cmake NAMESPACE earwitness::
        DESTINATION lib/cmake/earwitness ${component})
install(FILES earwitness-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/earwitness-config-version.cmake
        DESTINATION lib/cmake/earwitness ${component})
