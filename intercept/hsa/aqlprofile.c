#include "intercept/hsa/aqlprofile.h"

#include <dlfcn.h>
#include <string.h>

/* It defines a variable, so only one file can include it. */
#include <hsa/hsa_ven_amd_aqlprofile.h>

#include "common/memory.h"
#include "counters/gpu/aqlprofile_library.h"
#include "intercept/hsa/packet.h"

typedef hsa_ven_amd_aqlprofile_profile_t profile_t;
typedef hsa_ven_amd_aqlprofile_event_t event_t;
typedef hsa_ext_amd_aql_pm4_packet_t pm4_packet_t;

_Static_assert(sizeof(struct aql_packet) == sizeof(pm4_packet_t), "an AQL packet has 64 bytes");

static struct {
    void *handle;
    __typeof__(hsa_ven_amd_aqlprofile_start) *start;
    __typeof__(hsa_ven_amd_aqlprofile_stop) *stop;
    __typeof__(hsa_ven_amd_aqlprofile_read) *read;
    __typeof__(hsa_ven_amd_aqlprofile_get_info) *get_info;
    __typeof__(hsa_ven_amd_aqlprofile_iterate_data) *iterate_data;
    __typeof__(hsa_ven_amd_aqlprofile_error_string) *error_string;
} library;

static bool has_been_opened; /* Since the runtime's last start. */
static char *failure;

struct aql_pass {
    struct source_pass shared; /* First, so that one pointer serves for both. */
    profile_t profile;         /* With the sizes of its buffers, and no addresses. */
    uint32_t *sample_of_call;  /* Where iterate_data's n-th value goes. */
    uint32_t *word_of_sample;  /* Where each sample lies in the output buffer; NULL if only iterate_data can tell. */
};

/* In its first call aqlprofile surveys the runtime, and aborts the process if there is an agent that is neither CPU nor
 * GPU, or if the runtime cannot open aqlprofile under its bare name. Counting needs neither, so the thread that makes
 * that call gets answers that spare it both. */
static _Atomic pthread_t shielded;

static bool is_shielded(void)
{
    return pthread_equal(shielded, pthread_self());
}

struct visitor {
    hsa_status_t (*visit)(hsa_agent_t agent, void *data);
    void *data;
};

static hsa_status_t visit_cpu_or_gpu(hsa_agent_t agent, void *context)
{
    const struct visitor *visitor = context;
    hsa_device_type_t type = HSA_DEVICE_TYPE_DSP;
    hsa.agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type);
    bool is_known = type == HSA_DEVICE_TYPE_CPU || type == HSA_DEVICE_TYPE_GPU;
    return is_known ? visitor->visit(agent, visitor->data) : HSA_STATUS_SUCCESS;
}

static hsa_status_t iterate_known_agents(hsa_status_t (*visit)(hsa_agent_t agent, void *data), void *data)
{
    return is_shielded() ? hsa.iterate_agents(visit_cpu_or_gpu, &(struct visitor){visit, data})
                         : hsa.iterate_agents(visit, data);
}

static hsa_status_t get_extension_table(uint16_t extension, uint16_t major, size_t bytes, void *table)
{
    if (extension != HSA_EXTENSION_AMD_AQLPROFILE || !is_shielded())
        return hsa.system_get_major_extension_table(extension, major, bytes, table);
    memset(table, 0, bytes);
    return HSA_STATUS_SUCCESS;
}

void aqlprofile_restart(void)
{
    has_been_opened = false;
}

void aqlprofile_add_hooks(struct hsa_functions *hooks)
{
    hooks->iterate_agents = iterate_known_agents;
    hooks->system_get_major_extension_table = get_extension_table;
}

/* It lists the runtime's agents once, and crashes on those of a runtime that has been started again. */
static bool close_library(char **why)
{
    Dl_info unused;
    dlclose(library.handle);
    if (!dladdr((void *)library.start, &unused))
        return true;
    *why =
        copy_string("the program has shut the HSA runtime down and started it again, which aqlprofile cannot follow; "
                    "have it call hsa_init once more at its start, to keep the runtime up");
    return false;
}

void aqlprofile_close(void)
{
    if (library.handle)
        dlclose(library.handle);
    free(failure);
    library.handle = failure = NULL;
    has_been_opened = false;
}

