/* Which back end a process gets, and what is tried to find that out. */
#include "common/memory.h"
#include "intercept/backend_choice.h"
#include "tests/unit/unit.h"

#define NO_AQLPROFILE "aqlprofile was not found; install it"
#define NO_SDK "no SDK; install it"

static const struct choice_case {
    struct backend_facts facts;
    const char *direct_obstacle, *sdk_obstacle;
    bool tries_direct, tries_sdk;
    bool is_sdk, is_refused;
    const char *reason;
} cases[] = {
    {{"auto", .wants_counts = true, .has_plugin = true}, .tries_direct = true, .reason = "usual"},
    {{"auto", .has_plugin = true}, NO_AQLPROFILE, .reason = "usual"},
    {{"auto", .wants_counts = true}, NO_AQLPROFILE, NO_SDK, .reason = "usual"},
    {{"auto", .wants_counts = true, .has_plugin = true},
     NO_AQLPROFILE,
     .tries_direct = true,
     .tries_sdk = true,
     .is_sdk = true,
     .reason = "aqlprofile was not found"},
    {{"auto", .wants_counts = true, .has_plugin = true},
     NO_AQLPROFILE,
     NO_SDK,
     true,
     true,
     .reason = "since aqlprofile was not found, but no SDK"},
    {{"auto", .has_plugin = true, .has_other_client = true}, .tries_sdk = true, .is_sdk = true, .reason = "may trace"},
    {{"auto", .wants_counts = true, .has_plugin = true, .has_other_client = true, .other_client_counts = true},
     .tries_sdk = true,
     .is_sdk = true,
     .reason = "counts kernels"},
    {{"auto", .has_other_client = true}, .sdk_obstacle = NO_SDK, .tries_sdk = true, .reason = NO_SDK},
    {{"auto", "--pc-sampling", .has_plugin = true}, .tries_sdk = true, .is_sdk = true, .reason = "--pc-sampling needs"},
    {{"auto", .needs_sdk = "--pc-sampling"},
     .sdk_obstacle = NO_SDK,
     .tries_sdk = true,
     .is_refused = true,
     .reason = NO_SDK},
    {{"direct", .wants_counts = true, .has_plugin = true, .has_other_client = true},
     NO_AQLPROFILE,
     .reason = "--backend"},
    {{"sdk", .wants_counts = true, .has_plugin = true}, .tries_sdk = true, .is_sdk = true, .reason = "--backend"},
    {{"sdk", .wants_counts = true}, .sdk_obstacle = NO_SDK, .tries_sdk = true, .is_refused = true, .reason = NO_SDK},
};

struct tried {
    const struct choice_case *given;
    unsigned direct, sdk;
};

static const char *try_direct(void *context)
{
    struct tried *tried = context;
    tried->direct++;
    return tried->given->direct_obstacle;
}

static const char *try_sdk(void *context)
{
    struct tried *tried = context;
    tried->sdk++;
    return tried->given->sdk_obstacle;
}

static void the_sdk_is_started_only_where_it_is_asked_for_or_gives_better_numbers(void **state)
{
    (void)state;
    for (const struct choice_case *given = cases; given < cases + COUNT_OF(cases); given++) {
        struct tried tried = {.given = given};
        struct backend_facts facts = given->facts;
        facts.direct_obstacle = try_direct;
        facts.start_sdk = try_sdk;
        facts.context = &tried;
        struct backend_choice choice = backend_choose(&facts);
        assert_contains(choice.reason, given->reason);
        assert_int_equal(choice.is_sdk, given->is_sdk);
        assert_int_equal(choice.is_refused, given->is_refused);
        assert_int_equal(tried.direct, given->tries_direct);
        assert_int_equal(tried.sdk, given->tries_sdk);
        free(choice.reason);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sdk_is_started_only_where_it_is_asked_for_or_gives_better_numbers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
