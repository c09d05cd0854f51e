#pragma once

// Matrix products in OpenBLAS. Its own threads would cut a product by their number, which changes
// the last bits, so each call is kept to one thread and the device's pool shares out fixed tiles.

#include <span>

#include "backend/device.hpp"
#include "devices/cpu/thread_pool.hpp"

namespace lanefuse::cpu {

/// Opens the library the first time that a product suits it.
bool openblas_accepts(const backend::Gemm& gemm);

void openblas_gemm(const backend::Gemm& gemm, std::span<const backend::Argument, 3> buffers,
                   int compute_units, ThreadPool& pool);

}  // namespace lanefuse::cpu
