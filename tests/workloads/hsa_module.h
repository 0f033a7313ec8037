// Loading module.hip's kernel without HIP.
#pragma once

#include "tests/workloads/raw_queue.h"

#include <fstream>
#include <iterator>

// A bundle is a magic string, a count, and for each entry its offset, its size and the length and text of its name.
inline std::string code_object_for(hsa_agent_t gpu, const char *bundle_path)
{
    std::ifstream file(bundle_path, std::ios::binary);
    const std::string bundle(std::istreambuf_iterator<char>(file), {});
    char arch[64] = "";
    CHECK_HSA(hsa_agent_get_info(gpu, HSA_AGENT_INFO_NAME, arch));
    size_t place = std::strlen("__CLANG_OFFLOAD_BUNDLE__");
    auto next_number = [&] {
        uint64_t number = 0;
        place += bundle.copy(reinterpret_cast<char *>(&number), sizeof number, place);
        return number;
    };
    for (uint64_t entries = next_number(); entries > 0; entries--) {
        const uint64_t offset = next_number(), size = next_number(), name_length = next_number();
        if (bundle.substr(place, name_length).find(arch) != std::string::npos)
            return bundle.substr(offset, size);
        place += name_length;
    }
    require(false, "finding a code object for this GPU");
    return {};
}

inline uint64_t load_kernel(hsa_agent_t gpu, const std::string &code_object)
{
    hsa_code_object_reader_t reader;
    hsa_executable_t executable;
    hsa_executable_symbol_t symbol;
    uint64_t kernel = 0;
    CHECK_HSA(hsa_code_object_reader_create_from_memory(code_object.data(), code_object.size(), &reader));
    CHECK_HSA(hsa_executable_create_alt(HSA_PROFILE_FULL, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, "", &executable));
    CHECK_HSA(hsa_executable_load_agent_code_object(executable, gpu, reader, "", nullptr));
    CHECK_HSA(hsa_executable_freeze(executable, ""));
    CHECK_HSA(hsa_executable_get_symbol_by_name(executable, "module_a.kd", &gpu, &symbol));
    CHECK_HSA(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &kernel));
    return kernel;
}
