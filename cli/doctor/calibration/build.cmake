pmctap_embed(cli/calibration/benchmarks.inc doctor/calibration/program/benchmarks.cl)
