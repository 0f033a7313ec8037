/* The one file that a user can send: JSON, without the names of the user, the host or the home folder. */
#pragma once

#include "cli/doctor/diagnoses.h"
#include "cli/doctor/self_test/trial.h"

#include <jansson.h>

struct evidence {
    char *path;
    int descriptor;
    json_t *root;
    struct string_list secrets, disguises; /* what is kept out, and what stands for each */
};

/* For a zeroed `evidence`. Creates the file, which must not exist; for a NULL `path`, under the first free name. False
 * after a message. */
bool evidence_begin(struct evidence *evidence, const char *path, const struct diagnoses *diagnoses);

void evidence_add_gpus(struct evidence *evidence, const struct test_gpu *gpus, size_t count);

/* `gpu` may be -1. `output` is the folder of its results, or NULL for a run without the library. */
void evidence_add_run(struct evidence *evidence, int gpu, const char *check, const struct test_trial *trial,
                      const char *output);

/* Writes all that is known so far, so that it outlasts a GPU that takes the machine down. Failure leaves errno. */
bool evidence_save(struct evidence *evidence, const struct diagnoses *outcomes, bool is_finished);

void evidence_destroy(struct evidence *evidence);
