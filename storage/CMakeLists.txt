add_subdirectory(proto)
add_subdirectory(db)
add_subdirectory(index)
earwitness_library(storage PUBLIC earwitness_db earwitness_index PRIVATE PkgConfig::libsodium)
