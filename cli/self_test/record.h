/* The one file that a user can send: JSON, without the names of the user, the host or the home folder. */
#pragma once

#include "cli/doctor/findings.h"
#include "cli/self_test/outcomes.h"
#include "cli/self_test/trial.h"

#define RECORD_STEM "pmctap-self-test"

struct record;

/* Creates the file, which must not exist; for a NULL `path`, under the first free name. NULL after a message. */
struct record *record_create(const char *path, const struct findings *findings);
const char *record_path(const struct record *record);

void record_add_gpus(struct record *record, const struct test_gpu *gpus, size_t count);

/* `gpu` may be -1. `output` is the folder of its results, or NULL for a run without the library. */
void record_add_run(struct record *record, int gpu, const char *check, const struct trial *trial, const char *output);

/* Writes all that is known so far, so that it outlasts a GPU that takes the machine down. Failure leaves errno. */
bool record_save(struct record *record, const struct outcomes *outcomes, bool is_finished);

void record_destroy(struct record *record);
