/* The GPU program of the self-test. It knows nothing of counters, and runs with or without the library. */
#pragma once

enum { PROGRAM_WORD_COUNT = 5 };

/* From the words after PROGRAM_MARKER. Returns the status to exit with, after a message if that is not 0. Wrong results
 * are not its failure: it leaves them to be judged. */
int self_test_program(char *const *words);
