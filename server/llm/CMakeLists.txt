earwitness_library(llm PUBLIC earwitness_recall
                   PRIVATE nlohmann_json::nlohmann_json spdlog::spdlog re2::re2 earwitness_httplib)
# Optimising the HTTP library would triple the time to compile it, and a call only waits.
target_compile_options(earwitness_llm PRIVATE -O0)
