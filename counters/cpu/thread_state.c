#include "counters/cpu/thread_state.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <string.h>

#include "common/memory.h"

struct thread_state {
    struct thread_states *home;
    struct thread_state *next;
    char bytes[];
};

struct thread_states {
    int *(*find_errno)(void);
    ptrdiff_t errno_offset; /* among the variables */
    const char *first_values;
    size_t first_value_bytes, bytes;
    struct thread_state *spare;
};

static const ElfW(Phdr) * variables_segment(const ElfW(Ehdr) * library)
{
    const ElfW(Phdr) *segments = (const void *)((const char *)library + library->e_phoff);
    for (size_t i = 0; i < library->e_phnum; i++)
        if (segments[i].p_type == PT_TLS)
            return &segments[i];
    return NULL;
}

struct thread_states *thread_states_create(void *handle)
{
    int *(*find_errno)(void) = (int *(*)(void))dlsym(handle, "__errno_location");
    Dl_info glibc;
    struct link_map *library;
    char *variables = NULL;
    /* dlinfo knows a thread's variables only once one of them has been looked up. */
    if (!find_errno || find_errno() == &errno || !dlsym(handle, "errno") ||
        !dladdr1((void *)find_errno, &glibc, (void **)&library, RTLD_DL_LINKMAP) ||
        dlinfo(library, RTLD_DI_TLS_DATA, &variables) != 0 || !variables)
        return NULL;
    const ElfW(Phdr) *segment = variables_segment(glibc.dli_fbase);
    struct thread_states *states = allocate(1, sizeof *states);
    *states = (struct thread_states){
        .find_errno = find_errno,
        .errno_offset = (char *)find_errno() - variables,
        .first_values = (const char *)(library->l_addr + segment->p_vaddr),
        .first_value_bytes = segment->p_filesz,
        .bytes = segment->p_memsz,
    };
    return states;
}

static void swap_with_thread(struct thread_state *state)
{
    char *variables = (char *)state->home->find_errno() - state->home->errno_offset;
    for (size_t i = 0; i < state->home->bytes; i++) {
        char byte = variables[i];
        variables[i] = state->bytes[i];
        state->bytes[i] = byte;
    }
}

struct thread_state *thread_state_borrow(struct thread_states *states)
{
    if (!states)
        return NULL;
    struct thread_state *state = states->spare;
    if (state) {
        states->spare = state->next;
    } else {
        state = allocate(1, sizeof *state + states->bytes);
        state->home = states;
        memcpy(state->bytes, states->first_values, states->first_value_bytes);
    }
    swap_with_thread(state);
    return state;
}

void thread_state_return(struct thread_state *state)
{
    if (!state)
        return;
    swap_with_thread(state);
    state->next = state->home->spare;
    state->home->spare = state;
}
