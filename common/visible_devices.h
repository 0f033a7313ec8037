/* The lists with which users choose GPUs, such as HIP_VISIBLE_DEVICES=2,0. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The one that HIP obeys, or NULL. */
const char *hip_visible_devices(void);

/* Gives each of `count` GPUs its place in `list`, or -1 if that hides it; NULL and "" hide none. An entry is a number,
 * or a part of one of `uuids`, which may be NULL. Returns how many are visible. */
size_t visible_devices_number(const char *list, const char *const *uuids, size_t count, int64_t *numbers);
