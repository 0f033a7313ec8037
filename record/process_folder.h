/* What the library, which writes a process's folder, and its readers must agree on. */
#pragma once

#define PROCESS_FILE_NAME "process.json"

enum { PROCESS_FORMAT_VERSION = 1 };
