#include "devices/vc4/host/overlaps.hpp"

#include <algorithm>
#include <numeric>

#include "devices/vc4/host/address.hpp"
#include "support/integers.hpp"

namespace lanefuse::vc4 {

namespace {

/// In words, since a TMU reads no less.
struct Extent {
  std::int64_t first;
  std::int64_t end;
  int parameter;
};

std::vector<Extent> extents_of(std::span<const ir::Parameter> parameters,
                               std::span<const backend::Argument> arguments) {
  std::vector<Extent> extents;
  for (int i = 0; i < std::ssize(parameters); ++i) {
    const auto add = [&](backend::Range range) {
      const std::int64_t address = address_of(range);
      if (range.bytes > 0) extents.push_back({address / 4, ceil_div(address + range.bytes, 4), i});
    };
    if (parameters[i].kind == ir::Parameter::Kind::Buffer) add(arguments[i].range);
    if (parameters[i].kind == ir::Parameter::Kind::Table)
      std::ranges::for_each(arguments[i].table, add);
  }
  std::ranges::sort(extents, {}, &Extent::first);
  return extents;
}

bool is_only_read(const ir::Parameter& parameter) {
  return parameter.kind == ir::Parameter::Kind::Buffer && parameter.read_only;
}

}  // namespace

std::vector<int> find_overlaps(std::span<const ir::Parameter> parameters,
                               std::span<const backend::Argument> arguments) {
  std::vector<int> classes(parameters.size());
  std::iota(classes.begin(), classes.end(), 0);
  bool any = false;
  std::vector<std::int64_t> reached(parameters.size());
  for (const auto [first, end, mine] : extents_of(parameters, arguments)) {
    for (int other = 0; other < std::ssize(parameters); ++other) {
      if (reached[other] <= first || classes[other] == classes[mine]) continue;
      if (is_only_read(parameters[other]) && is_only_read(parameters[mine])) continue;
      const auto [low, high] = std::minmax({classes[other], classes[mine]});
      std::ranges::replace(classes, high, low);
      any = true;
    }
    reached[mine] = std::max(reached[mine], end);
  }
  return any ? classes : std::vector<int>();
}

}  // namespace lanefuse::vc4
