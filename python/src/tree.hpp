#pragma once

// A tree is an array, or a tuple, list, dict or dataclass of trees. The library takes one flat.

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include <lanefuse/leaves.hpp>

#include "arguments.hpp"

namespace lanefuse::python {

/// Marks a tree whose numbers and other objects are all part of its form.
struct Static {
  nb::object tree;
};

/// Numbers the objects that are part of a tree's form, such as a dict's keys. Equal ones share one.
class Constants {
 public:
  std::uint64_t number_of(nb::handle object, std::string_view operation);
  nb::object operator[](std::uint64_t number) const { return objects_[number]; }

 private:
  nb::dict numbers_;
  nb::list objects_;
};

/// What becomes of Python's ints and floats in a tree.
enum class Numbers : std::uint8_t {
  /// They stay host numbers, which `compile` lets change from call to call.
  Variable,
  Arrays,
  /// They are part of the form.
  Constant,
};

/// Other libraries' arrays go to the device of the tree's first Array, or else of `beside`.
detail::Leaves flatten_tree(nb::handle tree, std::string_view operation, Numbers numbers,
                            Constants& constants, const Array* beside = nullptr);
nb::object rebuild_tree(detail::Leaves leaves, const Constants& constants);

}  // namespace lanefuse::python
