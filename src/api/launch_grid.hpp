#pragma once

// From a user's LaunchOptions to a grid that a device can trust. Errors are InvalidArgument, with
// the bare reason.

#include <array>
#include <cstdint>
#include <vector>

#include <lanefuse/kernel.hpp>

#include "backend/device.hpp"

namespace lanefuse::api {

class GridRules {
 public:
  explicit GridRules(const ir::Function& kernel);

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
  void require_wide_enough_ids(const backend::Grid& grid) const;

  std::array<int, 3> required_group_;
  int required_subgroup_;
  std::vector<Query> queries_;
};

}  // namespace lanefuse::api
