#include "intercept/hsa/replay/stash_copies.h"

#include <string.h>
#include <sys/param.h>
#include <sys/uio.h>

#include "common/clock.h"
#include "intercept/hsa/replay/traffic.h"

static hsa_signal_t copied;

static bool copy_and_wait(struct placed to, struct placed from, size_t bytes)
{
    if (copied.handle == 0 &&
        hsa.amd_signal_create(1, 0, NULL, HSA_AMD_SIGNAL_AMD_GPU_ONLY, &copied) != HSA_STATUS_SUCCESS)
        return false;
    unheld.signal_store_screlease(copied, 1);
    if (unheld.amd_memory_async_copy(to.memory, stash_agent_of(to), from.memory, stash_agent_of(from), bytes, 0, NULL,
                                     copied) != HSA_STATUS_SUCCESS)
        return false;
    for (uint64_t nap = 0; hsa.signal_load_scacquire(copied) > 0;)
        clock_nap_longer(&nap);
    return hsa.signal_load_scacquire(copied) == 0;
}

void stash_end_copies(void)
{
    if (copied.handle != 0)
        unheld.signal_destroy(copied);
    copied.handle = 0;
}

static struct placed place_in(const struct memory_extent *extent, size_t offset)
{
    return (struct placed){(char *)(uintptr_t)extent->address + offset, extent->owner};
}

bool read_host_memory(void *to, uint64_t from, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t got = process_vm_readv(getpid(), &(struct iovec){(char *)to + done, bytes - done}, 1,
                                       &(struct iovec){(void *)(uintptr_t)(from + done), bytes - done}, 1, 0);
        if (got < 0 && errno != EFAULT)
            return false;
        if (got <= 0) {
            got = (ssize_t)MIN(PAGE_BYTES - (from + done) % PAGE_BYTES, bytes - done);
            memset((char *)to + done, 0, (size_t)got);
        }
        done += (size_t)got;
    }
    return true;
}

bool stash_save(struct placed to, const struct memory_extent *from, size_t offset, size_t bytes)
{
    if (!from->owner)
        return read_host_memory(to.memory, from->on_host + offset, bytes);
    if (!ledger_pin(from)) {
        if (!to.gpu)
            memset(to.memory, 0, bytes);
        return true;
    }
    bool is_done = copy_and_wait(to, place_in(from, offset), bytes);
    ledger_unpin();
    return is_done;
}

bool stash_restore(const struct memory_extent *to, size_t offset, struct placed from, size_t bytes)
{
    if (!ledger_pin(to))
        return true;
    bool is_done = copy_and_wait(place_in(to, offset), from, bytes);
    ledger_unpin();
    return is_done;
}

const void *stash_stage(const struct memory_extent *from, size_t offset, size_t bytes)
{
    char *staged = stash_staging_piece(from->owner ? from->owner : hsa_gpus);
    if (!staged || !stash_save((struct placed){staged, NULL}, from, offset, bytes))
        return NULL;
    memset(staged + bytes, 0, -bytes % PAGE_BYTES);
    return staged;
}