static bool open_library(const char *path, char **why)
{
    if (library.handle && !close_library(why))
        return false;
    void *handle = library.handle = aqlprofile_library_open(path, hsa_library_path(), why);
    if (!handle)
        return false;
    library.start = dlsym(handle, "hsa_ven_amd_aqlprofile_start");
    library.stop = dlsym(handle, "hsa_ven_amd_aqlprofile_stop");
    library.read = dlsym(handle, "hsa_ven_amd_aqlprofile_read");
    library.get_info = dlsym(handle, "hsa_ven_amd_aqlprofile_get_info");
    library.iterate_data = dlsym(handle, "hsa_ven_amd_aqlprofile_iterate_data");
    library.error_string = dlsym(handle, "hsa_ven_amd_aqlprofile_error_string");
    if (library.start && library.stop && library.read && library.get_info && library.iterate_data)
        return true;
    *why = format_string("%s lacks the functions of aqlprofile's interface version 1; name AMD's "
                         "libhsa-amd-aqlprofile64.so with --aqlprofile-lib (PMCTAP_AQLPROFILE_LIB)",
                         path ? path : "the aqlprofile library");
    return false;
}

static char *explain(const char *what, const char *remedy)
{
    const char *error = NULL;
    if (library.error_string)
        library.error_string(&error);
    error = error && *error ? error : "it gives no reason";
    return format_string("aqlprofile %s (%.*s); %s", what, (int)strcspn(error, "\n"), error, remedy);
}

static hsa_agent_t agent_of(const struct source_gpu *gpu)
{
    return ((const struct hsa_gpu *)gpu)->agent;
}

static bool find_block(hsa_agent_t agent, const char *name, hsa_ven_amd_aqlprofile_id_query_t *query)
{
    profile_t profile = {.agent = agent, .type = HSA_VEN_AMD_AQLPROFILE_EVENT_TYPE_PMC};
    *query = (hsa_ven_amd_aqlprofile_id_query_t){.name = name};
    return library.get_info(&profile, HSA_VEN_AMD_AQLPROFILE_INFO_BLOCK_ID, query) == HSA_STATUS_SUCCESS;
}

bool aqlprofile_open(struct source_gpu *gpu, const char *path, char **why)
{
    if (!has_been_opened && !failure)
        open_library(path, &failure);
    has_been_opened = true;
    if (failure) {
        *why = copy_string(failure);
        return false;
    }
    /* Every chip has this block. */
    hsa_ven_amd_aqlprofile_id_query_t query;
    shielded = pthread_self();
    bool is_known = find_block(agent_of(gpu), "GRBM", &query);
    shielded = 0;
    if (!is_known) {
        OWNED char *refusal = explain("does not know this GPU", "install one from a ROCm release that supports it");
        *why = format_string("on %s, %s", gpu->info.model.arch, refusal);
    }
    return is_known;
}

bool aqlprofile_describe_block(const struct source_gpu *gpu, const char *name, struct chip_block *block)
{
    hsa_agent_t agent = agent_of(gpu);
    hsa_ven_amd_aqlprofile_id_query_t query;
    if (!find_block(agent, name, &query))
        return false;
    event_t event = {.block_name = query.id};
    profile_t profile = {
        .agent = agent, .type = HSA_VEN_AMD_AQLPROFILE_EVENT_TYPE_PMC, .events = &event, .event_count = 1};
    block->instances = query.instance_count;
    return library.get_info(&profile, HSA_VEN_AMD_AQLPROFILE_INFO_BLOCK_COUNTERS, &block->slots) == HSA_STATUS_SUCCESS;
}

/* One value as iterate_data gives it. */
struct call {
    uint32_t event;
    uint64_t value;
};

struct sample_survey {
    const profile_t *profile;
    struct call *calls;
    size_t count;
};

static hsa_status_t note_call(hsa_ven_amd_aqlprofile_info_type_t type, hsa_ven_amd_aqlprofile_info_data_t *data,
                              void *context)
{
    struct sample_survey *survey = context;
    const profile_t *profile = survey->profile;
    if (type != HSA_VEN_AMD_AQLPROFILE_INFO_PMC_DATA)
        return HSA_STATUS_SUCCESS;
    /* The sample's own number restarts with every XCC, so only the event tells whose it is. */
    uint32_t last = survey->count > 0 ? survey->calls[survey->count - 1].event : 0;
    for (uint32_t i = 0; i < profile->event_count; i++) {
        uint32_t event = (last + i) % profile->event_count;
        if (memcmp(&profile->events[event], &data->pmc_data.event, sizeof(event_t)) == 0) {
            *APPEND(survey->calls, survey->count) = (struct call){event, data->pmc_data.result};
            return HSA_STATUS_SUCCESS;
        }
    }
    return HSA_STATUS_ERROR;
}

