#include "tests/vgpu/driver/files.h"

#include "tests/vgpu/device/host.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { FILE_LIMIT = 2048, TEXT_LIMIT = 1 << 17 };

/* Not from malloc, since allocators read /sys while they start. */
static struct file files[FILE_LIMIT];
static size_t file_count = 1;
static char texts[TEXT_LIMIT];
static size_t text_size;

static struct file *const root = &files[0];

static const char *keep(const char *text, size_t length)
{
    if (text_size + length >= TEXT_LIMIT)
        host_stop("the driver's files hold too much text");
    char *kept = memcpy(texts + text_size, text, length);
    text_size += length + 1;
    return kept;
}

/* The pointer to the child with this name, or else the null pointer that ends the folder's children. */
static struct file *const *place_of(const struct file *folder, const char *name, size_t length)
{
    struct file *const *place = &folder->first_child;
    while (*place && (strncmp((*place)->name, name, length) != 0 || (*place)->name[length]))
        place = &(*place)->next;
    return place;
}

static struct file *add_child(struct file *folder, enum file_kind kind, const char *name, size_t length)
{
    struct file **place = (struct file **)place_of(folder, name, length);
    if (*place)
        return *place;
    if (file_count == FILE_LIMIT)
        host_stop("the driver has too many files");
    *place = &files[file_count++];
    **place = (struct file){.kind = kind, .name = keep(name, length), .parent = folder};
    if (kind == FILE_TEXT)
        (*place)->text = keep("", 0);
    return *place;
}

struct file *file_add(struct file *folder, enum file_kind kind, const char *path, ...)
{
    char formatted[NAME_MAX];
    va_list rest;
    va_start(rest, path);
    vsnprintf(formatted, sizeof formatted, path, rest);
    va_end(rest);

    const char *name = formatted;
    folder = folder ? folder : root;
    for (const char *slash; (slash = strchr(name, '/')); name = slash + 1)
        folder = add_child(folder, folder->kind, name, slash - name);
    return add_child(folder, kind, name, strlen(name));
}

void file_print(struct file *file, const char *format, ...)
{
    char line[NAME_MAX];
    va_list rest;
    va_start(rest, format);
    vsnprintf(line, sizeof line, format, rest);
    va_end(rest);

    text_size = file->text - texts + strlen(file->text);
    keep(line, strlen(line));
}

static const struct file *followed(const struct file *file)
{
    return file->kind == FILE_LINK ? file->target : file;
}

const struct file *file_find(const char *path, bool follow_last_link)
{
    static const struct file missing = {.kind = FILE_MISSING};
    const struct file *file = root;
    for (size_t length; *(path += strspn(path, "/")); path += length) {
        const struct file *folder = followed(file);
        length = strcspn(path, "/");
        if (length == 1 && path[0] == '.')
            continue;
        file = length == 2 && strncmp(path, "..", 2) == 0 ? folder->parent : *place_of(folder, path, length);
        if (!file)
            return folder->kind == FILE_HOST_FOLDER ? NULL : &missing;
    }
    if (file->kind == FILE_HOST_FOLDER)
        return NULL;
    return follow_last_link ? followed(file) : file;
}

char *file_path(const struct file *file, char *buffer, size_t size)
{
    if (file == root) {
        *buffer = '\0';
        return buffer;
    }
    size_t length = strlen(file_path(file->parent, buffer, size));
    snprintf(buffer + length, size - length, "/%s", file->name);
    return buffer;
}
