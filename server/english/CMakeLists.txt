earwitness_library(english PUBLIC absl::strings absl::time absl::span
                   PRIVATE absl::flat_hash_map absl::flat_hash_set absl::str_format)
