/* Version 1 of AMD's aqlprofile interface, for the virtual GPU's chips. It keeps the habits of AMD's library that a
 * profiler can trip over: see docs/virtual-gpu.md. */
#include "tests/vgpu/aqlprofile/agents.h"
#include "tests/vgpu/aqlprofile/commands.h"

#include <stdlib.h>
#include <string.h>

#include <hsa/hsa.h>
#pragma GCC visibility push(default)
#include <hsa/hsa_ven_amd_aqlprofile.h>
#pragma GCC visibility pop

typedef hsa_ven_amd_aqlprofile_profile_t profile_t;
typedef hsa_ven_amd_aqlprofile_event_t event_t;
typedef hsa_ven_amd_aqlprofile_info_data_t sample_t;
typedef hsa_ext_amd_aql_pm4_packet_t packet_t;

enum {
    VERSION_MAJOR = 2,
    NOMINAL_COMMAND_SIZE = 0x2000,
    NOMINAL_OUTPUT_SIZE = 0x1800,
    COMMAND_SLACK = 0x1800,
    COMMAND_GRANULE = 0x1000,
    DWORDS_AFTER_JUMP = 10,
    BLOCK_NAME_SQG = 53, /* not in the header of version 1 */
    CLAIMED_GL2C_INSTANCES = 32,
    CLAIMED_GFX12_SQ_SLOTS = 16,
    INFO_WAIT_IDLE_COMMAND = HSA_VEN_AMD_AQLPROFILE_INFO_DISABLE_CMD + 1,
};

/* The start of a command buffer says where its three sequences lie, in dwords from that start. */
struct layout {
    uint32_t read, start, stop, end;
};

static const unsigned block_ids[BLOCK_COUNT] = {
    [MODEL_CPC] = HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_CPC,
    [MODEL_CPF] = HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_CPF,
    [MODEL_GDS] = HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_GDS,
    [MODEL_GRBM] = HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_GRBM,
    [MODEL_SPI] = HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_SPI,
    [MODEL_SQ] = HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_SQ,
    [MODEL_TA] = HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_TA,
    [MODEL_TCA] = HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_TCA,
    [MODEL_TCC] = HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_TCC,
    [MODEL_TCP] = HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_TCP,
    [MODEL_TD] = HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_TD,
    [BLOCK_GL1C] = HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_GL1C,
    [BLOCK_GL2A] = HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_GL2A,
    [BLOCK_GL2C] = HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_GL2C,
    [BLOCK_SQG] = BLOCK_NAME_SQG,
};

static bool read_is_separate = true;
static _Thread_local const char *last_error = "";

__attribute__((constructor)) static void read_environment(void)
{
    const char *value = getenv("AQLPROFILE_READ_API");
    read_is_separate = !value || strtol(value, NULL, 10) != 0;
}

static hsa_status_t refuse(const char *reason)
{
    last_error = reason;
    return HSA_STATUS_ERROR;
}

static const struct virtual_chip *chip_of(hsa_agent_t agent)
{
    const struct virtual_chip *chip = agents_find_chip(agent);
    if (!chip)
        refuse("the agent is no GPU that this library knows");
    return chip;
}

/* AMD's library says 32 whatever the board has. The others read 0 here. */
static unsigned claimed_instances(const struct counter_block *block, const struct virtual_chip *chip)
{
    return block->code == BLOCK_GL2C ? CLAIMED_GL2C_INSTANCES : block_instances(block, chip);
}

static unsigned claimed_slots(const struct counter_block *block, const struct virtual_chip *chip)
{
    return block->code == MODEL_SQ && chip->generation == CHIP_GFX12 ? CLAIMED_GFX12_SQ_SLOTS : block->slots;
}

