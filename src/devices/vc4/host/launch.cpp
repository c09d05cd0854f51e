#include "devices/vc4/host/launch.hpp"

#include <algorithm>
#include <cstring>

#include "backend/limits.hpp"
#include "devices/vc4/compiler/compiler.hpp"
#include "devices/vc4/host/address.hpp"
#include "devices/vc4/shared_memory.hpp"
#include "support/fail.hpp"
#include "support/integers.hpp"

namespace lanefuse::vc4 {

namespace {

using backend::Argument;
using Kind = ir::Parameter::Kind;
using Use = Region::Use;

constexpr std::int64_t word_bytes = 4;
/// Between parts, so that a small overrun meets no other, and no two share a cache line.
constexpr std::int64_t gap_bytes = 128;

std::span<const std::byte> bytes_of(const ir::Parameter& parameter, const Argument& argument) {
  if (parameter.kind != Kind::Scalar || !argument.bytes.empty()) return argument.bytes;
  return std::as_bytes(std::span(&argument.bits, 1)).first(itemsize(parameter.value.type.element));
}

/// Zeros follow, up to `bytes`.
void fill(std::byte* to, std::int64_t bytes, std::span<const std::byte> from) {
  write_shared(to, from);
  zero_shared(to + from.size(), bytes - from.size());
}

}  // namespace

Launch::Launch(const Executable& executable, const backend::Grid& grid,
               std::span<const Argument> arguments)
    : executable_(executable),
      parameters_(executable.kernel().parameters),
      arguments_(arguments),
      binary_(executable.variant_for(arguments)),
      sharing_(grid, *binary_) {
  std::int64_t local_bytes = binary_->local_bytes;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (parameters_[i].kind == Kind::Local)
      local_bytes += static_cast<std::int64_t>(arguments[i].bits);
  }
  backend::check_local_memory(executable.kernel().name, local_bytes,
                              chip_traits().local_memory_bytes);

  code_ = reserve(std::ssize(std::as_bytes(std::span(binary_->code))));
  constants_ = reserve(std::max<std::int64_t>(std::ssize(binary_->constants), word_bytes));
  uniforms_ = reserve(word_bytes * std::ssize(binary_->uniforms), true);
  scratch_ = reserve(binary_->scratch_bytes, true);
  for (std::size_t i = 0; i < arguments.size(); ++i)
    parts_.push_back(reserve_for(parameters_[i], arguments[i]));
  parts_.push_back(executable.prints().empty() ? Part() : reserve(executable.prints().bytes()));
}

Launch::Part Launch::reserve(std::int64_t bytes, bool for_each_qpu) {
  const std::int64_t alignment =
      std::max<std::int64_t>(binary_->alignment, backend::local_parameter_alignment);
  const std::int64_t stride = round_up(bytes + gap_bytes, alignment);
  const Part part = {bytes_, bytes, for_each_qpu ? stride : 0};
  bytes_ += stride * (for_each_qpu ? sharing_.qpus() : 1);
  return part;
}

Launch::Part Launch::reserve_for(const ir::Parameter& parameter, const Argument& argument) {
  const std::int64_t bytes = std::ssize(bytes_of(parameter, argument));
  switch (parameter.kind) {
    case Kind::Buffer: return {};
    case Kind::Table: return reserve(binary_->pointer_bytes * std::ssize(argument.table));
    case Kind::Local: return reserve(static_cast<std::int64_t>(argument.bits), true);
    case Kind::Bytes: return reserve(bytes);
    // A vector of three takes the room of four.
    default: return reserve(ceil_power_of_two(bytes));
  }
}

void Launch::declare(Job& job, const Block& block, const Part& part, Use use,
                     const std::string& name) const {
  for (int qpu = 0; qpu < (part.stride != 0 ? sharing_.qpus() : 1); ++qpu) {
    job.regions.push_back(
        {part.address(block, qpu), static_cast<std::uint32_t>(part.bytes), use, name});
  }
}

