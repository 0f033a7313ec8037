/* A saved model applied to other runs. */
#pragma once

#include "cli/extras/power/power_model.h"

/* `format` is text, csv or json. Warns of runs far outside those that the model was fitted to. */
void predictions_write(const struct model *model, const struct dataset *dataset, const char *format, struct text *out,
                       struct problems *problems);
