#pragma once

#include <string_view>

namespace lanefuse {

/// Remembers the process that made it. A forked child has none of that one's other threads.
class HomeProcess {
 public:
  HomeProcess();

  [[nodiscard]] bool is_left() const;
  /// For a driver that would hang or fail in a forked child. Throws DeviceLost there.
  void require(std::string_view device) const;

 private:
  int generation_;
};

}  // namespace lanefuse
