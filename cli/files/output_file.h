/* A command's output: standard output, or a file that takes its place only once it is whole. Main thread only. */
#pragma once

#include "common/files.h"
#include "common/problems.h"
#include "common/text.h"

struct output_file {
    struct text text; /* append here, and call output_file_flush() now and then */
    char *path;
    struct replacement replacement;
    bool replaces;
    bool is_for_people;
    int descriptor;
    int error;
};

/* NULL, "-" and /dev/stdout are. */
bool is_standard_output(const char *path);

/* A file that `is_for_people`, such as an export or a page, may be a device or a pipe, and replaces only another such
 * file of pmctap's. For any other, the caller decides what may be replaced. After a failure there is nothing to close.
 */
bool output_file_open(struct output_file *file, const char *path, bool is_for_people, struct problems *problems);

/* Writes the text once there is enough of it. False from the first error on, which output_file_close() reports. */
bool output_file_flush(struct output_file *file);

/* The same for bytes that are not worth copying to the text. */
bool output_file_write(struct output_file *file, const void *bytes, size_t length);

/* Writes the rest and puts the file in place, or without `keep` leaves the old one. Returns whether it is in place. */
bool output_file_close(struct output_file *file, bool keep, struct problems *problems);

/* Results in one folder that belong together: none takes its place unless all are whole. */
struct output_set {
    const char *folder;
    struct output_file **files;
    size_t count;
};

/* NULL on failure. The set closes the file. */
struct output_file *output_set_open(struct output_set *set, const char *name, struct problems *problems);
/* As output_file_close(), in the order of opening. */
bool output_set_close(struct output_set *set, bool keep, struct problems *problems);

/* Removes the unfinished files that writers of `path` left when they were killed outright. */
void temporary_remove_abandoned(const char *path);
