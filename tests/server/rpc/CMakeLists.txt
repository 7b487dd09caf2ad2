earwitness_test(rpc earwitness_rpc)
