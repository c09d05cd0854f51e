#pragma once

#include <gtest/gtest.h>
#include <lanefuse/system.hpp>
#include <lanefuse/vc4.hpp>

#include "harness/launch.hpp"
#include "harness/run_ir.hpp"
#include "lang/flow.hpp"
#include "runtime/context.hpp"

namespace lanefuse::test {

/// Runs it on the emulator, expects what `check` gives, and tells what the QPUs did.
inline QpuStats run_checked(const Trial& trial, std::vector<std::string> disabled_passes = {}) {
  const Device emulator = device("vc4-sim");
  const auto totals = [&] { return qpu_stats(emulator).value_or(QpuStats{}); };
  const QpuStats before = totals();
  const std::vector<Bytes> results =
      run_ir(emulator.context().device(), trial, {.disabled_passes = std::move(disabled_passes)});
  EXPECT_EQ(first_difference(results, run_reference(trial, traits(emulator).subgroup_size)), "");
  const QpuStats after = totals();
  return {after.instructions - before.instructions, after.cycles - before.cycles,
          after.dma_loads - before.dma_loads, after.dma_stores - before.dma_stores,
          after.tmu_loads - before.tmu_loads};
}

/// No two nearby runs of it are alike.
inline Bytes noise(std::size_t count) {
  Bytes bytes(count);
  for (std::uint32_t i = 0; i < count; ++i) bytes[i] = (i + 1) * 0x9e3779b1U >> 24;
  return bytes;
}

inline lang::Expr number_parameter(std::string name, DType type = int32) {
  return lang::parameter(type, {.name = std::move(name)});
}

inline Bytes number(int value) { return to_bytes<int>({value}); }

}  // namespace lanefuse::test