/* Like AMD's library, this does not look at the event's number. */
static const struct counter_block *block_of(const event_t *event, const struct virtual_chip *chip)
{
    unsigned code = 0;
    while (code < BLOCK_COUNT && block_ids[code] != event->block_name)
        code++;
    const struct counter_block *block = chip_block(chip, code);
    if (block && event->block_index < claimed_instances(block, chip))
        return block;
    refuse(block ? "the block has no such instance" : "the GPU has no such block");
    return NULL;
}

static hsa_status_t place_events(const profile_t *profile, struct event_set *set)
{
    uint8_t taken[BLOCK_COUNT][BLOCK_INSTANCE_LIMIT] = {0};
    bool lacks_register = false;
    for (uint32_t i = 0; i < profile->event_count; i++) {
        const event_t *event = &profile->events[i];
        const struct counter_block *block = block_of(event, set->chip);
        if (!block)
            return HSA_STATUS_ERROR;
        unsigned slot = taken[block->code][event->block_index]++;
        if (slot >= claimed_slots(block, set->chip))
            return refuse("more events than the block has counter registers");
        lacks_register |= slot >= block->slots;
        set->events[set->count++] = (struct placed_event){block, event->block_index, slot, event->counter_id};
    }
    if (lacks_register)
        stand_in_abort("gfx12 has registers for only 8 of the 16 SQ counters that are claimed");
    return HSA_STATUS_SUCCESS;
}

/* Writes all three sequences, or only measures them when `buffer` is NULL. Returns the size of the output. */
static uint32_t write_commands(void *buffer, const struct event_set *set, uint64_t output, struct layout *layout)
{
    struct command_stream stream = {buffer, sizeof *layout / sizeof(uint32_t)};
    uint32_t output_size = 0;
    layout->read = stream.count;
    if (read_is_separate)
        output_size = commands_read(&stream, set, output);
    layout->start = stream.count;
    commands_start(&stream, set);
    layout->stop = stream.count;
    if (!read_is_separate)
        output_size = commands_read(&stream, set, output);
    commands_stop(&stream);
    layout->end = stream.count;
    if (buffer)
        memcpy(buffer, layout, sizeof *layout);
    return output_size;
}

/* The header and the completion signal are the caller's to fill in. */
static hsa_status_t point_packet(packet_t *packet, const profile_t *profile, uint32_t first, uint32_t end)
{
    uint64_t address = (uintptr_t)profile->command_buffer.ptr + first * sizeof(uint32_t);
    const struct aql_pm4_packet filled = {
        .format = AQL_FORMAT_PM4,
        .jump = {PM4_HEADER(PM4_INDIRECT_BUFFER, 4), address, address >> 32, (end - first) | PM4_INDIRECT_VALID},
        .dwords_left = DWORDS_AFTER_JUMP};
    memcpy(packet->pm4_command, (const char *)&filled + sizeof filled.header, sizeof packet->pm4_command);
    return HSA_STATUS_SUCCESS;
}

/* Raises a size that is too small. That is how a null buffer asks for its size, and an error for any other. */
static bool make_room(hsa_ven_amd_aqlprofile_descriptor_t *buffer, uint32_t size)
{
    if (buffer->size >= size)
        return true;
    buffer->size = size;
    return !buffer->ptr;
}

static hsa_status_t build(profile_t *profile, const struct event_set *set, packet_t *start)
{
    struct layout layout;
    uint64_t output = (uintptr_t)profile->output_buffer.ptr;
    uint32_t output_size = write_commands(NULL, set, output, &layout);
    uint32_t command_size = (layout.end * sizeof(uint32_t) + COMMAND_SLACK) / COMMAND_GRANULE * COMMAND_GRANULE;
    if (!make_room(&profile->output_buffer, output_size) || !make_room(&profile->command_buffer, command_size))
        return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    if (!profile->command_buffer.ptr)
        return HSA_STATUS_SUCCESS;
    write_commands(profile->command_buffer.ptr, set, output, &layout);
    return point_packet(start, profile, layout.start, layout.stop);
}

