/* pmctap doctor --self-test: runs kernels whose counts are known under pmctap run, on each model of GPU. */
#pragma once

#include "cli/doctor/diagnoses.h"
#include "cli/doctor/runtime_checks.h"

struct self_test_options {
    const struct diagnoses *diagnoses; /* the doctor's */
    const struct rocm *rocm;
    const char *aqlprofile_lib; /* these three may be NULL */
    const char *backend;
    const char *output;
    unsigned patience_seconds; /* for each run */
};

/* Prints the checks, writes the file, and returns the status to exit with. */
int self_test(const struct self_test_options *options);
