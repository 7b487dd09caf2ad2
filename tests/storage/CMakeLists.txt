earwitness_test(storage earwitness_storage earwitness_stored_bytes earwitness_test_postgres
                RocksDB::rocksdb-shared)