hsa_status_t hsa_ven_amd_aqlprofile_start(profile_t *profile, packet_t *aql_start_packet)
{
    struct event_set set = {.chip = chip_of(profile->agent)};
    if (!set.chip)
        return HSA_STATUS_ERROR;
    if (profile->type != HSA_VEN_AMD_AQLPROFILE_EVENT_TYPE_PMC)
        return refuse("the virtual GPU has counters, but no traces");
    set.events = malloc(((size_t)profile->event_count + 1) * sizeof *set.events);
    if (!set.events)
        return refuse("out of memory");
    hsa_status_t status = place_events(profile, &set);
    if (status == HSA_STATUS_SUCCESS)
        status = build(profile, &set, aql_start_packet);
    free(set.events);
    return status;
}

hsa_status_t hsa_ven_amd_aqlprofile_stop(const profile_t *profile, packet_t *aql_stop_packet)
{
    const struct layout *layout = profile->command_buffer.ptr;
    if (!layout)
        return refuse("the profile has no command buffer");
    return point_packet(aql_stop_packet, profile, layout->stop, layout->end);
}

hsa_status_t hsa_ven_amd_aqlprofile_read(const profile_t *profile, packet_t *aql_read_packet)
{
    const struct layout *layout = profile->command_buffer.ptr;
    if (!read_is_separate)
        return HSA_STATUS_ERROR;
    if (!layout)
        return refuse("the profile has no command buffer");
    return point_packet(aql_read_packet, profile, layout->read, layout->start);
}

hsa_status_t hsa_ven_amd_aqlprofile_iterate_data(const profile_t *profile,
                                                 hsa_ven_amd_aqlprofile_data_callback_t callback, void *data)
{
    const struct virtual_chip *chip = chip_of(profile->agent);
    if (!chip)
        return HSA_STATUS_ERROR;
    const uint64_t *values = profile->output_buffer.ptr;
    size_t next = 0;
    for (unsigned xcc = 0; xcc < chip->xccs; xcc++) {
        for (const event_t *event = profile->events; event < profile->events + profile->event_count; event++) {
            const struct counter_block *block = block_of(event, chip);
            if (!block)
                return HSA_STATUS_ERROR;
            for (unsigned place = 0; place < block_places(block, chip); place++) {
                if (next >= profile->output_buffer.size / sizeof *values)
                    return refuse("the output buffer is too small");
                sample_t sample = {.sample_id = place, .pmc_data = {*event, values[next++]}};
                hsa_status_t status = callback(HSA_VEN_AMD_AQLPROFILE_INFO_PMC_DATA, &sample, data);
                if (status != HSA_STATUS_SUCCESS)
                    return status == HSA_STATUS_INFO_BREAK ? HSA_STATUS_SUCCESS : status;
            }
        }
    }
    return HSA_STATUS_SUCCESS;
}

/* Picks the sample that `data` asks for, or sums an event's samples when it asks for UINT32_MAX. */
static hsa_status_t pick_sample(hsa_ven_amd_aqlprofile_info_type_t type, sample_t *sample, void *data)
{
    (void)type;
    sample_t *wanted = data;
    if (memcmp(&sample->pmc_data.event, &wanted->pmc_data.event, sizeof(event_t)) != 0)
        return HSA_STATUS_SUCCESS;
    if (wanted->sample_id == UINT32_MAX || wanted->sample_id == sample->sample_id)
        wanted->pmc_data.result += sample->pmc_data.result;
    return wanted->sample_id == sample->sample_id ? HSA_STATUS_INFO_BREAK : HSA_STATUS_SUCCESS;
}

static hsa_status_t find_block(const struct virtual_chip *chip, hsa_ven_amd_aqlprofile_id_query_t *query)
{
    for (unsigned code = 0; code < BLOCK_COUNT; code++) {
        const struct counter_block *block = chip_block(chip, code);
        if (block && strcmp(block_names[code], query->name) == 0) {
            query->id = block_ids[code];
            query->instance_count = claimed_instances(block, chip);
            return HSA_STATUS_SUCCESS;
        }
    }
    return refuse("the GPU has no such block");
}

