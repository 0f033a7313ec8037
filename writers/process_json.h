#pragma once

#include "record/process.h"
#include "writers/json.h"

/* Writes the members of process.json into the object that `json` has open. */
void process_json_put_members(struct json_writer *json, const struct process_info *info);