static void place_samples(struct aql_pass *own, const struct sample_survey *survey, uint64_t stamp, size_t word_count)
{
    struct source_pass *pass = &own->shared;
    uint32_t event_count = own->profile.event_count;
    pass->sample_count = (uint32_t)survey->count;
    pass->first_sample = allocate(event_count + 1, sizeof *pass->first_sample);
    for (size_t i = 0; i < survey->count; i++)
        pass->first_sample[survey->calls[i].event + 1]++;
    for (uint32_t event = 0; event < event_count; event++)
        pass->first_sample[event + 1] += pass->first_sample[event];

    OWNED uint32_t *placed = allocate(event_count, sizeof *placed);
    bool plain_copies = true;
    own->sample_of_call = allocate(survey->count, sizeof *own->sample_of_call);
    own->word_of_sample = allocate(survey->count, sizeof *own->word_of_sample);
    for (size_t i = 0; i < survey->count; i++) {
        const struct call *call = &survey->calls[i];
        uint32_t sample = own->sample_of_call[i] = pass->first_sample[call->event] + placed[call->event]++;
        own->word_of_sample[sample] = (uint32_t)(call->value - stamp);
        plain_copies &= call->value - stamp < word_count;
    }
    if (!plain_copies) {
        free(own->word_of_sample);
        own->word_of_sample = NULL;
    }
}

/* Learns the order of the samples by having iterate_data decode a buffer of numbered words. Where it hands all 64 bits
 * of each through unchanged, as AMD's does, rows are read without it. That is quicker, and still works for a launch
 * from an atexit handler, when the library's own destructors have run. */
static bool survey_samples(struct aql_pass *pass)
{
    const uint64_t stamp = 0xfedcba9876000000U;
    profile_t profile = pass->profile;
    size_t word_count = profile.output_buffer.size / sizeof(uint64_t);
    OWNED uint64_t *words = allocate(word_count + 1, sizeof *words);
    pm4_packet_t unused;
    profile.output_buffer.ptr = words;
    OWNED void *commands = profile.command_buffer.ptr = allocate(profile.command_buffer.size, 1);
    bool surveyed = library.start(&profile, &unused) == HSA_STATUS_SUCCESS;
    for (size_t i = 0; i < word_count; i++)
        words[i] = stamp + i;

    struct sample_survey survey = {.profile = &profile};
    surveyed = surveyed && library.iterate_data(&profile, note_call, &survey) == HSA_STATUS_SUCCESS && survey.count > 0;
    if (surveyed)
        place_samples(pass, &survey, stamp, word_count);
    free(survey.calls);
    return surveyed;
}

static size_t aligned(size_t bytes)
{
    return (bytes + WINDOW_ALIGNMENT - 1) / WINDOW_ALIGNMENT * WINDOW_ALIGNMENT;
}

/* Without buffers, `start` gives their sizes. Those of get_info are constants, which a large pass exceeds, so they
 * serve only where it gives none. */
static bool size_buffers(profile_t *profile)
{
    pm4_packet_t unused;
    if (library.start(profile, &unused) != HSA_STATUS_SUCCESS)
        return false;
    if (profile->command_buffer.size == 0)
        library.get_info(profile, HSA_VEN_AMD_AQLPROFILE_INFO_COMMAND_BUFFER_SIZE, &profile->command_buffer.size);
    if (profile->output_buffer.size == 0)
        library.get_info(profile, HSA_VEN_AMD_AQLPROFILE_INFO_PMC_DATA_SIZE, &profile->output_buffer.size);
    return profile->command_buffer.size > 0 && profile->output_buffer.size > 0;
}

const struct source_pass *aqlprofile_prepare(const struct source_gpu *gpu, const struct pass *pass, char **why)
{
    hsa_agent_t agent = agent_of(gpu);
    event_t *events = allocate(pass->event_count, sizeof *events);
    hsa_ven_amd_aqlprofile_id_query_t query = {.name = ""};
    bool usable = true;
    for (size_t i = 0; i < pass->event_count && usable; i++) {
        const struct pass_event *event = &pass->events[i];
        usable = strcmp(query.name, event->block) == 0 || find_block(agent, event->block, &query);
        events[i] = (event_t){.block_name = query.id, .block_index = event->instance, .counter_id = event->id};
    }
    struct aql_pass *made = allocate(1, sizeof *made);
    made->profile = (profile_t){.agent = agent,
                                .type = HSA_VEN_AMD_AQLPROFILE_EVENT_TYPE_PMC,
                                .events = events,
                                .event_count = (uint32_t)pass->event_count};
    if (usable && size_buffers(&made->profile) && survey_samples(made))
        return &made->shared;
    *why = explain("refuses these counters together", "ask for fewer at once");
    free(events);
    free(made);
    return NULL;
}

