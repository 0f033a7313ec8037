#include "cli/doctor/self_test/counter_choice.h"

#include "cli/launch/request/prepared_request.h"
#include "common/memory.h"
#include "common/text.h"

#include <stdlib.h>

/* The passes that `list` needs, or 0 if the chip lacks one of its names. */
static size_t count_passes(const char *list, const char *arch)
{
    struct chip chip;
    chip_describe(arch, &chip);
    struct settings settings = {0};
    struct problems problems = {0};
    settings_set(&settings, SETTING_COUNTERS, list, NULL);
    struct prepared_request *prepared = prepared_request_create(
        &(struct request_options){.settings = &settings, .chips = &chip, .chip_count = 1}, &problems);
    size_t count = problems_any(&problems, PROBLEM_MISTAKE) ? 0 : prepared->pass_count;
    prepared_request_destroy(prepared);
    problems_destroy(&problems);
    settings_destroy(&settings);
    return count;
}

static struct excuse find_excuse(const char *counter, const char *arch, bool has_aqlprofile)
{
    if (!has_aqlprofile)
        return (struct excuse){GRADE_NOT_RUN, copy_string("nothing is counted without aqlprofile; see above")};
    if (count_passes(counter, arch) > 0)
        return (struct excuse){0};
    if (chip_is_known(arch))
        return (struct excuse){GRADE_DOES_NOT_APPLY, format_string("%s has no %s", arch, counter)};
    return (struct excuse){GRADE_NOT_RUN,
                           format_string("neither pmctap nor the installed ROCm defines it for %s; upgrade one of "
                                         "them, or hide this GPU with ROCR_VISIBLE_DEVICES",
                                         arch)};
}

static void add_evidence(const char *evidence, const char *arch, char **list)
{
    struct string_list names = {0};
    string_list_split(&names, evidence, " ");
    for (size_t i = 0; i < names.count; i++) {
        char *longer = format_string("%s %s", *list, names.items[i]);
        bool fits = count_passes(longer, arch) == 1;
        free(fits ? *list : longer);
        *list = fits ? longer : *list;
    }
    string_list_destroy(&names);
}

struct counter_choice counters_choose(const struct check *check, const char *arch, bool has_aqlprofile)
{
    struct counter_choice choice = {0};
    struct text list = {0};
    for (size_t i = 0; i < JUDGED_COUNTER_LIMIT && check->counters[i]; i++) {
        choice.excuses[i] = find_excuse(check->counters[i], arch, has_aqlprofile);
        if (!choice.excuses[i].text)
            text_format(&list, " %s", check->counters[i]);
    }
    choice.list = copy_string(text_string(&list));
    text_destroy(&list);
    if (has_aqlprofile && check->evidence)
        add_evidence(check->evidence, arch, &choice.list);
    if (!*choice.list) {
        free(choice.list);
        choice.list = copy_string("none");
    }
    return choice;
}

void counter_choice_release(struct counter_choice *choice)
{
    for (size_t i = 0; i < JUDGED_COUNTER_LIMIT; i++)
        free(choice->excuses[i].text);
    free(choice->list);
}
