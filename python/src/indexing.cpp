#include <lanefuse/manipulation.hpp>

#include "bind.hpp"

namespace lanefuse::python {

/// What stands between the brackets.
struct Key {
  std::vector<Subscript> subscripts;
};

template <>
struct Conversion<Key> {
  static constexpr auto name = nb::detail::const_name("typing.Any");

  static Key from(nb::handle object, const Site& site) {
    if (!PyTuple_Check(object.ptr())) return {{subscript(object, site)}};
    Key key;
    for (const nb::handle item : object) key.subscripts.push_back(subscript(item, site));
    return key;
  }

  static Subscript subscript(nb::handle item, const Site& site) {
    if (item.is_none()) return newaxis;
    if (item.is(Py_Ellipsis)) return ellipsis;
    if (!PySlice_Check(item.ptr())) return static_cast<std::int64_t>(convert<Integer>(item, site));
    const auto bound = [&](const char* part) {
      return convert<std::optional<Integer>>(item.attr(part), site);
    };
    return Slice{bound("start"), bound("stop"), bound("step").value_or(1)};
  }
};

void bind_indexing(Module& module) {
  define(
      module.array, "__getitem__",
      +[](Input x, const Key& key) { return slice(x, key.subscripts); }, nb::arg().none());
  const auto updated = adapted(
      "assignment", +[](Input x, const Key& key, Operand values) {
        return update(x, key.subscripts, std::move(values));
      });
  module.array.def(
      "__setitem__",
      [updated](nb::handle self, Given<Key> key, Given<Operand> values) {
        nb::cast<Array&>(self) = updated({self}, key, values);
      },
      "Replaces this object's value. Earlier views and expressions keep theirs.", nb::arg().none(),
      nb::arg());
  module.array.def(
      "__iter__",
      [](nb::handle self) {
        const nb::object positions = nb::handle(&PyRange_Type)(nb::len(self));
        // The rows are those that it has now.
        return nb::builtins()["map"](self.attr("__copy__")().attr("__getitem__"), positions);
      },
      nb::sig("def __iter__(self) -> collections.abc.Iterator[Array]"));
  define_with_method(module, "take", take,
                     "Replaces an axis by those of `indices`. An index out of range gives 0.",
                     "indices"_a, "axis"_a = nb::none());
  define(module.core, "take_along_axis", take_along_axis,
         "Takes, at each position of `indices`, from the line of `x` through it.", "x"_a,
         "indices"_a, "axis"_a = -1);
  define(module.core, "compress", compress, "The slices along an axis for which a condition holds.",
         "condition"_a, "x"_a, "axis"_a = nb::none());
  define_with_method(module, "nonzero", nonzero,
                     "For each axis, the coordinates of the elements that are not zero.");
}

}  // namespace lanefuse::python
