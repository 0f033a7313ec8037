/* The one file that a user can send: JSON, without the names of the user, the host or the home folder. */
#pragma once

#include "cli/doctor/diagnoses.h"
#include "cli/doctor/self_test/trial.h"

#define EVIDENCE_STEM "pmctap-self-test"

struct evidence;

/* Creates the file, which must not exist; for a NULL `path`, under the first free name. NULL after a message. */
struct evidence *evidence_create(const char *path, const struct diagnoses *findings);
const char *evidence_path(const struct evidence *evidence);

void evidence_add_gpus(struct evidence *evidence, const struct test_gpu *gpus, size_t count);

/* `gpu` may be -1. `output` is the folder of its results, or NULL for a run without the library. */
void evidence_add_run(struct evidence *evidence, int gpu, const char *check, const struct test_trial *trial,
                      const char *output);

/* Writes all that is known so far, so that it outlasts a GPU that takes the machine down. Failure leaves errno. */
bool evidence_save(struct evidence *evidence, const struct diagnoses *outcomes, bool is_finished);

void evidence_destroy(struct evidence *evidence);
