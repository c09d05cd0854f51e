#pragma once

#include "devices/vc4/pi/system.hpp"

namespace lanefuse::vc4::pi {

struct Board {
  std::string model;
  /// Only a BCM2835's Arm sees the system's L2 cache.
  bool shares_l2_cache = false;
};

/// Opens no device. Throws DeviceUnavailable unless this is a Pi whose firmware runs the QPUs.
Board identify_board(const System& system);

/// Throws DeviceUnavailable, with the remedy.
int open_node(System& system, const char* path);

}  // namespace lanefuse::vc4::pi
