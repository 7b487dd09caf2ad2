earwitness_library(models PUBLIC earwitness_base
                   PRIVATE onnxruntime::onnxruntime nlohmann_json::nlohmann_json absl::crc32c
                           PkgConfig::libutf8proc re2::re2)
