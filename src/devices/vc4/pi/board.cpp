#include "devices/vc4/pi/board.hpp"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "support/fail.hpp"

namespace lanefuse::vc4::pi {

Board identify_board(const System& system) {
  const std::string compatible = system.read("/proc/device-tree/compatible").value_or("");
  const auto has_chip = [&](std::initializer_list<std::string> chips) {
    return std::ranges::any_of(chips, [&](const std::string& chip) {
      return compatible.find("brcm,bcm" + chip) != std::string::npos;
    });
  };
  if (has_chip({"2711", "2712"})) {
    fail<DeviceUnavailable>(
        "a Raspberry Pi 4 or 5 has a later GPU than the VideoCore IV; vc4-sim emulates one");
  }
  // Older kernels name each chip by its family.
  const bool is_first_chip = has_chip({"2835", "2708"});
  if (!is_first_chip && !has_chip({"2836", "2837", "2709", "2710"})) {
    fail<DeviceUnavailable>("this is not a Raspberry Pi 0 to 3; vc4-sim emulates the GPU of one");
  }
  if (system.read("/sys/module/vc4")) {
    fail<DeviceUnavailable>(
        "Linux's vc4 (KMS) driver has the GPU, and runs no programs of this kind; remove the line "
        "dtoverlay=vc4-kms-v3d or vc4-fkms-v3d from config.txt, and reboot");
  }
  const std::string model = system.read("/proc/device-tree/model").value_or("Raspberry Pi");
  return {model.substr(0, model.find('\0')), is_first_chip};
}

int open_node(System& system, const char* path) {
  const int descriptor = system.open(path);
  if (descriptor >= 0) return descriptor;
  const int error = -descriptor;
  fail<DeviceUnavailable>(
      "{} cannot be opened ({}); {}", path, std::generic_category().message(error),
      error == EACCES || error == EPERM ? "run as root, as with sudo"
                                        : "use the kernel of Raspberry Pi OS, which has it");
}

}  // namespace lanefuse::vc4::pi