/* Takes two calls: the first, with a null command buffer, only sets the size that the second must have. */
static hsa_status_t build_queue_command(profile_t *profile, unsigned attribute, packet_t *packet)
{
    uint32_t dwords[PM4_COPY_DWORDS];
    struct command_stream stream = {dwords, 0};
    if (attribute == INFO_WAIT_IDLE_COMMAND)
        commands_wait_idle(&stream);
    else
        commands_enable(&stream, attribute == HSA_VEN_AMD_AQLPROFILE_INFO_ENABLE_CMD);
    uint32_t size = stream.count * sizeof *dwords;
    if (!profile->command_buffer.ptr) {
        profile->command_buffer.size = size;
        return HSA_STATUS_SUCCESS;
    }
    if (profile->command_buffer.size != size || !packet)
        return refuse("the command buffer is not of the size asked for, or there is no packet to fill");
    memcpy(profile->command_buffer.ptr, dwords, size);
    return point_packet(packet, profile, 0, stream.count);
}

hsa_status_t hsa_ven_amd_aqlprofile_get_info(const profile_t *profile, hsa_ven_amd_aqlprofile_info_type_t attribute,
                                             void *value)
{
    const struct virtual_chip *chip = profile ? chip_of(profile->agent) : NULL;
    if (!chip)
        return HSA_STATUS_ERROR;
    if (attribute >= HSA_VEN_AMD_AQLPROFILE_INFO_ENABLE_CMD && (unsigned)attribute <= INFO_WAIT_IDLE_COMMAND)
        return build_queue_command((profile_t *)profile, attribute, value);
    if (!value)
        return refuse("there is nowhere to put the answer");

    switch (attribute) {
    case HSA_VEN_AMD_AQLPROFILE_INFO_COMMAND_BUFFER_SIZE:
        *(uint32_t *)value = NOMINAL_COMMAND_SIZE;
        return HSA_STATUS_SUCCESS;
    case HSA_VEN_AMD_AQLPROFILE_INFO_PMC_DATA_SIZE:
        *(uint32_t *)value = NOMINAL_OUTPUT_SIZE;
        return HSA_STATUS_SUCCESS;
    case HSA_VEN_AMD_AQLPROFILE_INFO_PMC_DATA:
        ((sample_t *)value)->pmc_data.result = 0;
        return hsa_ven_amd_aqlprofile_iterate_data(profile, pick_sample, value);
    case HSA_VEN_AMD_AQLPROFILE_INFO_BLOCK_COUNTERS: {
        const struct counter_block *block = block_of(profile->events, chip);
        if (!block)
            return HSA_STATUS_ERROR;
        *(uint32_t *)value = claimed_slots(block, chip);
        return HSA_STATUS_SUCCESS;
    }
    case HSA_VEN_AMD_AQLPROFILE_INFO_BLOCK_ID:
        return find_block(chip, value);
    default:
        return refuse("no such attribute");
    }
}

hsa_status_t hsa_ven_amd_aqlprofile_validate_event(hsa_agent_t agent, const event_t *event, bool *result)
{
    const struct virtual_chip *chip = chip_of(agent);
    *result = chip && block_of(event, chip);
    return chip ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR;
}

hsa_status_t hsa_ven_amd_aqlprofile_legacy_get_pm4(const packet_t *aql_packet, void *data)
{
    (void)aql_packet;
    (void)data;
    return refuse("only GFX8 takes raw PM4");
}

hsa_status_t hsa_ven_amd_aqlprofile_error_string(const char **str)
{
    *str = last_error;
    return HSA_STATUS_SUCCESS;
}

uint32_t hsa_ven_amd_aqlprofile_version_major(void)
{
    return VERSION_MAJOR;
}

uint32_t hsa_ven_amd_aqlprofile_version_minor(void)
{
    return 0;
}
