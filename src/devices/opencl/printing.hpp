#pragma once

// OpenCL 1.1 has no printf, and later ones differ. So a kernel appends its values to a log, and the
// host makes the text.

#include <string>
#include <vector>

#include "devices/opencl/interface.hpp"
#include "devices/opencl/queue.hpp"

namespace lanefuse::opencl {

class Prints {
 public:
  /// Finds what `kernel` prints, before any pass has run.
  explicit Prints(const ir::Function& kernel);

  /// Makes each `print` write to the log.
  void lower(ir::Function& kernel, Interface& interface) const;

  [[nodiscard]] Owned<cl_mem> new_log(Queue& queue) const;
  /// Waits for the kernel, and writes what it printed to standard output.
  void show(Queue& queue, cl_mem log, std::string_view kernel) const;

 private:
  struct Format {
    std::string text;
    std::vector<ir::Type> operands;

    /// Its number, then two words for each lane.
    [[nodiscard]] std::uint32_t record_words() const;
    friend bool operator==(const Format&, const Format&) = default;
  };

  static Format format_of(const ir::Instruction& print);
  [[nodiscard]] std::uint32_t log_words() const;

  std::vector<Format> formats_;
};

}  // namespace lanefuse::opencl
