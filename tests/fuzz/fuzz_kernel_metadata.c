#include "intercept/hsa/replay/argument_layout.c" // NOLINT(bugprone-suspicious-include): it is the library's alone.

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint64_t words[DESCRIBED_WORDS + 1] = {0};
    struct argument_layout layout = argument_layout_find(data, size, "k.kd");
    argument_layout_keep_pointers(&layout, words, COUNT_OF(words));
    return 0;
}
