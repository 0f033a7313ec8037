#include "cli/doctor/handed_back.h"

#include "common/files.h"
#include "common/memory.h"
#include "common/paths.h"
#include "common/problems.h"

#include <errno.h>

enum { FILE_BYTE_LIMIT = 64 << 20 };

bool exchange_write(const char *folder, const char *name, const void *items, size_t count, size_t size)
{
    OWNED char *path = path_join(folder, name);
    bool is_written = replace_file(path, items, count * size);
    if (!is_written)
        message("cannot write %s: %s; set TMPDIR to a folder with room", path, strerror(errno));
    return is_written;
}

void *exchange_read(const char *folder, const char *name, size_t *count, size_t size)
{
    OWNED char *path = path_join(folder, name);
    SCOPED(text) content = {0};
    *count = read_file(path, FILE_BYTE_LIMIT, &content) ? content.length / size : 0;
    return *count > 0 ? text_release(&content) : NULL;
}
