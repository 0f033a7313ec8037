/* The checks of the self-test: what each counts, and how its trial is judged. */
#pragma once

#include "cli/doctor/diagnoses.h"
#include "cli/doctor/self_test/trial.h"

/* What a sound GPU counts, both ends included. docs/self-test.md has the reasons. */
struct bounds {
    double low, high;
};

/* Of a kernel that reads or writes so many bytes once, in order; as FETCH_SIZE and WRITE_SIZE, in KiB. */
struct bounds expected_fetch_size(uint64_t bytes);
struct bounds expected_write_size(uint64_t bytes);
/* As TCC_WRITE. */
struct bounds expected_l2_writes(uint64_t bytes);

/* Of a long kernel that keeps so many waves on each compute unit from its start to its end. */
struct bounds expected_waves_per_cu(double resident_waves);

/* A trial that got to its end, with all else that its judge needs. */
struct hearing;

struct gpu_check {
    const char *name; /* of its workload too */
    const char *counters[JUDGED_COUNTER_LIMIT];
    /* Not judged, but counted where the chip has them and they fit the pass: they tell why a count is wrong. */
    const char *evidence;
    void (*judge)(const struct hearing *hearing);
    bool needs_cooperation, needs_partner;
};

extern const struct gpu_check checks[];
extern const size_t check_count;

/* Why a counter was not asked for. Zeroed if it was. */
struct excuse {
    enum grade grade;
    char *text;
};

/* Which of a check's counters can be asked for on a chip. */
struct counter_choice {
    char *list; /* for --counters */
    struct excuse excuses[JUDGED_COUNTER_LIMIT];
};

struct counter_choice counters_choose(const struct gpu_check *check, const char *arch, bool has_aqlprofile);
void counter_choice_destroy(struct counter_choice *choice);

/* Adds the check's lines. */
void check_judge(const struct gpu_check *check, const struct test_trial *trial,
                 const struct excuse excuses[JUDGED_COUNTER_LIMIT], struct diagnoses *outcomes);
