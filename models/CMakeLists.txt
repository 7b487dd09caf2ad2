find_package(ZLIB REQUIRED)
earwitness_library(models PUBLIC earwitness_base
                   PRIVATE onnxruntime::onnxruntime nlohmann_json::nlohmann_json ZLIB::ZLIB
                           absl::no_destructor PkgConfig::libutf8proc)
