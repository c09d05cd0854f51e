#include "tree.hpp"

#include <algorithm>

#include "errors.hpp"

namespace lanefuse::python {

namespace {

/// The structure holds one of these for each node, and then what its comment says.
enum class Node : std::uint8_t {
  Array,
  Constant,    // its number
  Tuple,       // the length, and the items
  List,        // likewise
  Dict,        // the length, and each key's number and value
  NamedTuple,  // the class's number, and a tuple's contents
  Dataclass,   // the class's number, and a dict's contents
};

constexpr int deepest = 200;

bool is_immutable(nb::handle object) {
  static constinit PyObject* enumeration = nullptr;
  if (enumeration == nullptr) {
    enumeration = nb::object(nb::module_::import_("enum").attr("Enum")).release().ptr();
  }
  return object.is_none() || PyBool_Check(object.ptr()) || PyUnicode_Check(object.ptr()) ||
         PyBytes_Check(object.ptr()) || nb::inst_check(object) ||
         nb::isinstance(object, enumeration);
}

bool is_foreign_array(nb::handle object) {
  return !object.is_type() && (nb::hasattr(object, "__array__") ||
                               nb::hasattr(object, "__dlpack__") || nb::hasattr(object, "tocsr"));
}

/// A subclass, such as OrderedDict, may keep an order of its own.
nb::dict entries_of(nb::handle dict) {
  if (PyDict_CheckExact(dict.ptr())) return nb::borrow<nb::dict>(dict);
  return nb::borrow<nb::dict>(nb::handle(&PyDict_Type)(dict.attr("items")()));
}

/// The fields, and whatever else was set on it. A cached property is left to be computed again.
nb::dict attributes_of(nb::handle dataclass) {
  nb::dict attributes;
  for (const nb::handle field : nb::module_::import_("dataclasses").attr("fields")(dataclass)) {
    const nb::object name = field.attr("name");
    attributes[name] = dataclass.attr(name);
  }
  for (const auto [name, value] : entries_of(nb::getattr(dataclass, "__dict__", nb::dict()))) {
    // `typing` marks an instance of a generic class with its type's arguments.
    if (attributes.contains(name) || name.equal(nb::str("__orig_class__"))) continue;
    if (!nb::hasattr(nb::getattr(dataclass.type(), name, nb::none()), "__set_name__")) {
      attributes[name] = value;
    }
  }
  return attributes;
}

class Flattener {
 public:
  Flattener(const Site& site, Numbers numbers, Constants& constants)
      : site_(site), numbers_(numbers), constants_(constants) {
    constexpr std::size_t usual_arrays = 8;
    leaves_.arrays.reserve(usual_arrays);
    leaves_.structure.reserve(2 * usual_arrays);
  }

  detail::Leaves run(nb::handle tree) && {
    add(tree, 0, false);
    // These wait until it is known where the other arrays are.
    if (!foreign_.empty() && first_) site_.beside = &leaves_.arrays[*first_];
    for (const auto& [position, object] : foreign_) {
      leaves_.arrays[position] = std::move(convert<Input>(object, site_).array);
    }
    return std::move(leaves_);
  }

 private:
  void add(nb::handle tree, int depth, bool is_static) {
    if (const Array* array = array_in(tree)) {
      if (!first_) first_ = leaves_.arrays.size();
      add_array() = *array;
    } else if (depth == deepest) {
      fail<InvalidArgument>(
          site_.operation, "the arguments or results contain themselves, or are nested more than " +
                               std::to_string(deepest) + " deep");
    } else if (is_list_or_tuple(tree)) {
      add_sequence(tree, depth + 1, is_static);
    } else if (PyDict_Check(tree.ptr())) {
      begin(Node::Dict);
      add_entries(entries_of(tree), depth + 1, is_static);
    } else if (PyFloat_CheckExact(tree.ptr()) || PyLong_CheckExact(tree.ptr())) {
      add_number(tree, is_static);
    } else {
      add_other(tree, depth + 1, is_static);
    }
  }

  void add_sequence(nb::handle sequence, int depth, bool is_static) {
    const bool is_tuple = PyTuple_Check(sequence.ptr());
    if (is_tuple && !PyTuple_CheckExact(sequence.ptr()) && nb::hasattr(sequence, "_make")) {
      begin(Node::NamedTuple, sequence.type());
    } else {
      begin(is_tuple ? Node::Tuple : Node::List);
    }
    const nb::tuple items(sequence);
    leaves_.structure.push_back(items.size());
    for (const nb::handle item : items) add(item, depth, is_static);
  }

  void add_entries(const nb::dict& entries, int depth, bool is_static) {
    leaves_.structure.push_back(entries.size());
    for (const auto [key, value] : entries) {
      leaves_.structure.push_back(constants_.number_of(key, site_.operation));
      add(value, depth, is_static);
    }
  }

