#include "cli/doctor/self_test/evidence.h"

#include "cli/files/process_folders.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/output_path.h"
#include "common/paths.h"
#include "common/sysfs.h"
#include "record/process.h"

#include <errno.h>
#include <jansson.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

enum { EVIDENCE_FORMAT_VERSION = 1, KEPT_LAUNCHES = 100, TABLE_BYTE_LIMIT = 16 << 20, DISGUISE_LIMIT = 3 };

struct evidence {
    char *path;
    int descriptor;
    json_t *root;
    struct disguise {
        char *private;
        const char *public;
    } disguises[DISGUISE_LIMIT];
    size_t disguise_count;
};

static void add_disguise(struct evidence *evidence, char *private, const char *public)
{
    evidence->disguises[evidence->disguise_count++] = (struct disguise){.private = private, .public = public};
}

/* Each with the characters around it in a path, since a short name is part of many words. */
static void choose_disguises(struct evidence *evidence)
{
    const char *home = getenv("HOME");
    const struct passwd *user = getpwuid(getuid());
    char *host = output_host_name();
    if (home && strlen(home) > 1)
        add_disguise(evidence, format_string("%s/", home), "~/");
    if (user)
        add_disguise(evidence, format_string("/%s/", user->pw_name), "/USER/");
    add_disguise(evidence, format_string("/%s-", host), "/HOST-");
    free(host);
}

static json_t *plain_string(const char *string)
{
    struct text printable = {0};
    text_append_printable(&printable, string);
    json_t *value = json_string(text_string(&printable));
    text_destroy(&printable);
    return value;
}

/* Null for NULL. */
static json_t *public_string(const struct evidence *evidence, const char *string)
{
    if (!string)
        return json_null();
    struct text text = {0};
    while (*string) {
        const struct disguise *found = NULL;
        for (const struct disguise *next = evidence->disguises; next < evidence->disguises + evidence->disguise_count;
             next++)
            if (!found && strncmp(string, next->private, strlen(next->private)) == 0)
                found = next;
        text_append_bytes(&text, found ? found->public : string, found ? strlen(found->public) : 1);
        string += found ? strlen(found->private) : 1;
    }
    json_t *value = plain_string(text_string(&text));
    text_destroy(&text);
    return value;
}

static json_t *describe_system(void)
{
    struct utsname names = {0};
    uname(&names);
    char *driver = sysfs_line(sysfs_root(), "module/amdgpu/version"), *distribution = sysfs_line("/etc", "os-release");
    json_t *system =
        json_pack("{so so so so}", "kernel", plain_string(names.release), "machine", plain_string(names.machine),
                  "amdgpu", *driver ? plain_string(driver) : json_null(), "distribution", plain_string(distribution));
    free(distribution);
    free(driver);
    return system;
}

/* Only those that change what the runtime or the counters do. */
static json_t *describe_environment(const struct evidence *evidence)
{
    struct string_list names = {0};
    string_list_split(&names,
                      "AMD_DIRECT_DISPATCH AMD_SERIALIZE_KERNEL AQLPROFILE_READ_API CUDA_VISIBLE_DEVICES "
                      "GPU_MAX_HW_QUEUES HIP_LAUNCH_BLOCKING HIP_VISIBLE_DEVICES HSA_CU_MASK HSA_ENABLE_INTERRUPT "
                      "HSA_ENABLE_SDMA HSA_NO_SCRATCH_RECLAIM HSA_OVERRIDE_GFX_VERSION HSA_TOOLS_LIB HSA_XNACK "
                      "LD_PRELOAD ROCP_TOOL_LIBRARIES ROCR_VISIBLE_DEVICES ROC_GLOBAL_CU_MASK",
                      " ");
    json_t *environment = json_object();
    for (size_t i = 0; i < names.count; i++)
        if (getenv(names.items[i]))
            json_object_set_new(environment, names.items[i], public_string(evidence, getenv(names.items[i])));
    string_list_destroy(&names);
    return environment;
}

