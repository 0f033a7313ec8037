/* The process's own folder, [rank<R>-]<host>-<pid> in the output folder, with its process.json and journal. For the
 * writer thread. Whatever fails leaves the cause in errno, and may be tried again. */
#pragma once

#include "common/held_file.h"
#include "preload/recording.h"

/* Start from {0}. */
struct folder {
    char *root; /* Set by the first try to make it. */
    char *path; /* NULL until it has been made. */
    struct held_file journal;
};

/* Makes the folder, or finds it again if it has been moved. */
bool folder_reach(struct folder *folder, struct recording *recording);

/* Gives it the name that the process's rank now calls for, if it can. */
void folder_rename(struct folder *folder, struct recording *recording);

/* The caller frees it. */
char *folder_file(const struct folder *folder, const char *name);

/* Replaces process.json. */
bool folder_save_info(struct folder *folder, struct recording *recording);

void folder_save_journal(struct folder *folder, struct recording *recording);

/* Frees the folder's descriptor, for a program that has left no other. */
void folder_let_go(struct folder *folder);

/* The last process.json. The journal stays if it knows more: which kernels were lost, or what could not be saved. */
bool folder_conclude(struct folder *folder, struct recording *recording);
