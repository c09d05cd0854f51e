#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "errors.hpp"

namespace lanefuse::python {

/// Python names with a string what C++ names with an enumerator.
template <class T>
T chosen(std::string_view operation, std::string_view given,
         std::initializer_list<std::pair<std::string_view, T>> choices) {
  std::string names;
  for (const auto& [name, value] : choices) {
    if (name == given) return value;
    names.append(names.empty() ? "'" : ", '").append(name).append("'");
  }
  fail<InvalidArgument>(operation, "'" + std::string(given) + "' is none of " + names);
}

}  // namespace lanefuse::python
