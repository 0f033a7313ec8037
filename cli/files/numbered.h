/* NAME.1, NAME.2, ...: the higher the number, the later it was taken. No two callers get the same. The caller frees the
 * results; NULL comes with errno. */
#pragma once

/* Makes the next as an empty folder. */
char *numbered_folder_create(const char *name);

/* Renames a file or folder to the next. */
char *numbered_move_aside(const char *name);
