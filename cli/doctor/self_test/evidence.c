#include "cli/doctor/self_test/evidence.h"

#include "cli/files/process_folders.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/output_path.h"
#include "common/paths.h"
#include "common/sysfs.h"
#include "record/process.h"

#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

enum { EVIDENCE_FORMAT_VERSION = 1, KEPT_LAUNCHES = 100, TABLE_BYTE_LIMIT = 16 << 20 };

#define EVIDENCE_STEM "pmctap-self-test"

static void add_disguise(struct evidence *evidence, char *secret, const char *disguise)
{
    string_list_take(&evidence->secrets, secret);
    string_list_add(&evidence->disguises, disguise);
}

/* Each with the characters around it in a path, since a short name is part of many words. */
static void choose_disguises(struct evidence *evidence)
{
    const char *home = getenv("HOME");
    const struct passwd *user = getpwuid(getuid());
    OWNED char *host = output_host_name();
    if (home && strlen(home) > 1)
        add_disguise(evidence, format_string("%s/", home), "~/");
    if (user)
        add_disguise(evidence, format_string("/%s/", user->pw_name), "/USER/");
    add_disguise(evidence, format_string("/%s-", host), "/HOST-");
}

static json_t *plain_string(const char *string)
{
    SCOPED(text) printable = {0};
    text_append_printable(&printable, string);
    return json_string(text_string(&printable));
}

/* Null for NULL. */
static json_t *public_string(const struct evidence *evidence, const char *string)
{
    if (!string)
        return json_null();
    SCOPED(text) text = {0};
    while (*string) {
        char **secret = evidence->secrets.items;
        while (*secret && strncmp(string, *secret, strlen(*secret)) != 0)
            secret++;
        if (*secret)
            text_append(&text, evidence->disguises.items[secret - evidence->secrets.items]);
        else
            text_append_char(&text, *string);
        string += *secret ? strlen(*secret) : 1;
    }
    return plain_string(text_string(&text));
}

static json_t *describe_system(void)
{
    struct utsname names = {0};
    uname(&names);
    OWNED char *driver = sysfs_line(sysfs_root(), "module/amdgpu/version"),
               *distribution = sysfs_line("/etc", "os-release");
    return json_pack("{so so so so}", "kernel", plain_string(names.release), "machine", plain_string(names.machine),
                     "amdgpu", *driver ? plain_string(driver) : json_null(), "distribution",
                     plain_string(distribution));
}

/* Only those that change what the runtime or the counters do. */
static json_t *describe_environment(const struct evidence *evidence)
{
    SCOPED(string_list) names = {0};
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
    return environment;
}

static json_t *describe_findings(const struct evidence *evidence, const struct diagnoses *diagnoses)
{
    json_t *list = json_array();
    for (const struct diagnosis *line = diagnoses->items; line < diagnoses->items + diagnoses->count; line++)
        json_array_append_new(list, json_pack("{ss ss so so}", "verdict", grade_name(line->grade), "topic", line->topic,
                                              "text", public_string(evidence, line->text), "remedy",
                                              public_string(evidence, line->remedy)));
    return list;
}

bool evidence_begin(struct evidence *evidence, const char *path, const struct diagnoses *diagnoses)
{
    for (unsigned number = 0; !evidence->path; number++) {
        OWNED char *name =
            path ? copy_string(path) : format_string(number ? EVIDENCE_STEM ".%u.json" : EVIDENCE_STEM ".json", number);
        evidence->descriptor = create_file(name);
        if (evidence->descriptor < 0 && (path || errno != EEXIST)) {
            message("cannot create %s: %s; name a new file with --output", name, strerror(errno));
            return false;
        }
        evidence->path = evidence->descriptor < 0 ? NULL : copy_string(name);
    }
    choose_disguises(evidence);
    char now[sizeof "2000-01-01T00:00:00Z"] = "";
    strftime(now, sizeof now, "%FT%TZ", gmtime(&(time_t){time(NULL)}));
    evidence->root = json_pack("{si ss ss sn sn so so so s[] s[] s[]}", "self_test_format", EVIDENCE_FORMAT_VERSION,
                               "pmctap_version", PMCTAP_VERSION, "time", now, "finished", "verdict", "system",
                               describe_system(), "environment", describe_environment(evidence), "doctor",
                               describe_findings(evidence, diagnoses), "gpus", "checks", "runs");
    return true;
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
    static const char *const secret[] = {"command", "host", "run_id"}, *const prose[] = {"notes", "warnings"};
    json_t *process = json_load_file(path, 0, NULL), *item;
    size_t at;
    for (size_t i = 0; i < COUNT_OF(secret); i++)
        json_object_del(process, secret[i]);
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
    SCOPED(text) content = {0};
    SCOPED(string_list) lines = {0};
    read_file(path, TABLE_BYTE_LIMIT, &content);
    string_list_split(&lines, text_string(&content), "\n");
    json_t *list = json_array();
    for (size_t i = 0; i < lines.count; i++)
        json_array_append_new(list, plain_string(lines.items[i]));
    return list;
}

/* Those that the library wrote, of the one process that there is. */
static json_t *describe_files(const struct evidence *evidence, const char *output)
{
    json_t *files = json_object();
    SCOPED(string_list) folders = sysfs_entries(output, "*");
    for (size_t i = 0; i < folders.count; i++) {
        SCOPED(string_list) paths = sysfs_entries(folders.items[i], "*");
        for (char **path = paths.items; path && *path; path++) {
            const char *name = path_name(*path);
            if (strcmp(name, PROCESS_FILE_NAME) == 0)
                json_object_set_new(files, name, describe_process(evidence, *path));
            else if (is_process_table_name(name))
                json_object_set_new(files, name, table_lines(*path));
        }
    }
    return files;
}

void evidence_add_run(struct evidence *evidence, int gpu, const char *check, const struct test_trial *trial,
                      const char *output)
{
    json_t *messages = json_array();
    for (size_t i = 0; i < trial->run.lines.count; i++)
        json_array_append_new(messages, public_string(evidence, trial->run.lines.items[i]));
    json_array_append_new(json_object_get(evidence->root, "runs"),
                          json_pack("{so ss sb so so so so}", "gpu", gpu_number(gpu), "check", check, "with_pmctap",
                                    output != NULL, "ending", plain_string(trial->run.how), "messages", messages,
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

    OWNED char *json = json_dumps(evidence->root, JSON_INDENT(1));
    OWNED char *text = format_string("%s\n", json);
    size_t length = strlen(text);
    return lseek(evidence->descriptor, 0, SEEK_SET) == 0 && write_all(evidence->descriptor, text, length) == length &&
           ftruncate(evidence->descriptor, (off_t)length) == 0 && fsync(evidence->descriptor) == 0;
}

void evidence_destroy(struct evidence *evidence)
{
    close(evidence->descriptor);
    string_list_destroy(&evidence->secrets);
    string_list_destroy(&evidence->disguises);
    json_decref(evidence->root);
    free(evidence->path);
}
