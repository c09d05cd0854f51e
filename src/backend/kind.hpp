#pragma once

// How a folder of src/devices offers its devices: its open.hpp declares `backend::Kinds kinds()`.

#include <memory>
#include <string_view>
#include <vector>

#include "backend/device.hpp"
#include "backend/memo.hpp"
#include "backend/toolchain.hpp"

namespace lanefuse::backend {

struct OpenRequest {
  int index = 0;
  std::shared_ptr<Memo> memo;
};

struct Kind {
  std::string_view name;
  /// There may be several, named "kind:0", "kind:1" and so on.
  bool is_numbered = false;
  /// It is never fast, so it comes after every real device.
  bool looks_for_faults = false;
  /// Throws DeviceUnavailable with the bare reason. Null if this build leaves the kind out.
  std::unique_ptr<Device> (*open)(const OpenRequest& request) = nullptr;
  Toolchain toolchain = {};
  /// Otherwise that device comes after the real ones that do.
  bool (*keeps_its_rank)(int index) = [](int) { return true; };
};

/// Fastest first.
using Kinds = std::vector<Kind>;

}  // namespace lanefuse::backend