void Launch::prepare_argument(Job& job, const Block& block, std::size_t index) const {
  const ir::Parameter& parameter = parameters_[index];
  const Argument& argument = arguments_[index];
  const Part& part = parts_[index];
  const std::string name = "'" + parameter.name + "'";
  const auto declare_buffer = [&](backend::Range range, Use use, std::string called) {
    job.regions.push_back(
        {address_of(range), static_cast<std::uint32_t>(range.bytes), use, std::move(called)});
  };
  if (parameter.kind == Kind::Buffer) {
    return declare_buffer(argument.range, parameter.read_only ? Use::ReadOnly : Use::Buffer, name);
  }
  if (parameter.kind == Kind::Local) return declare(job, block, part, Use::Scratch, name);
  declare(job, block, part, Use::ReadOnly, name);
  std::byte* data = block.data + part.offset;
  if (parameter.kind != Kind::Table) return fill(data, part.bytes, bytes_of(parameter, argument));
  for (std::size_t k = 0; k < argument.table.size(); ++k) {
    const std::uint64_t address = address_of(argument.table[k]);
    write_shared(data + k * binary_->pointer_bytes,
                 std::as_bytes(std::span(&address, 1)).first(binary_->pointer_bytes));
    declare_buffer(argument.table[k], Use::Buffer, fmt::format("'{}[{}]'", parameter.name, k));
  }
}

std::uint32_t Launch::value_of(Uniform uniform, const Block& block, int qpu) const {
  const backend::Grid& grid = sharing_.grid();
  const int i = uniform.index;
  switch (uniform.kind) {
    case Uniform::Kind::Value: {
      const std::span bytes = bytes_of(parameters_[i], arguments_[i]);
      std::uint32_t bits = 0;
      std::memcpy(&bits, bytes.data(), std::min(bytes.size(), sizeof bits));
      return bits;
    }
    case Uniform::Kind::Address:
      if (i < std::ssize(parameters_) && parameters_[i].kind == Kind::Buffer) {
        return address_of(arguments_[i].range) + arguments_[i].start;
      }
      return parts_[i].address(block, qpu);
    case Uniform::Kind::Constants: return constants_.address(block);
    case Uniform::Kind::Scratch: return scratch_.address(block, qpu);
    case Uniform::Kind::GlobalSize: return grid.global[i];
    case Uniform::Kind::LocalSize: return grid.local[i];
    case Uniform::Kind::GroupCount: return sharing_.group_count(i);
    case Uniform::Kind::GlobalOffset: return grid.offset[i];
    case Uniform::Kind::FirstGroup: return sharing_.first_group(qpu, i);
    case Uniform::Kind::Groups: return sharing_.groups_of(qpu);
    case Uniform::Kind::Dimensions: return grid.dimensions;
    case Uniform::Kind::QpuIndex: return qpu;
    case Uniform::Kind::QpuCount: return sharing_.qpus();
    case Uniform::Kind::FirstVpmRow: return qpu * binary_->vpm_rows;
  }
  bug("a uniform of no kind");
}

Job Launch::prepare(const Block& block) const {
  Job job = {.kernel = executable_.kernel().name, .binary = binary_, .code = code_.address(block)};
  fill(block.data + code_.offset, code_.bytes, std::as_bytes(std::span(binary_->code)));
  fill(block.data + constants_.offset, constants_.bytes,
       std::as_bytes(std::span(binary_->constants)));
  declare(job, block, constants_, Use::ReadOnly, "the constants");
  declare(job, block, uniforms_, Use::ReadOnly, "the uniforms");
  declare(job, block, scratch_, Use::Scratch, "a QPU's scratch memory");
  for (std::size_t i = 0; i < arguments_.size(); ++i) prepare_argument(job, block, i);
  if (const Part& log = parts_.back(); log.bytes != 0) {
    fill(block.data + log.offset, word_bytes, {});
    declare(job, block, log, Use::Scratch, "the log of what is printed");
  }
  for (int qpu = 0; qpu < sharing_.qpus(); ++qpu) {
    job.uniforms.push_back(uniforms_.address(block, qpu));
    std::vector<std::uint32_t> values(binary_->uniforms.size());
    std::ranges::transform(binary_->uniforms, values.begin(),
                           [&](Uniform uniform) { return value_of(uniform, block, qpu); });
    write_shared(block.data + (job.uniforms.back() - block.address),
                 std::as_bytes(std::span(values)));
  }
  return job;
}

void Launch::show_printed(const Block& block, std::string_view device) const {
  if (executable_.prints().empty()) return;
  const auto read = [&](void* to, std::int64_t offset, std::int64_t bytes) {
    read_shared(std::span(static_cast<std::byte*>(to), bytes),
                block.data + parts_.back().offset + offset);
  };
  executable_.prints().show(read, device, executable_.kernel().name);
}

}  // namespace lanefuse::vc4
