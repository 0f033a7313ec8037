/* Going away: use record/fields.h. */
#pragma once
#include "cli/formats/csv/slice.h"
#include "record/record.h"
#include <stdlib.h>
#define ROLE_KERNEL FIELD_KERNEL
#define ROLE_REGION FIELD_REGION
#define ROLE_CALL_SITE FIELD_CALL_SITE
#define ROLE_FLAGS FIELD_FLAGS
#define ROLE_HOST FIELD_HOST
#define ROLE_RUN FIELD_RUN
#define ROLE_DURATION FIELD_DURATION
#define ROLE_MEASURED FIELD_MEASURED
#define OWN_ROLE_COUNT RECORD_FIELD_COUNT
#define role_name field_name
#define role_of_column(slice) field_of_column((slice).text)
