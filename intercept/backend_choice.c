#include "intercept/backend_choice.h"

#include <string.h>

#include "common/memory.h"

/* NULL where the direct back end gives right numbers, or the SDK no better ones. */
static char *find_need(const struct backend_facts *facts)
{
    if (strcmp(facts->asked, "sdk") == 0)
        return copy_string("--backend asks for it");
    if (facts->needs_sdk)
        return format_string("%s needs it", facts->needs_sdk);
    if (facts->has_other_client)
        return format_string("another client of rocprofiler-sdk %s kernels in this process",
                             facts->other_client_counts ? "counts" : "may trace");
    const char *obstacle = facts->wants_counts && facts->has_plugin ? facts->direct_obstacle(facts->context) : NULL;
    return obstacle ? format_string("%.*s", (int)strcspn(obstacle, ";"), obstacle) : NULL;
}

struct backend_choice backend_choose(const struct backend_facts *facts)
{
    if (strcmp(facts->asked, "direct") == 0)
        return (struct backend_choice){.reason = copy_string("--backend asks for it")};
    OWNED char *need = find_need(facts);
    if (!need)
        return (struct backend_choice){.reason = copy_string("it is the usual one")};
    const char *obstacle = facts->start_sdk(facts->context);
    if (!obstacle)
        return (struct backend_choice){.is_sdk = true, .reason = copy_string(need)};
    return (struct backend_choice){
        .is_refused = strcmp(facts->asked, "sdk") == 0 || facts->needs_sdk,
        .reason = format_string("the SDK's was wanted, since %s, but %s", need, obstacle),
    };
}
