/* The folder /sys/class/kfd, from which the runtimes learn what GPUs there are and how they are linked. */
#pragma once

#include "tests/vgpu/setup.h"

void topology_add_files(const struct setup *setup);
