/* The JSON file of --save and --predict. */
#pragma once

#include "cli/extras/power/power_model.h"
#include "writers/json.h"

enum { MODEL_FORMAT_VERSION = 1, MODEL_FILE_BYTE_LIMIT = 1 << 20 };

/* Writes the file's members into the object that `json` has open. */
void saved_model_put_members(struct json_writer *json, const struct model *model);

bool saved_model_write(const struct model *model, const char *path, struct problems *problems);

/* The model needs model_destroy whatever the result. It finds its counters in a run's counts in their own order. */
bool saved_model_read(struct model *model, const char *path, struct problems *problems);
bool saved_model_parse(struct model *model, const char *text, const char *path, struct problems *problems);
