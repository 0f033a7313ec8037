#include "cli/extras/event_lists/list_diff.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct saved_list list = {0};
    struct problems problems = {0};
    if (saved_list_read_bytes(&list, "list", bytes, length, &problems) && list.count > 0) {
        size_t half = list.count / 2;
        struct list_diff diff = list_diff_create(&(struct saved_list){list.events, half},
                                                 &(struct saved_list){list.events + half, list.count - half});
        list_diff_destroy(&diff);
    }
    saved_list_destroy(&list);
    problems_destroy(&problems);
    return 0;
}