static json_t *describe_findings(const struct evidence *evidence, const struct diagnoses *findings)
{
    json_t *list = json_array();
    for (const struct diagnosis *finding = findings->items; finding < findings->items + findings->count; finding++)
        json_array_append_new(list, json_pack("{ss ss so so}", "verdict", grade_name(finding->grade), "topic",
                                              finding->topic, "text", public_string(evidence, finding->text), "remedy",
                                              public_string(evidence, finding->remedy)));
    return list;
}

static bool create_new_file(struct evidence *evidence, const char *path)
{
    evidence->path = copy_string(path ? path : EVIDENCE_STEM ".json");
    for (unsigned number = 1; (evidence->descriptor = create_file(evidence->path)) < 0; number++) {
        if (path || errno != EEXIST) {
            message("cannot create %s: %s; name a new file with --output", evidence->path, strerror(errno));
            return false;
        }
        free(evidence->path);
        evidence->path = format_string(EVIDENCE_STEM ".%u.json", number);
    }
    return true;
}

struct evidence *evidence_create(const char *path, const struct diagnoses *findings)
{
    struct evidence *evidence = allocate(1, sizeof *evidence);
    if (!create_new_file(evidence, path)) {
        evidence_destroy(evidence);
        return NULL;
    }
    choose_disguises(evidence);
    char now[sizeof "2000-01-01T00:00:00Z"] = "";
    strftime(now, sizeof now, "%FT%TZ", gmtime(&(time_t){time(NULL)}));
    evidence->root = json_pack("{si ss ss sn sn so so so s[] s[] s[]}", "self_test_format", EVIDENCE_FORMAT_VERSION,
                               "pmctap_version", PMCTAP_VERSION, "time", now, "finished", "verdict", "system",
                               describe_system(), "environment", describe_environment(evidence), "doctor",
                               describe_findings(evidence, findings), "gpus", "checks", "runs");
    return evidence;
}

const char *evidence_path(const struct evidence *evidence)
{
    return evidence->path;
}

void evidence_add_gpus(struct evidence *evidence, const struct test_gpu *gpus, size_t count)
{
    for (const struct test_gpu *gpu = gpus; gpu < gpus + count; gpu++)
        json_array_append_new(json_object_get(evidence->root, "gpus"),
                              json_pack("{so so si si}", "arch", plain_string(gpu->model.arch), "product",
                                        plain_string(gpu->model.product), "compute_units",
                                        (int)gpu->model.compute_units, "wave_size", (int)gpu->model.wave_size));
}

static json_t *gpu_number(int gpu)
{
    return gpu < 0 ? json_null() : json_integer(gpu);
}

static json_t *describe_launches(const struct test_trial *trial)
{
    json_t *list = json_array();
    for (size_t i = 0; i < trial->launch_count && i < KEPT_LAUNCHES; i++) {
        const struct test_launch *launch = &trial->launches[i];
        json_array_append_new(
            list, json_pack("{ss si sI sI sI sI sI sI}", "kernel", launch->kernel, "gpu", launch->device, "work_items",
                            (json_int_t)launch->work_items, "waves", (json_int_t)launch->waves, "input_bytes",
                            (json_int_t)launch->input_bytes, "before_ns", (json_int_t)launch->before_ns, "after_ns",
                            (json_int_t)launch->after_ns, "wrong_words", (json_int_t)launch->wrong_words));
    }
    return list;
}

static json_t *describe_process(const struct evidence *evidence, const char *path)
{
    static const char *const private[] = {"command", "host", "run_id"}, *const prose[] = {"notes", "warnings"};
    json_t *process = json_load_file(path, 0, NULL), *item;
    size_t at;
    for (size_t i = 0; i < COUNT_OF(private); i++)
        json_object_del(process, private[i]);
    for (size_t i = 0; i < COUNT_OF(prose); i++) {
        json_t *list = json_object_get(process, prose[i]);
        json_array_foreach (list, at, item)
            json_array_set_new(list, at, public_string(evidence, json_string_value(item)));
    }
    json_array_foreach (json_object_get(process, "not_counted"), at, item)
        json_object_set_new(item, "reason",
                            public_string(evidence, json_string_value(json_object_get(item, "reason"))));
    return process;
}

