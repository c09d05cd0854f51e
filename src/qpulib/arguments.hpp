#pragma once

#include <map>
#include <span>

#include "api/launcher.hpp"
#include "qpulib/survey.hpp"

namespace lanefuse::detail::qpu {

/// One call's arguments on a device. The host may touch a SharedArray at any time between calls,
/// and through any pointer, so a device that cannot work in its memory gets a copy for each call.
class Arguments {
 public:
  Arguments(const Device& device, const Source& source, const Survey& survey,
            std::span<const Argument> given);

  /// In the order of Memory's parameters.
  void bind(api::BoundArguments& bound) const;
  /// Waits for the device, and brings back what the kernel may have written.
  void finish() const;

 private:
  struct Array {
    BufferHandle buffer;
    std::int32_t length = 0;
    bool is_written = false;
  };

  const Array& numbers(const Storage& array, bool is_written);
  Array table(const Storage& entries);

  const Device& device_;
  const Survey& survey_;
  std::span<const Argument> given_;
  bool shares_memory_;
  /// Stands for what is no array.
  Array nothing_;
  std::map<const Storage*, Array> numbers_;
  /// By parameter.
  std::map<std::size_t, Array> arguments_;
  std::vector<BufferHandle> list_;
  std::vector<std::int32_t> lengths_;
  std::map<const Storage*, std::int32_t> places_in_list_;
  std::optional<Buffer<std::int32_t>> lengths_on_device_;
};

}  // namespace lanefuse::detail::qpu
