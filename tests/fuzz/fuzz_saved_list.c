#include "cli/extras/event_lists/saved_list.h"
#include "tests/fuzz/as_file.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct saved_list list = {0};
    struct problems problems = {0};
    if (saved_list_read(&list, as_file(bytes, length), &problems) && list.count > 0) {
        size_t half = list.count / 2;
        struct renderer *out = render_open(NULL, "/dev/null", NULL);
        saved_list_show_changes(out, &(struct saved_list){list.events, half},
                                &(struct saved_list){list.events + half, list.count - half});
        render_close(out, NULL);
    }
    saved_list_destroy(&list);
    problems_destroy(&problems);
    return 0;
}
