/* The kinds of memory that the virtual GPU lacks, through the hooks that keep the ledger. */
#include <string.h>

#include "common/memory.h"
#include "intercept/hsa/replay/argument_layout.h"
#include "intercept/hsa/replay/ledger.h"
#include "intercept/hsa/replay/memory_hooks.h"
#include "intercept/hsa/tool.h"
#include "tests/unit/unit.h"

enum { PAGE = 4096, ON_GPU = 0x100000, ON_HOST = 0x900000 };

static struct hsa_gpu gpus[] = {{.agent = {1}}, {.agent = {2}}};
const struct intercept_callbacks intercept_callbacks;
const struct gpu_callbacks gpu_callbacks;

static struct hsa_functions hooks;
static int failures_left, times_room_was_made;

bool tool_is_active(void)
{
    return true;
}

static void *at(uint64_t address)
{
    return (void *)(uintptr_t)address;
}

static void make_room(bool is_wanted)
{
    times_room_was_made += is_wanted;
}

static hsa_status_t succeed(void)
{
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t describe_pointer(const void *memory, hsa_amd_pointer_info_t *info)
{
    info->type = (uintptr_t)memory < ON_HOST ? HSA_EXT_POINTER_TYPE_HSA : HSA_EXT_POINTER_TYPE_UNKNOWN;
    info->agentOwner = gpus[0].agent;
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t allocate_on_gpu(hsa_amd_memory_pool_t pool, size_t bytes, uint32_t flags, void **memory)
{
    (void)pool, (void)bytes, (void)flags;
    *memory = at(ON_GPU);
    return failures_left-- > 0 ? HSA_STATUS_ERROR_OUT_OF_RESOURCES : HSA_STATUS_SUCCESS;
}

/* The runtime's functions get more arguments than these read. */
#define STAND_IN(name, function) (hsa.name = (__typeof__(hsa.name))(void (*)(void))(function))

static int begin(void **state)
{
    (void)state;
    hsa_gpus = gpus;
    hsa_gpu_count = COUNT_OF(gpus);
    hsa.amd_memory_pool_allocate = allocate_on_gpu;
    STAND_IN(amd_pointer_info, describe_pointer);
    STAND_IN(amd_memory_pool_get_info, succeed);
    STAND_IN(amd_memory_pool_free, succeed);
    STAND_IN(amd_memory_lock, succeed);
    STAND_IN(amd_memory_unlock, succeed);
    STAND_IN(amd_svm_attributes_set, succeed);
    STAND_IN(amd_portable_export_dmabuf, succeed);
    STAND_IN(amd_vmem_map, succeed);
    STAND_IN(amd_vmem_unmap, succeed);
    STAND_IN(amd_vmem_set_access, succeed);
    STAND_IN(amd_vmem_export_shareable_handle, succeed);
    ledger_clear();
    memory_hooks_add(&hooks, make_room);
    return 0;
}

static const struct memory_extent *found(uint64_t address)
{
    return survey_find(ledger_survey(), address);
}

static void a_mapping_counts_from_when_a_gpu_may_use_it_until_it_is_unmapped(void **state)
{
    (void)state;
    struct memory_access rights[] = {{HSA_ACCESS_PERMISSION_RW, gpus[1].agent},
                                     {HSA_ACCESS_PERMISSION_RW, gpus[0].agent}};
    hooks.amd_vmem_map(at(ON_GPU), PAGE, 0, 71, 0);
    hooks.amd_vmem_map(at(ON_GPU + PAGE), PAGE, 0, 72, 0);
    assert_null(found(ON_GPU));
    hooks.amd_vmem_set_access(at(ON_GPU), 2 * (size_t)PAGE, rights, 1);
    assert_ptr_equal(found(ON_GPU + PAGE)->owner, &gpus[1]);
    hooks.amd_vmem_set_access(at(ON_GPU), PAGE, &rights[1], 1);
    hooks.amd_vmem_export_shareable_handle(NULL, 72, 0);
    assert_int_equal(found(ON_GPU)->traits, EXTENT_MAPPED | EXTENT_OPEN);
    const struct memory_extent *second = found(ON_GPU + PAGE);
    assert_int_equal(second->traits, EXTENT_MAPPED | EXTENT_SHARED);
    hooks.amd_vmem_unmap(at(ON_GPU), 2 * (size_t)PAGE);
    assert_false(ledger_pin(second));
    assert_int_equal(ledger_survey()->count, 0);
}

static void advice_on_managed_memory_adds_nothing_and_registered_ranges_join(void **state)
{
    (void)state;
    hooks.amd_svm_attributes_set(at(ON_HOST), 4 * (size_t)PAGE, NULL, 0);
    hooks.amd_svm_attributes_set(at(ON_HOST + PAGE), PAGE, NULL, 0);
    void *on_gpu = at(ON_HOST + 3 * PAGE);
    hooks.amd_memory_lock(on_gpu, 2 * (size_t)PAGE, NULL, 0, &on_gpu);
    assert_int_equal(ledger_survey()->count, 1);
    assert_int_equal(found(ON_HOST)->bytes, 5 * PAGE);
    hooks.amd_memory_unlock(on_gpu);
    assert_int_equal(found(ON_HOST)->bytes, 4 * PAGE);
}

static void a_network_library_may_lock_and_export_a_gpus_memory(void **state)
{
    (void)state;
    void *memory = NULL;
    failures_left = 1;
    assert_int_equal(hooks.amd_memory_pool_allocate((hsa_amd_memory_pool_t){1}, PAGE, 0, &memory), HSA_STATUS_SUCCESS);
    assert_int_equal(times_room_was_made, 1);
    hooks.amd_memory_lock(memory, PAGE, NULL, 0, &memory);
    hooks.amd_memory_unlock(memory);
    assert_true(found(ON_GPU)->traits & EXTENT_SHARED);
    hooks.amd_memory_pool_free(memory);
    hooks.amd_memory_pool_allocate((hsa_amd_memory_pool_t){1}, PAGE, 0, &memory);
    assert_false(found(ON_GPU)->traits & EXTENT_SHARED);
    hooks.amd_portable_export_dmabuf(at(ON_GPU + 8), 8, NULL, NULL);
    assert_true(found(ON_GPU)->traits & EXTENT_SHARED);
    hooks.amd_memory_pool_free(memory);
    assert_null(found(ON_GPU));
}

#define ARGUMENT(offset, size, kind) "\x83\xa7.offset" offset "\xa5.size" size "\xab.value_kind" kind

static void only_arguments_that_can_hold_an_address_are_pointers(void **state)
{
    (void)state;
    static const char metadata[] = "\x81\xae"
                                   "amdhsa.kernels\x92\x81\xa7.symbol\xa4j.kd\x82\xa5.args\x95" //
        ARGUMENT("\x00", "\x08", "\xadglobal_buffer")                                           //
        ARGUMENT("\x08", "\x02",
                 "\xa8"
                 "by_value") //
        ARGUMENT("\x10", "\x0c",
                 "\xa8"
                 "by_value")                        //
        ARGUMENT("\x20", "\x08", "\xabhidden_none") //
        ARGUMENT("\xcc\x30", "\x08", "\xb6hidden_hostcall_buffer") "\xa7.symbol\xa4k.kd";
    const uint64_t kept[] = {1, 0, 1, 1, 0, 0, 1, 0}, all[] = {1, 1, 1, 1, 1, 1, 1, 1};
    for (size_t bytes = 0; bytes < sizeof metadata; bytes++) {
        uint64_t words[COUNT_OF(all)];
        struct argument_layout layout = argument_layout_find(metadata, bytes, "k.kd");
        argument_layout_keep_pointers(&layout, memcpy(words, all, sizeof all), COUNT_OF(words));
        assert_memory_equal(words, bytes == sizeof metadata - 1 ? kept : all, sizeof words);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_mapping_counts_from_when_a_gpu_may_use_it_until_it_is_unmapped, begin),
        cmocka_unit_test_setup(advice_on_managed_memory_adds_nothing_and_registered_ranges_join, begin),
        cmocka_unit_test_setup(a_network_library_may_lock_and_export_a_gpus_memory, begin),
        cmocka_unit_test(only_arguments_that_can_hold_an_address_are_pointers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
