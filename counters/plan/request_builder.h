#include "counters/plan/request.h"
