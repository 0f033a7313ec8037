/* Rows whose counts may hold other work. They are calls like any other, but their counts enter no figure. */
#pragma once

#include "record/record.h"

#define POLLUTING_FLAGS "overlapped, shared-gpu or waves-differ"

/* Whether it has one of those flags. The others only say why some cells are empty. */
bool dispatch_is_polluted(const struct record *dispatch);
