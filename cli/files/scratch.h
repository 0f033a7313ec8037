/* Temporary files and folders. Failures leave errno. */
#pragma once

/* $TMPDIR, or /tmp. */
const char *scratch_place(void);

/* A file without a name, for reading and writing; or -1. */
int scratch_file_open(void);

/* Makes a folder in `place` that only this user can enter. Returns its absolute path, which the caller frees; or NULL.
 */
char *scratch_folder_create(const char *place, const char *prefix);

/* Gives a folder that is to stay the permissions that the umask allows. */
void scratch_folder_publish(const char *path);

/* Removes such a folder with all that is in it. */
void scratch_folder_remove(const char *path);
