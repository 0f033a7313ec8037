#include "cli/files/authorship.h"

#include "common/memory.h"
#include "common/string_map.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define MARK_ATTRIBUTE "user.pmctap"

enum { HEAD_BYTES = 4096 };

struct mark {
    uint64_t role, size, head_hash;
    struct timespec changed;
};

/* How pmctap's files begin, for those that have lost their mark in a copy or could never get one. */
static const struct {
    const char *head;
    enum file_role role;
    bool is_shared; /* with another tool, so it counts only on a file system without marks */
} signatures[] = {
    {"<!DOCTYPE html>*<title>pmctap report</title>*", FILE_FOR_PEOPLE, false},
    {"<?xml *<testsuites name=\"pmctap check\"*", FILE_FOR_PEOPLE, false},
    {"{*\"format_version\":*\"target\":*\"cv_error_percent\":*", FILE_FOR_PEOPLE, false},
    {"Device,Name,Code,Description\n*", FILE_FOR_PEOPLE, false},
    {"{*\"traceEvents\":*", FILE_FOR_PEOPLE, true},
    {"?(\")@(Index|Name|Correlation_Id|Kind|GPU_ID|frequency)?(\"),?(\")@(KernelName|Calls|Dispatch_Id|Agent_Id|GUID|"
     "papi_)*",
     FILE_FOR_PEOPLE, true},
    {"?(Run_ID,)?(MPI_Rank,)Host,pid,Command,*", FILE_OF_RESULTS, false},
    {"?(\")@(Index|Name|Dispatch_ID)?(\"),?(\")@(KernelName|Calls|Kernel_Name)*", FILE_OF_RESULTS, true},
    {"@(\"@(Kind|Domain|Correlation_Id|Node_Id)\",\"|SQLite format 3|{*\"rocprofiler-sdk-tool\":)*", FILE_OF_RESULTS,
     true},
};

static struct mark mark_of(int descriptor, enum file_role role, char head[HEAD_BYTES + 1])
{
    struct stat status = {0};
    fstat(descriptor, &status);
    ssize_t got = pread(descriptor, head, HEAD_BYTES, 0);
    size_t length = got > 0 ? (size_t)got : 0;
    head[length] = '\0';
    return (struct mark){role, (uint64_t)status.st_size, hash_bytes(head, length), status.st_mtim};
}

void authorship_mark(int descriptor, enum file_role role)
{
    char head[HEAD_BYTES + 1];
    struct mark mark = mark_of(descriptor, role, head);
    fsetxattr(descriptor, MARK_ATTRIBUTE, &mark, sizeof mark, 0);
}

bool authorship_is_marked(const char *path)
{
    return lgetxattr(path, MARK_ATTRIBUTE, NULL, 0) > 0;
}

static bool is_ours(int descriptor, enum file_role role)
{
    char head[HEAD_BYTES + 1];
    struct mark expected = mark_of(descriptor, role, head), found;
    ssize_t length = fgetxattr(descriptor, MARK_ATTRIBUTE, &found, sizeof found);
    if (length == sizeof found)
        return memcmp(&found, &expected, sizeof found) == 0;
    bool has_no_marks = length < 0 && errno == ENOTSUP;
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (signatures[i].role == role && (has_no_marks || !signatures[i].is_shared) &&
            fnmatch(signatures[i].head, head, FNM_EXTMATCH) == 0)
            return true;
    return false;
}

bool authorship_allows_replacing(const char *path, enum file_role role)
{
    struct stat status;
    if (lstat(path, &status) != 0 || S_ISLNK(status.st_mode))
        return true;
    if (!S_ISREG(status.st_mode) || status.st_size == 0)
        return S_ISREG(status.st_mode);
    int descriptor = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    bool allows = is_ours(descriptor, role);
    close(descriptor);
    return allows;
}
