#include "cli/launch/rocprof/lists.h"

#include <stdio.h>
#include <stdlib.h>

#include "cli/launch/visible_gpus.h"
#include "cli/views/gpu_listing.h"
#include "common/text.h"

static void print_name(const struct listed_name *listed, unsigned agent, FILE *out)
{
    struct text description = {0};
    struct text definition = {0};
    text_append_printable(&description, *listed->description ? listed->description : listed->definition);
    text_append_printable(&definition, listed->definition);
    fprintf(out, "\n  gpu-agent%u : %s", agent, listed->name);
    if (listed->block.instances > 1)
        fprintf(out, "[0-%u]", listed->block.instances - 1);
    fprintf(out, " : %s\n", text_string(&description));
    const char *text = text_string(&definition);
    if (listed->kind == DEFINITION_METRIC)
        fprintf(out, "      %s = %s\n", listed->name, text);
    else
        fprintf(out, "      block %.*s has %u counters\n", (int)strcspn(text, ":"), text, listed->block.slots);
    text_destroy(&description);
    text_destroy(&definition);
}

void rocprof_print_list(const struct rocprof_flags *flags, struct problems *problems)
{
    enum definition_kind kind = flags->action == ROCPROF_LIST_DERIVED ? DEFINITION_METRIC : DEFINITION_COUNTER;
    struct visible_gpus gpus = visible_gpus_find(KFD_TOPOLOGY_NODES);
    for (size_t g = 0; g < gpus.count; g++) {
        struct gpu_listing listing =
            gpu_listing_create(&gpus.items[g].chip, &flags->metrics, flags->metrics != NULL, true, problems);
        for (size_t i = 0; i < listing.count; i++)
            if (listing.items[i].kind == kind)
                print_name(&listing.items[i], gpus.items[g].node, stdout);
        gpu_listing_destroy(&listing);
    }
    if (gpus.count == 0)
        problems_add(problems, PROBLEM_WARNING, NULL, "no AMD GPU is visible; pmctap list --arch gfxNNN needs none");
    free(gpus.items);
}
