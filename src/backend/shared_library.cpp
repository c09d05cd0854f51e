#include "backend/shared_library.hpp"

#include <dlfcn.h>

#include "support/fail.hpp"

namespace lanefuse::backend {

SharedLibrary::SharedLibrary(std::string what, std::span<const std::string> candidates)
    : what_(std::move(what)) {
  std::string first_error;
  for (const std::string& candidate : candidates) {
    handle_ = dlopen(candidate.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (handle_ != nullptr) {
      path_ = candidate;
      return;
    }
    if (first_error.empty()) first_error = dlerror();
  }
  fail<DeviceUnavailable>("{} was not found ({})", what_, first_error);
}

void* SharedLibrary::find_if_present(const char* name) const { return dlsym(handle_, name); }

void* SharedLibrary::find(const char* name) const {
  void* symbol = find_if_present(name);
  if (symbol == nullptr) fail<DeviceUnavailable>("{} is too old: {} lacks {}", what_, path_, name);
  return symbol;
}

}  // namespace lanefuse::backend
