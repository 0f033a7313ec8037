#include "intercept/sdk/sampled_code.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/text.h"

#define FILE_SCHEME "file://"

static uint64_t parameter(const char *parameters, const char *name, uint64_t otherwise)
{
    const char *found = strstr(parameters, name);
    return found ? strtoull(found + strlen(name), NULL, 0) : otherwise;
}

/* file:///opt/app/solver#offset=8192&size=5120, with the path's odd characters as %XX. */
static bool map_file(const char *uri, struct sampled_code *code)
{
    if (!uri || strncmp(uri, FILE_SCHEME, strlen(FILE_SCHEME)) != 0)
        return false;
    const char *name = uri + strlen(FILE_SCHEME), *parameters = name + strcspn(name, "#?");
    OWNED char *path = copy_bytes(name, (size_t)(parameters - name));
    percent_decode(path);
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    struct stat status;
    uint64_t length = fstat(file, &status) == 0 ? (uint64_t)status.st_size : 0;
    uint64_t offset = parameter(parameters, "offset=", 0);
    code->size = parameter(parameters, "size=", length - offset);
    code->skipped = offset % (uint64_t)getpagesize();
    void *mapping = MAP_FAILED;
    if (offset < length && code->size <= length - offset)
        mapping = mmap(NULL, code->skipped + code->size, PROT_READ, MAP_PRIVATE, file, (off_t)(offset - code->skipped));
    close(file);
    code->mapping = mapping == MAP_FAILED ? NULL : mapping;
    return code->mapping != NULL;
}

static void copy_memory(const struct sdk_code *loaded, struct sampled_code *code)
{
    void *mapping = mmap(NULL, loaded->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping != MAP_FAILED)
        *code = (struct sampled_code){code->number, memcpy(mapping, loaded->bytes, loaded->size), 0, loaded->size};
}

struct kept_code *kept_code_create(const struct sdk_code *loaded)
{
    struct kept_code *kept = allocate(1, sizeof *kept);
    kept->code.number = loaded->number;
    kept->first_address = loaded->first_address;
    if (!map_file(loaded->uri, &kept->code) && loaded->bytes)
        copy_memory(loaded, &kept->code);
    return kept;
}