size_t aqlprofile_window_bytes(const struct source_pass *pass)
{
    const struct aql_pass *own = (const struct aql_pass *)pass;
    return own ? aligned(own->profile.command_buffer.size) + aligned(own->profile.output_buffer.size) : 0;
}

static profile_t profile_in(const struct source_pass *pass, const void *memory)
{
    profile_t profile = ((const struct aql_pass *)pass)->profile;
    profile.command_buffer.ptr = (char *)memory;
    profile.output_buffer.ptr = (char *)memory + aligned(profile.command_buffer.size);
    return profile;
}

/* aqlprofile leaves the header as it finds it. */
static struct aql_packet with_header(const pm4_packet_t *commands)
{
    struct aql_packet packet;
    memcpy(&packet, commands, sizeof packet);
    packet.header = HEADER_PM4;
    return packet;
}

bool aqlprofile_build_window(const struct source_pass *pass, void *memory, struct counter_window *window, char **why)
{
    profile_t profile = profile_in(pass, memory);
    pm4_packet_t start = {0};
    pm4_packet_t end[2] = {{0}};
    bool built = library.start(&profile, &start) == HSA_STATUS_SUCCESS;
    /* Under AQLPROFILE_READ_API=0 there is no read packet, and the stop packet copies the counters out itself. */
    size_t reads = built && library.read(&profile, &end[0]) == HSA_STATUS_SUCCESS;
    if (!built || library.stop(&profile, &end[reads]) != HSA_STATUS_SUCCESS) {
        *why = explain("cannot build its packets", "see pmctap doctor");
        return false;
    }
    *window =
        (struct counter_window){with_header(&start), {with_header(&end[0]), with_header(&end[1])}, reads + 1, memory};
    return true;
}

struct reading {
    const struct aql_pass *pass;
    uint64_t *samples;
    uint32_t calls;
};

static hsa_status_t store_sample(hsa_ven_amd_aqlprofile_info_type_t type, hsa_ven_amd_aqlprofile_info_data_t *data,
                                 void *context)
{
    struct reading *reading = context;
    if (type != HSA_VEN_AMD_AQLPROFILE_INFO_PMC_DATA)
        return HSA_STATUS_SUCCESS;
    if (reading->calls < reading->pass->shared.sample_count)
        reading->samples[reading->pass->sample_of_call[reading->calls]] = data->pmc_data.result;
    reading->calls++;
    return HSA_STATUS_SUCCESS;
}

bool aqlprofile_read(const struct source_pass *pass, const struct counter_window *window, uint64_t *samples)
{
    const struct aql_pass *own = (const struct aql_pass *)pass;
    const uint32_t *word_of_sample = own->word_of_sample;
    profile_t profile = profile_in(pass, window->memory);
    if (!word_of_sample) {
        struct reading reading = {own, samples, 0};
        return library.iterate_data(&profile, store_sample, &reading) == HSA_STATUS_SUCCESS &&
               reading.calls == pass->sample_count;
    }
    const uint64_t *words = profile.output_buffer.ptr;
    for (uint32_t i = 0; i < pass->sample_count; i++)
        samples[i] = words[word_of_sample[i]];
    return true;
}

bool aqlprofile_build_enable(hsa_agent_t agent, void *memory, struct aql_packet *packet)
{
    /* The first call sets the size, and the second wants exactly that size. */
    profile_t profile = {.agent = agent, .type = HSA_VEN_AMD_AQLPROFILE_EVENT_TYPE_PMC};
    pm4_packet_t enable = {0};
    if (library.get_info(&profile, HSA_VEN_AMD_AQLPROFILE_INFO_ENABLE_CMD, NULL) != HSA_STATUS_SUCCESS ||
        profile.command_buffer.size == 0 || profile.command_buffer.size > QUEUE_ENABLE_BYTES)
        return false;
    profile.command_buffer.ptr = memory;
    if (library.get_info(&profile, HSA_VEN_AMD_AQLPROFILE_INFO_ENABLE_CMD, &enable) != HSA_STATUS_SUCCESS)
        return false;
    *packet = with_header(&enable);
    return true;
}
