#pragma once

#include "record/fields.h"
