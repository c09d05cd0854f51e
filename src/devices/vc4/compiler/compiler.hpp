#pragma once

#include <span>

#include "backend/device.hpp"
#include "devices/vc4/binary.hpp"
#include "passes/pipeline.hpp"

namespace lanefuse::vc4 {

/// The chip's, but for its memory.
backend::Traits chip_traits();

/// `overlaps` has a number for each parameter, the same for those whose memory overlaps in the
/// launch, or is empty if none does. Throws CompileError.
Binary compile(const ir::Function& kernel, const backend::CompileOptions& options,
               std::span<const int> overlaps = {});

/// The kernel as instruction selection sees it.
ir::Function lowered(const ir::Function& kernel, const backend::CompileOptions& options);

/// The passes by name, for listing them; they cannot be run.
passes::Pipeline pass_list();

}  // namespace lanefuse::vc4
