# Our own workloads as counter tests, through the function that users get.
set(PMCTAP_EXECUTABLE $<TARGET_FILE:pmctap>)
set(PMCTAP_LIBRARY $<TARGET_FILE:libpmctap>)
include(PmctapCheck)

set(vcopy "${PROJECT_BINARY_DIR}/tests/workloads/vcopy" --elements 16384)

add_test(NAME vcopy COMMAND vgpu -- ${vcopy})
pmctap_check_test(vcopy COUNTERS TCC_WRITE SQ_WAVES TCP_TOTAL_READ TCP_TOTAL_WRITE BASELINE vcopy.json)
set_tests_properties(vcopy PROPERTIES TIMEOUT 120)

# Unlike a baseline, rules hold on every chip.
foreach(arch gfx908 gfx90a gfx942 gfx950)
    if(arch IN_LIST PMCTAP_WORKLOAD_ARCHS AND NOT HIPCC_REFUSES_${arch})
        add_test(NAME vector_sum.${arch} COMMAND vgpu --arch ${arch} -- ${vcopy} --kernel add --launches 4)
        pmctap_check_test(vector_sum.${arch} COUNTERS memory l2 SQ_WAVES SQ_INSTS_VMEM_RD EXPECT vector_sum.rules)
        set_tests_properties(vector_sum.${arch} PROPERTIES TIMEOUT 120)
    endif()
endforeach()