  void add_number(nb::handle number, bool is_static) {
    if (is_static || numbers_ == Numbers::Constant) {
      begin(Node::Constant, number);
    } else if (numbers_ == Numbers::Arrays) {
      add_foreign(number);
    } else {
      leaves_.scalars.emplace_back(leaves_.arrays.size(), convert<Scalar>(number, site_));
      add_array();
    }
  }

  void add_other(nb::handle object, int depth, bool is_static) {
    if (nb::isinstance<Static>(object))
      return add(nb::cast<const Static&>(object).tree, depth, true);
    const bool is_constant = is_immutable(object);
    if (!is_constant && number_in(object, site_)) return add_number(object, is_static);
    if (is_foreign_array(object)) return add_foreign(object);
    if (nb::hasattr(object.type(), "__dataclass_fields__") && !is_constant) {
      begin(Node::Dataclass, object.type());
      return add_entries(attributes_of(object), depth, is_static);
    }
    if (!is_constant && !is_static) {
      const bool can_be_static = numbers_ == Numbers::Variable;
      fail<TypeError>(
          site_.operation,
          "expected arrays, numbers, or tuples, lists, dicts and dataclasses of them, not " +
              class_name_of(object) +
              (can_be_static ? "; if it never changes, name it in static_argnums or static_argnames"
                             : ""));
    }
    begin(Node::Constant, object);
  }

  void add_foreign(nb::handle object) {
    foreign_.emplace_back(leaves_.arrays.size(), nb::borrow(object));
    add_array();
  }

  Array& add_array() {
    begin(Node::Array);
    return leaves_.arrays.emplace_back();
  }

  void begin(Node node) { leaves_.structure.push_back(static_cast<std::uint64_t>(node)); }
  void begin(Node node, nb::handle constant) {
    begin(node);
    leaves_.structure.push_back(constants_.number_of(constant, site_.operation));
  }

  Site site_;
  Numbers numbers_;
  Constants& constants_;
  detail::Leaves leaves_;
  std::optional<std::size_t> first_;
  std::vector<std::pair<std::size_t, nb::object>> foreign_;
};

class Rebuilder {
 public:
  Rebuilder(detail::Leaves& leaves, const Constants& constants)
      : array_(leaves.arrays.begin()), word_(leaves.structure.begin()), constants_(constants) {}

  nb::object tree() {
    switch (static_cast<Node>(*word_++)) {
      case Node::Array: return nb::cast(std::move(*array_++));
      case Node::Constant: return constant();
      case Node::Tuple: return nb::tuple(items());
      case Node::List: return items();
      case Node::Dict: return entries();
      case Node::NamedTuple: {
        const nb::object type = constant();
        return type.attr("_make")(items());
      }
      case Node::Dataclass: break;
    }
    // Its own __init__ may compute fields, or check them by reading.
    const nb::object type = constant();
    nb::object instance = type.attr("__new__")(type);
    for (const auto [name, value] : entries()) {
      if (PyObject_GenericSetAttr(instance.ptr(), name.ptr(), value.ptr()) != 0)
        throw nb::python_error();
    }
    return instance;
  }

 private:
  nb::object constant() { return constants_[*word_++]; }

  nb::list items() {
    nb::list list;
    for (std::uint64_t left = *word_++; left > 0; --left) list.append(tree());
    return list;
  }

  nb::dict entries() {
    nb::dict dict;
    for (std::uint64_t left = *word_++; left > 0; --left) {
      const nb::object key = constant();
      dict[key] = tree();
    }
    return dict;
  }

  std::vector<Array>::iterator array_;
  std::vector<std::uint64_t>::const_iterator word_;
  const Constants& constants_;
};

/// Tells apart what Python calls equal, such as 1 and True, or 0.0 and -0.0.
nb::object identity_of(nb::handle object) {
  if (PyUnicode_CheckExact(object.ptr())) return nb::borrow(object);
  if (PyFloat_Check(object.ptr())) return nb::make_tuple(object.type(), object.attr("hex")());
  return nb::make_tuple(object.type(), object);
}

}  // namespace

std::uint64_t Constants::number_of(nb::handle object, std::string_view operation) {
  const nb::object identity = identity_of(object);
  if (PyObject* known = PyDict_GetItemWithError(numbers_.ptr(), identity.ptr())) {
    return nb::cast<std::uint64_t>(nb::handle(known));
  }
  if (PyErr_Occurred() != nullptr) {
    if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw nb::python_error();
    PyErr_Clear();
    fail<TypeError>(operation, "a static argument must be hashable, and this " +
                                   class_name_of(object) + " is not");
  }
  const std::uint64_t number = objects_.size();
  objects_.append(object);
  numbers_[identity] = number;
  return number;
}

detail::Leaves flatten_tree(nb::handle tree, std::string_view operation, Numbers numbers,
                            Constants& constants, const Array* beside) {
  return Flattener({operation, beside}, numbers, constants).run(tree);
}

nb::object rebuild_tree(detail::Leaves leaves, const Constants& constants) {
  return Rebuilder(leaves, constants).tree();
}

}  // namespace lanefuse::python
