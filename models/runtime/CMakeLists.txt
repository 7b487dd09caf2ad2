earwitness_library(model_runtime PUBLIC earwitness_base
                   PRIVATE onnxruntime::onnxruntime absl::no_destructor ZLIB::ZLIB
                           nlohmann_json::nlohmann_json)
