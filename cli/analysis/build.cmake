pmctap_embed(counters/builtin_better.inc ../counters/metrics/data/better/better.txt)