static json_t *table_lines(const char *path)
{
    struct text content = {0};
    struct string_list lines = {0};
    read_file(path, TABLE_BYTE_LIMIT, &content);
    string_list_split(&lines, text_string(&content), "\n");
    json_t *list = json_array();
    for (size_t i = 0; i < lines.count; i++)
        json_array_append_new(list, plain_string(lines.items[i]));
    string_list_destroy(&lines);
    text_destroy(&content);
    return list;
}

/* Those that the library wrote, of the one process that there is. */
static json_t *describe_files(const struct evidence *evidence, const char *output)
{
    json_t *files = json_object();
    struct string_list folders = sysfs_entries(output, "*");
    for (size_t i = 0; i < folders.count; i++) {
        struct string_list paths = sysfs_entries(folders.items[i], "*");
        for (char **path = paths.items; path && *path; path++) {
            const char *name = path_name(*path);
            if (strcmp(name, PROCESS_FILE_NAME) == 0)
                json_object_set_new(files, name, describe_process(evidence, *path));
            else if (is_process_table_name(name))
                json_object_set_new(files, name, table_lines(*path));
        }
        string_list_destroy(&paths);
    }
    string_list_destroy(&folders);
    return files;
}

void evidence_add_run(struct evidence *evidence, int gpu, const char *check, const struct test_trial *trial,
                      const char *output)
{
    json_t *messages = json_array();
    for (size_t i = 0; i < trial->end.lines.count; i++)
        json_array_append_new(messages, public_string(evidence, trial->end.lines.items[i]));
    json_array_append_new(json_object_get(evidence->root, "runs"),
                          json_pack("{so ss sb so so so so}", "gpu", gpu_number(gpu), "check", check, "with_pmctap",
                                    output != NULL, "ending", plain_string(trial->end.how), "messages", messages,
                                    "launches", describe_launches(trial), "files",
                                    output ? describe_files(evidence, output) : json_object()));
}

bool evidence_save(struct evidence *evidence, const struct diagnoses *outcomes, bool is_finished)
{
    json_t *list = json_array();
    for (const struct diagnosis *line = outcomes->items; line < outcomes->items + outcomes->count; line++)
        json_array_append_new(list, json_pack("{so ss ss ss? ss? ss so}", "gpu", gpu_number(line->gpu), "check",
                                              line->topic, "quantity", line->quantity, "expected", line->expected,
                                              "measured", line->measured, "verdict", grade_name(line->grade), "remark",
                                              public_string(evidence, line->text)));
    json_object_set_new(evidence->root, "checks", list);
    json_object_set_new(evidence->root, "finished", json_boolean(is_finished));
    json_object_set_new(evidence->root, "verdict",
                        is_finished ? json_string(grade_name(diagnoses_worst(outcomes, 0))) : json_null());

    char *json = json_dumps(evidence->root, JSON_INDENT(1));
    char *text = format_string("%s\n", json);
    size_t length = strlen(text);
    bool is_saved = lseek(evidence->descriptor, 0, SEEK_SET) == 0 &&
                    write_all(evidence->descriptor, text, length) == length &&
                    ftruncate(evidence->descriptor, (off_t)length) == 0 && fsync(evidence->descriptor) == 0;
    free(text);
    free(json);
    return is_saved;
}

void evidence_destroy(struct evidence *evidence)
{
    if (evidence->descriptor >= 0)
        close(evidence->descriptor);
    for (size_t i = 0; i < evidence->disguise_count; i++)
        free(evidence->disguises[i].private);
    json_decref(evidence->root);
    free(evidence->path);
    free(evidence);
}
