#include "cli/results/runs/folder_listing.h"

#include "cli/results/runs/folder.h"
#include "cli/workers/progress.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/paths.h"

#include <sys/stat.h>

/* Listing a folder takes about as long as reading so many bytes of rows. */
enum { LISTING_WEIGHT = 16 << 10 };

static bool is_table_name(const char *name)
{
    bool is_table = is_process_table_name(name);
    for (enum record_kind kind = RECORD_COPY; kind < RECORD_KIND_COUNT; kind++)
        is_table |= strcmp(name, kind_specs[kind].file_name) == 0;
    return is_table;
}

void folder_listing_find_tables(struct folder_listing *listing)
{
    SCOPED(string_list) names = {0};
    directory_list(listing->path, &names);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        OWNED char *path = is_table_name(name) ? path_join(listing->path, name) : NULL;
        struct stat status;
        if (path && stat(path, &status) == 0 && S_ISREG(status.st_mode))
            string_map_insert(&listing->sizes, name, strlen(name), NULL)->number = status.st_size;
    }
}

void folder_listing_destroy(struct folder_listing *listing)
{
    text_destroy(&listing->description);
    string_map_destroy(&listing->sizes);
}

static void list_folder(struct folder_listing *listing)
{
    OWNED char *path = path_join(listing->path, PROCESS_FILE_NAME);
    if (!read_file(path, PROCESS_FILE_BYTE_LIMIT, &listing->description))
        listing->description.length = 0;
    folder_listing_find_tables(listing);
}

static void wire_listing(struct wire *wire, struct folder_listing *listing)
{
    size_t length = wire_number(wire, listing->description.length);
    if (wire->out)
        wire_bytes(wire, (char *)text_string(&listing->description), length);
    else
        text_append_bytes(&listing->description, wire_skip(wire, length), length);
    wire_map(wire, &listing->sizes);
}

static bool list_share(void *state, struct wire *request, struct reply *reply)
{
    (void)state;
    while (wire_has_more(request)) {
        SCOPED(folder_listing) listing = {.path = wire_text(request, NULL)};
        list_folder(&listing);
        reply_may_end_piece(reply);
        wire_listing(&reply->wire, &listing);
    }
    return true;
}

const struct task listing_task = {"list", .work = list_share};

struct path_cutter {
    const struct string_list *paths;
    size_t next;
};

static bool ask(void *context, struct wire *request)
{
    struct path_cutter *cutter = context;
    size_t first = cutter->next, end = first + 1 + share_bytes() / LISTING_WEIGHT;
    while (cutter->next < end && cutter->next < cutter->paths->count)
        wire_text(request, cutter->paths->items[cutter->next++]);
    return cutter->next > first;
}

bool folders_list(const struct string_list *paths,
                  bool (*take)(void *context, const struct folder_listing *listing, struct problems *problems),
                  void *context, struct problems *problems)
{
    struct shared_work work = {&listing_task, &(struct path_cutter){.paths = paths}, .ask = ask};
    struct sharing *sharing = is_worth_sharing(paths->count * LISTING_WEIGHT) ? sharing_begin(&work, problems) : NULL;
    progress_begin_counting("listing", paths->count, "process folders");
    struct wire *piece = &(struct wire){0};
    bool ok = true;
    for (size_t i = 0; ok && i < paths->count; i++, progress_add(1)) {
        SCOPED(folder_listing) listing = {.path = paths->items[i]};
        while (sharing && piece && !wire_has_more(piece))
            piece = sharing_next(sharing);
        if (!sharing)
            list_folder(&listing);
        else if (piece)
            wire_listing(piece, &listing);
        ok = piece && take(context, &listing, problems);
    }
    progress_end();
    return (!sharing || sharing_end(sharing)) && ok;
}
