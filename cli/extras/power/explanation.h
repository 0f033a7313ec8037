/* All that fitting a model finds out: its errors, each counter's share, what a change would bring, and the frequency at
 * which the same work costs least energy. docs/model.md describes the forms. */
#pragma once

#include "cli/extras/power/power_model.h"

/* Fits a model, saves it at `save_path`, and shows it: for programs as a saved model with more members, in CSV as its
 * terms. `only_form` and `save_path` may be NULL. Shows nothing after a mistake. */
bool explain_dataset(struct renderer *out, const struct dataset *dataset, const char *only_form,
                     const struct string_list *what_ifs, const char *save_path, struct problems *problems);
