#include "intercept/hsa/partners.h"

#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "common/memory.h"

enum { KERNEL_ALIGNMENT_WORDS = 64, ARGUMENT_WORDS = 64 };

static const uint32_t s_endpgm = 0xBF810000;
static const uint32_t s_nop = 0xBF800000;

struct instruction_form {
    uint32_t mask, value;
};

/* The first words of gfx9's instructions that get past a compute unit's cache. */
static const struct instruction_form polling[] = {
    {0xFDE10000, 0xDC410000}, /* A flat or global load with glc, which gfx94x calls sc0 */
    {0xFFE00000, 0xDE400000}, /* The same with sc1 */
    {0xFD010000, 0xDD010000}, /* An atomic operation that returns a value */
    {0xFC010000, 0xC0010000}, /* A scalar load with glc */
    {0xFC004000, 0xE0004000}, /* A buffer operation with glc */
    {0xFDF80000, 0xE0F80000}, /* buffer_wbinvl1, as in a fence */
    {0xFDFC0000, 0xE0A40000}, /* buffer_inv, likewise */
    {0xFF80FF00, 0xBE801E00}, /* s_swappc_b64: a call of code that we do not see */
};

static const struct instruction_form varying[] = {
    {0xFFF80000, 0xC0900000}, /* s_memtime and s_memrealtime */
    {0xFF800000, 0xB8800000}, /* s_getreg_b32, which tells where a wave runs */
};

/* A second word must not be taken for an instruction: many a negative number looks like a scalar load. */
static size_t words_of_instruction(uint32_t word)
{
    enum { LITERAL = 255, SDWA = 249, DPP = 250 };
    enum { MADMK_F32 = 23, MADAK_F32 = 24, MADMK_F16 = 36, MADAK_F16 = 37 };
    enum { SCALAR = 2, LONG = 3, SOPK = 0xB, SOP1 = 0x17D, SOPC = 0x17E, SETREG_IMM32 = 0x174, INTERPOLATION = 0x35 };
    uint32_t form = word >> 23, source = word & 0x1FF, operation = word >> 25;
    bool has_first = (uint8_t)word == LITERAL, has_second = (uint8_t)(word >> 8) == LITERAL;
    if (word >> 30 == LONG)
        return word >> 26 == INTERPOLATION ? 1 : 2;
    if (word >> 30 == SCALAR && (word >> 28 != SOPK || form == SOPC))
        return has_first || has_second ? 2 : 1;
    if (word >> 30 == SCALAR)
        return (form == SOP1 && has_first) || form == SETREG_IMM32 ? 2 : 1;
    bool has_constant =
        operation == MADMK_F32 || operation == MADAK_F32 || operation == MADMK_F16 || operation == MADAK_F16;
    return has_constant || source == LITERAL || source == SDWA || source == DPP ? 2 : 1;
}

static bool has_any(const uint32_t *code, size_t count, const struct chip *chip, const struct instruction_form *forms,
                    size_t form_count)
{
    if (!chip->has_gfx9_instructions)
        return true;
    for (size_t i = 0; i < count; i += words_of_instruction(code[i])) {
        for (size_t kind = 0; kind < form_count; kind++) {
            if ((code[i] & forms[kind].mask) == forms[kind].value)
                return true;
        }
        /* A kernel may have several ends. Padding or the next kernel follows the last. */
        if (code[i] == s_endpgm &&
            (i + 1 == count || (i + 1) % KERNEL_ALIGNMENT_WORDS == 0 || code[i + 1] == s_nop || code[i + 1] == 0))
            break;
    }
    return false;
}

bool partners_may_poll(const uint32_t *code, size_t count, const struct chip *chip)
{
    return has_any(code, count, chip, polling, COUNT_OF(polling));
}

bool partners_reads_clock(const uint32_t *code, size_t count, const struct chip *chip)
{
    return has_any(code, count, chip, varying, COUNT_OF(varying));
}

/* Through the kernel, since the memory may be the GPU's alone, or just have been freed. */
static size_t read_words(struct kernel_arguments arguments, uint64_t words[ARGUMENT_WORDS])
{
    size_t bytes = arguments.bytes < ARGUMENT_WORDS * sizeof *words ? arguments.bytes : ARGUMENT_WORDS * sizeof *words;
    ssize_t got = process_vm_readv(getpid(), &(struct iovec){words, bytes}, 1,
                                   &(struct iovec){(void *)(uintptr_t)arguments.address, bytes}, 1, 0);
    return got > 0 ? (size_t)got / sizeof *words : 0;
}

bool partners_share_memory(struct kernel_arguments one, struct kernel_arguments other)
{
    uint64_t ones[ARGUMENT_WORDS];
    uint64_t others[ARGUMENT_WORDS];
    size_t one_count = read_words(one, ones);
    size_t other_count = read_words(other, others);
    const uint64_t page_mask = ~((uint64_t)getpagesize() - 1);
    for (size_t i = 0; i < one_count; i++) {
        uint64_t page = ones[i] & page_mask;
        for (size_t j = 0; j < other_count && page > UINT32_MAX; j++) {
            unsigned char is_resident = 0;
            /* The runtime reserves the addresses of the GPU's memory too, so a mere number is what is not mapped. */
            if ((others[j] & page_mask) == page && mincore((void *)(uintptr_t)page, 1, &is_resident) == 0)
                return true;
        }
    }
    return false;
}
