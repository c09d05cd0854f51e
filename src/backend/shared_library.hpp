#pragma once

#include <span>
#include <string>

namespace lanefuse::backend {

/// A vendor's library, opened at run time so that machines without it run the same binary. It is
/// never closed, because its code may run until the process ends.
class SharedLibrary {
 public:
  /// Opens the first of `candidates` that loads. Throws DeviceUnavailable, beginning with `what`.
  SharedLibrary(std::string what, std::span<const std::string> candidates);

  /// The candidate that loaded.
  [[nodiscard]] const std::string& path() const { return path_; }

  /// Throws DeviceUnavailable if the library lacks `name`.
  template <class Function>
  void bind(Function*& function, const char* name) const {
    function = reinterpret_cast<Function*>(find(name));
  }

  /// Gives null if the library lacks `name`.
  template <class Function>
  void bind_if_present(Function*& function, const char* name) const {
    function = reinterpret_cast<Function*>(find_if_present(name));
  }

 private:
  void* find(const char* name) const;
  void* find_if_present(const char* name) const;

  std::string what_;
  std::string path_;
  void* handle_ = nullptr;
};

}  // namespace lanefuse::backend
