#pragma once

// A driver's threads may crash if they are still at work while its statics are destroyed.

#include "devices/opencl/api.hpp"

namespace lanefuse::opencl {

void finish_at_exit(cl_command_queue queue);
void forget_at_exit(cl_command_queue queue);

}  // namespace lanefuse::opencl
