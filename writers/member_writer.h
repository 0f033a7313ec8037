#pragma once

#include "record/member.h"
#include "writers/json.h"

/* Writes the struct at `base` as the object that `members` describe. */
void json_put_struct(struct json_writer *json, const char *key, const struct member *members, const void *base);
