/* Lists the driver's folders. The caller gets a real stream of another folder, and its entries from here. */
#include "tests/vgpu/device/host.h"
#include "tests/vgpu/driver/next.h"
#include "tests/vgpu/driver/paths.h"

#include <dirent.h>
#include <stdio.h>

enum { LISTING_LIMIT = 256 };

/* Without a lock, which a fork could leave taken. A stream belongs to one thread at a time. */
static DIR *_Atomic streams[LISTING_LIMIT];
static struct listing {
    const struct file *folder;
    const struct file *next;
    struct dirent64 entry;
} listings[LISTING_LIMIT];

static DIR *begin(DIR *stream, const struct file *folder)
{
    if (!stream || !folder)
        return stream;
    for (size_t i = 0; i < LISTING_LIMIT; i++) {
        if (atomic_compare_exchange_strong(&streams[i], &(DIR *){NULL}, stream)) {
            listings[i] = (struct listing){.folder = folder, .next = folder->first_child};
            return stream;
        }
    }
    host_stop("more than %d of the driver's folders are open", LISTING_LIMIT);
}

static struct listing *listing_of(const DIR *stream)
{
    for (size_t i = 0; i < LISTING_LIMIT; i++) {
        if (streams[i] == stream)
            return &listings[i];
    }
    return NULL;
}

static struct dirent64 *next_entry(struct listing *listing)
{
    static const unsigned char types[] = {
        [FILE_FOLDER] = DT_DIR, [FILE_TEXT] = DT_REG, [FILE_LINK] = DT_LNK, [FILE_DEVICE] = DT_CHR};
    const struct file *file = listing->next;
    if (!file)
        return NULL;
    listing->next = file->next;
    listing->entry =
        (struct dirent64){.d_ino = (uintptr_t)file, .d_reclen = sizeof listing->entry, .d_type = types[file->kind]};
    snprintf(listing->entry.d_name, sizeof listing->entry.d_name, "%s", file->name);
    return &listing->entry;
}

/* The C library's headers give the parameters reserved names. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

EXPORTED DIR *opendir(const char *path)
{
    struct detour detour;
    DIR *stream = NEXT(opendir)(detour_begin(&detour, path));
    detour_end(&detour);
    return begin(stream, detour.file);
}

EXPORTED DIR *fdopendir(int descriptor)
{
    const struct file *folder = last_opened_folder(descriptor);
    return begin(NEXT(fdopendir)(descriptor), folder);
}

EXPORTED struct dirent64 *readdir64(DIR *stream)
{
    struct listing *listing = listing_of(stream);
    return listing ? next_entry(listing) : NEXT(readdir64)(stream);
}

EXPORTED struct dirent *readdir(DIR *stream)
{
    _Static_assert(sizeof(struct dirent) == sizeof(struct dirent64), "ROCm runs on 64-bit hosts only");
    struct listing *listing = listing_of(stream);
    return listing ? (struct dirent *)next_entry(listing) : NEXT(readdir)(stream);
}

EXPORTED void rewinddir(DIR *stream)
{
    struct listing *listing = listing_of(stream);
    if (listing)
        listing->next = listing->folder->first_child;
    NEXT(rewinddir)(stream);
}

EXPORTED int closedir(DIR *stream)
{
    struct listing *listing = listing_of(stream);
    if (listing)
        streams[listing - listings] = NULL;
    return NEXT(closedir)(stream);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
