#include "harness/run_ir.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "devices/check/open.hpp"
#include "ir/text.hpp"
#include "ir/verify.hpp"

namespace lanefuse::test {

ir::Function parse_function(std::string_view text) {
  return ir::parse(fmt::format("lanefuse.ir 1\n{}", text)).at(0);
}

std::vector<Bytes> run_ir(backend::Device& device, const Trial& trial,
                          const backend::CompileOptions& options) {
  ir::verify(trial.kernel);
  const auto executable = device.load(trial.kernel, device.compile(trial.kernel, options));
  std::vector<Bytes> contents = trial.arguments;
  std::vector<backend::Argument> arguments(contents.size());
  std::vector<std::shared_ptr<void>> allocations;
  for (std::size_t i = 0; i < contents.size(); ++i) {
    const std::int64_t size = std::ssize(contents[i]);
    if (trial.kernel.parameters[i].kind == ir::Parameter::Kind::Buffer) {
      allocations.emplace_back(device.allocate(size),
                               [&device, size](void* each) { device.release(each, size); });
      arguments[i].range = {allocations.back().get(), 0, size};
      device.write(arguments[i].range, contents[i].data());
    } else {
      arguments[i].bytes = std::as_bytes(std::span(contents[i]));
      std::memcpy(&arguments[i].bits, contents[i].data(), std::min<std::size_t>(size, 8));
    }
  }
  device.launch(*executable, trial.grid, arguments);
  device.synchronize();
  for (std::size_t i = 0; i < contents.size(); ++i) {
    if (arguments[i].range.bytes != 0) device.read(contents[i].data(), arguments[i].range);
  }
  return contents;
}

std::vector<Bytes> run_reference(Trial trial, int subgroup_size) {
  if (trial.kernel.subgroup_size == 0) trial.kernel.subgroup_size = subgroup_size;
  backend::Traits traits = check::default_traits();
  traits.local_memory_bytes = 1 << 20;
  return run_ir(*check::open_check(traits), trial);
}

std::string first_difference(const std::vector<Bytes>& actual, const std::vector<Bytes>& expected) {
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const auto [got, due] = std::ranges::mismatch(actual.at(i), expected[i]);
    if (due == expected[i].end()) continue;
    return fmt::format("byte {} of argument {} is {:#x}, not {:#x}", due - expected[i].begin(), i,
                       *got, *due);
  }
  return "";
}

}  // namespace lanefuse::test
