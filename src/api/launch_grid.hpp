#pragma once

// From a user's LaunchOptions to a grid that a device can trust. Errors are InvalidArgument, with
// the bare reason.

#include <array>
#include <cstdint>
#include <vector>

#include <lanefuse/kernel.hpp>

#include "backend/device.hpp"

namespace lanefuse::api {

/// The group size of a launch that gives none.
enum class DefaultGroup : std::uint8_t {
  /// Powers of two that suit the device; the last group may be partial.
  Covering,
  /// One that divides the launch, if the kernel could tell.
  Dividing,
};

class GridRules {
 public:
  GridRules(const ir::Function& kernel, DefaultGroup default_group);

  /// The result may have no items. `max_group_size` is the compiled kernel's own limit.
  [[nodiscard]] backend::Grid resolve(const LaunchOptions& options, const backend::Traits& traits,
                                      int max_group_size) const;

 private:
  struct Query {
    ir::Op op;
    DType type;
    int dimension;

    friend bool operator==(const Query&, const Query&) = default;
  };

  void choose_group(backend::Grid& grid, const Extents& local, const backend::Traits& traits,
                    int max_group_size) const;
  static void require_whole_groups(const backend::Grid& grid);
  void require_wide_enough_ids(const backend::Grid& grid) const;

  std::array<int, 3> required_group_;
  int required_subgroup_;
  bool requires_whole_groups_;
  bool divides_by_default_;
  std::vector<Query> queries_;
};

}  // namespace lanefuse::api
