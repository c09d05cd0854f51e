#include "devices/cuda/geometry.hpp"

#include "support/fail.hpp"

namespace lanefuse::cuda {

namespace {

using fmt::format;
using ir::Op;

constexpr std::string_view axes = "xyz";

/// Only y and z are ever launched in pieces.
std::string group_id(int dimension) {
  if (dimension == 0) return "blockIdx.x";
  return format("(launch.first_group[{}] + blockIdx.{})", dimension, axes[dimension]);
}

}  // namespace

Geometry::Geometry(const ir::Function& kernel)
    : kernel_(kernel),
      subgroup_size_(kernel.subgroup_size != 0 ? kernel.subgroup_size : warp_size),
      all_items_stay_(kernel.whole_groups && !ir::returns_early(kernel)) {}

int Geometry::required_items() const {
  return kernel_.group_size[0] * kernel_.group_size[1] * kernel_.group_size[2];
}

bool Geometry::all_lanes_stay() const {
  return all_items_stay_ && required_items() != 0 && required_items() % subgroup_size_ == 0;
}

std::string Geometry::launch_bounds() const {
  return required_items() == 0 ? "" : format("__launch_bounds__({}) ", required_items());
}

std::string Geometry::local_id(int dimension) const {
  return kernel_.group_size[dimension] == 1 ? "0u" : format("threadIdx.{}", axes[dimension]);
}

std::string Geometry::local_size(int dimension) const {
  const int required = kernel_.group_size[dimension];
  return required != 0 ? format("{}u", required) : format("blockDim.{}", axes[dimension]);
}

std::string Geometry::global_id(int dimension, bool wide) const {
  const char* type = wide ? "u64" : "u32";
  std::string id = format("({}){} * {} + {}", type, group_id(dimension), local_size(dimension),
                          local_id(dimension));
  if (!kernel_.whole_groups) id += format(" + ({})launch.offset[{}]", type, dimension);
  return id;
}

std::string Geometry::index_in_group() const {
  if (required_items() != 0 && required_items() == kernel_.group_size[0]) return local_id(0);
  return format("({} + {} * ({} + {} * {}))", local_id(0), local_size(0), local_id(1),
                local_size(1), local_id(2));
}

std::string Geometry::lane_in_warp() const { return format("({} % 32)", index_in_group()); }

std::string Geometry::subgroup_mask() const {
  if (subgroup_size_ == warp_size) return "0xffffffffu";
  return format("({:#x}u << ({} & {}))", (1U << subgroup_size_) - 1, index_in_group(),
                warp_size - subgroup_size_);
}

std::string Geometry::guard() const {
  if (kernel_.whole_groups) return "";
  std::string statements;
  for (int d = 0; d < 3; ++d) {
    if (kernel_.group_size[d] == 1) continue;
    statements += format(
        "  if ({1} == launch.last_group[{0}] && {2} >= launch.last_group_size[{0}]) return;\n", d,
        group_id(d), local_id(d));
  }
  return statements;
}

std::string Geometry::query(const ir::Instruction& instruction) const {
  const auto dimension = static_cast<int>(instruction.attributes.imm);
  switch (instruction.op) {
    case Op::GlobalId:
      return global_id(dimension, itemsize(instruction.result().type.element) == 8);
    case Op::LocalId: return local_id(dimension);
    case Op::GroupId: return group_id(dimension);
    case Op::GlobalSize: return format("launch.global[{}]", dimension);
    case Op::LocalSize: return local_size(dimension);
    case Op::GroupCount: return format("launch.last_group[{}] + 1", dimension);
    case Op::GlobalOffset: return format("launch.offset[{}]", dimension);
    case Op::Dimensions: return "launch.dimensions";
    case Op::LaneId: return format("{} % {}", index_in_group(), subgroup_size_);
    case Op::SubgroupId: return format("{} / {}", index_in_group(), subgroup_size_);
    case Op::SubgroupSize: return std::to_string(subgroup_size_);
    default: bug("a query that the cuda device does not know");
  }
}

}  // namespace lanefuse::cuda
