#include "intercept/host/write_watcher.h"

const struct write_watcher *_Atomic write_watcher;
