#pragma once

#include <mutex>
#include <string>
#include <unordered_set>

namespace lanefuse {

/// A copy of a file's name that lives as long as the process, as those in IR locations must.
inline const char* lasting_name(std::string name) {
  static std::mutex mutex;
  static auto* const names = new std::unordered_set<std::string>;
  const std::scoped_lock lock(mutex);
  return names->insert(std::move(name)).first->c_str();
}

}  // namespace lanefuse
