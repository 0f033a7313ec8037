/* Measures the roofs of one GPU, shows them and stores them. */
#pragma once

#include <stdint.h>

struct calibration_request {
    uint64_t gpu;       /* as HIP numbers them */
    const char *output; /* NULL for the user's folder of calibrations */
    const char *form;   /* as render_open() takes it */
    unsigned patience_seconds;
};

/* Returns the status to exit with, after a message if that is not 0. */
int calibrate(const struct calibration_request *request);
