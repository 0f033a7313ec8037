pmctap_embed(cli/self_test/kernels.inc self_test/program/kernels.cl)
