pmctap_embed(cli/self_test/kernels.inc doctor/self_test/program/kernels.cl)
