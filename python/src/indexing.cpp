#include <algorithm>

#include <lanefuse/indexing.hpp>
#include <lanefuse/manipulation.hpp>

#include "asarray.hpp"
#include "bind.hpp"
#include "kinds.hpp"
#include "slices.hpp"

namespace lanefuse::python {

/// What stands between the brackets.
struct Key {
  /// Throws if an index from the host is out of range, which one in an Array cannot do.
  void check_range(const Array& x) const {
    if (!has_host_positions) return;
    slice(x, lowest);
    slice(x, highest);
  }

  std::vector<Index> indices;
  /// The same key, with an extreme position for each list, and whole axes for each other array.
  std::vector<Subscript> lowest, highest;
  bool has_host_positions = false;
};

template <>
struct Conversion<Key> {
  static constexpr auto name = nb::detail::const_name("typing.Any");

  static Key from(nb::handle object, const Site& site) {
    Key key;
    if (!PyTuple_Check(object.ptr())) {
      add(key, object, site);
    } else {
      for (const nb::handle item : object) add(key, item, site);
    }
    return key;
  }

  static void add(Key& key, nb::handle item, const Site& site) {
    const std::optional<Subscript> plain = subscript(item, site);
    if (!plain) return add_array(key, item, site);
    key.indices.emplace_back(*plain);
    key.lowest.push_back(*plain);
    key.highest.push_back(*plain);
  }

  /// PyTorch's tensors have `__index__` and are no sequences, whatever their shape.
  static bool is_one_int(nb::handle item) {
    if (PyLong_Check(item.ptr())) return true;
    return PyIndex_Check(item.ptr()) != 0 && PySequence_Check(item.ptr()) == 0 &&
           nb::getattr(item, "ndim", nb::int_(0)).equal(nb::int_(0));
  }

  /// Empty for an array, and for a bool, which is a mask of no axes.
  static std::optional<Subscript> subscript(nb::handle item, const Site& site) {
    if (item.is_none()) return newaxis;
    if (item.is(Py_Ellipsis)) return ellipsis;
    if (PySlice_Check(item.ptr())) return slice_from(item, site);
    if (PyBool_Check(item.ptr()) || array_in(item) != nullptr) return std::nullopt;
    if (is_one_int(item)) return static_cast<std::int64_t>(convert<Integer>(item, site));
    if (PyFloat_Check(item.ptr()) || PyUnicode_Check(item.ptr()) || PyBytes_Check(item.ptr())) {
      fail<IndexError>(
          site.operation,
          "expected an int, a slice, None, ... or an array of integers or bools, not " +
              class_name_of(item));
    }
    return std::nullopt;
  }

  static void add_array(Key& key, nb::handle item, const Site& site) {
    Array array = std::move(convert<Input>(item, site).array);
    if (array.size() == 0 && PySequence_Check(item.ptr()) != 0 && !nb::hasattr(item, "dtype")) {
      array = array_from(item, site.operation, {.dtype = int32, .device = site.device()});
    }
    std::vector<std::int64_t> positions;
    if (is_integer(array.dtype()) && array.size() > 0) list_extremes(item, site, positions);
    if (positions.empty()) {
      const int axes = array.dtype() == bool_ ? array.ndim() : 1;
      key.lowest.insert(key.lowest.end(), axes, Slice{});
      key.highest.insert(key.highest.end(), axes, Slice{});
    } else {
      key.lowest.emplace_back(std::ranges::min(positions));
      key.highest.emplace_back(std::ranges::max(positions));
      key.has_host_positions = true;
    }
    key.indices.emplace_back(std::move(array));
  }

  /// Lists at least the least and the greatest of what is on the host.
  static void list_extremes(nb::handle item, const Site& site, std::vector<std::int64_t>& found) {
    if (PyLong_Check(item.ptr())) {
      found.push_back(convert<Integer>(item, site));
    } else if (is_list_or_tuple(item) || PyRange_Check(item.ptr())) {
      for (const nb::handle part : item) list_extremes(part, site, found);
    } else if (array_in(item) == nullptr && nb::hasattr(item, "min") && !is_on_accelerator(item)) {
      for (const char* end : {"min", "max"}) {
        list_extremes(nb::int_(item.attr(end)()), site, found);
      }
    }
  }
};

/// What is assigned to part of the site's array.
struct Assigned {
  Operand values;
};

template <>
struct Conversion<Assigned> {
  static constexpr auto name = Conversion<Operand>::name;

  static Assigned from(nb::handle object, const Site& site) {
    if (!is_list_or_tuple(object)) return {convert<Operand>(object, site)};
    // The numbers in a list take the array's type, as a lone one does.
    return {array_from(object, site.operation, {site.beside->dtype(), site.device()})};
  }
};

namespace {

Array selected(Input x, const Key& key) {
  key.check_range(x.array);
  return select_at(std::move(x), key.indices);
}

/// As with `x += y`, values of the same kind are narrowed.
Array assigned(Input x, const Key& key, Assigned given) {
  key.check_range(x.array);
  Operand& values = given.values;
  if (!values.scalar && is_same_kind(values.array.dtype(), x.array.dtype())) {
    values.array = std::move(values.array).astype(x.array.dtype());
  }
  return update_at(std::move(x), key.indices, std::move(values));
}

}  // namespace

void bind_indexing(Module& module) {
  module.array.def("__getitem__", adapted("index", selected), nb::arg().none());
  module.array.def(
      "__setitem__",
      [updated = adapted("assignment", assigned)](nb::handle self, Given<Key> key,
                                                  Given<Assigned> values) {
        auto& target = nb::cast<Array&>(self);
        target = updated({self}, key, values);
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
