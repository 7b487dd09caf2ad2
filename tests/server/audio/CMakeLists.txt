earwitness_test(audio earwitness_audio PkgConfig::opus PkgConfig::ogg)
