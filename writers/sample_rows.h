/* The rows of SAMPLES_FILE_NAME. */
#pragma once

#include "common/text.h"
#include "record/pc_samples.h"

void sample_row_append(struct text *out, const struct sample_sum *sum);
