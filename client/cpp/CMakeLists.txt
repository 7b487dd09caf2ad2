earwitness_library(client PUBLIC earwitness_base earwitness_proto
                   PRIVATE earwitness_stubs absl::cleanup absl::cord PkgConfig::opus PkgConfig::ogg
                           PkgConfig::sndfile PkgConfig::libmpg123 PkgConfig::soxr
                           PkgConfig::libsodium)
# The codecs do the heavy work.
target_compile_options(earwitness_client PRIVATE -O1)

# `cmake --install build --component client` installs the package earwitness, with the target
# earwitness::client. Headers go under include/earwitness.
set(component COMPONENT client EXCLUDE_FROM_ALL)
foreach(name base proto stubs client)
  set_target_properties(earwitness_${name} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS earwitness_${name} EXPORT earwitness ARCHIVE DESTINATION lib ${component}
          INCLUDES DESTINATION include include/earwitness)
endforeach()
target_compile_features(earwitness_client PUBLIC cxx_std_20)

# Installs headers of `folder`. Programs include each as `alias`/NAME.h, which forwards to it.
function(install_headers folder alias)
  foreach(name IN LISTS ARGN)
    set(forward ${PROJECT_BINARY_DIR}/installed/${alias}/${name}.h)
    file(CONFIGURE OUTPUT ${forward} CONTENT "#include \"${folder}/${name}.h\"\n")
    install(FILES ${forward} DESTINATION include/earwitness/${alias} ${component})
    install(FILES ${PROJECT_SOURCE_DIR}/${folder}/${name}.h
            DESTINATION include/earwitness/${folder} ${component})
  endforeach()
endfunction()
install_headers(client/cpp client audio_source client container_splitter digest listener opus_encoder)
install_headers(proto/support base paging proto_time record_limits status_macros)
install(DIRECTORY ${PROJECT_BINARY_DIR}/generated/earwitness/v1
        DESTINATION include/earwitness ${component} FILES_MATCHING PATTERN "*.h")

include(CMakePackageConfigHelpers)
write_basic_package_version_file(earwitness-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT earwitness FILE earwitness-targets.cmake NAMESPACE earwitness::
        DESTINATION lib/cmake/earwitness ${component})
install(FILES earwitness-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/earwitness-config-version.cmake
        DESTINATION lib/cmake/earwitness ${component})
