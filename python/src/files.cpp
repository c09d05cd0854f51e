#include <lanefuse/io.hpp>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/vector.h>

#include "bind.hpp"
#include "slices.hpp"

namespace lanefuse::python {

template <>
struct Conversion<Columns> {
  static constexpr auto name =
      nb::detail::const_name("str | int | collections.abc.Iterable[str | int]");

  static Columns from(nb::handle object, const Site& site) {
    if (object.is_none()) return {};
    if (nb::isinstance<nb::str>(object) || !nb::isinstance<nb::iterable>(object))
      return {one(object, site)};
    Columns columns;
    for (const nb::handle item : object) columns.push_back(one(item, site));
    if (columns.empty())
      fail<InvalidArgument>(site.operation, "no column is selected; None selects all");
    return columns;
  }

  static Column one(nb::handle object, const Site& site) {
    if (nb::isinstance<nb::str>(object)) {
      // In an ASCII locale, a name from the command line holds its UTF-8 as surrogates.
      const nb::bytes text(object.attr("encode")("utf-8", "surrogateescape"));
      return std::string(text.c_str(), text.size());
    }
    if (PyIndex_Check(object.ptr()) == 0 || PyBool_Check(object.ptr())) {
      refuse(object, site, "a column's name or position");
    }
    return static_cast<std::int64_t>(convert<Integer>(object, site));
  }
};

template <>
struct Conversion<Rows> {
  static constexpr auto name =
      nb::detail::const_name("int | slice | range | tuple[int | None, ...]");

  static Rows from(nb::handle object, const Site& site) {
    if (object.is_none()) return {};
    if (PyIndex_Check(object.ptr()) != 0)
      return static_cast<std::int64_t>(convert<Integer>(object, site));
    if (PyTuple_Check(object.ptr())) return from(nb::handle(&PySlice_Type)(*object), site);
    if (!PySlice_Check(object.ptr()) && !PyRange_Check(object.ptr())) {
      refuse(object, site, "a count, a slice or (start, stop) for the rows");
    }
    const Slice rows = slice_from(object, site);
    if (PyRange_Check(object.ptr()) && (rows.start.value_or(0) < 0 || rows.stop.value_or(0) < 0)) {
      fail<InvalidArgument>(site.operation,
                            "a range of rows cannot have a negative bound; pass a slice");
    }
    return rows;
  }
};

namespace {

using Path = std::filesystem::path;
using Text = std::optional<std::string>;
using Names = std::optional<std::vector<std::string>>;

std::optional<char> letter(const Text& text, const std::string& option) {
  if (!text) return std::nullopt;
  if (text->size() != 1)
    fail<InvalidArgument>("load", "the " + option + " must be one ASCII character");
  return text->front();
}

LoadOptions dialect(const Text& delimiter, const Text& decimal, std::optional<bool> header,
                    Integer skip_lines) {
  return {.delimiter = letter(delimiter, "delimiter"),
          .decimal = letter(decimal, "decimal mark"),
          .header = header,
          .skip_lines = skip_lines};
}

Array loaded(const Path& path, std::optional<Device> device, std::optional<DType> dtype,
             const Columns& columns, const Rows& rows, const Text& delimiter, const Text& decimal,
             std::optional<bool> header, Integer skip_lines) {
  LoadOptions options = dialect(delimiter, decimal, header, skip_lines);
  options.device = std::move(device);
  options.dtype = dtype;
  options.columns = columns;
  options.rows = rows;
  return load(path, options);
}

}  // namespace

void bind_files(Module& module) {
  nb::module_& core = module.core;
  const auto device = "device"_a = nb::none();
  const auto with_dialect = [&](const char* name, auto* function, const auto&... extras) {
    define(core, name, function, extras..., "delimiter"_a = nb::none(), "decimal"_a = nb::none(),
           "header"_a = nb::none(), "skip_lines"_a = 0);
  };
  with_dialect(
      "load", loaded,
      "Reads a .npy, .csv, .tsv, .txt, .mtx or .png file. Text may end in .gz.\n\n"
      "A table is 2-D and float64 by default; its dialect is worked out unless it is given.",
      "path"_a, device, nb::kw_only(), "dtype"_a = nb::none(), "columns"_a = nb::none(),
      "rows"_a = nb::none());
  with_dialect(
      "column_names",
      +[](const Path& path, const Text& delimiter, const Text& decimal, std::optional<bool> header,
          Integer skip_lines) {
        return column_names(path, dialect(delimiter, decimal, header, skip_lines));
      },
      "The names in a table's header; empty if it has none.", "path"_a, nb::kw_only());
  define(
      core, "save",
      +[](const Path& path, Input x, const Names& header) {
        save(path, x, {header.value_or(Names::value_type())});
      },
      "Writes a .npy, .csv, .tsv, .mtx or .png file, which is replaced whole or not at all.",
      "path"_a, "x"_a, nb::kw_only(), "header"_a = nb::none());
  define(
      core, "load_npz",
      +[](const Path& path, std::optional<Device> place, const Names& names) {
        if (names && names->empty()) return NamedArrays();
        return load_npz(path, {std::move(place), names.value_or(Names::value_type())});
      },
      "Reads a .npz file's arrays, or only those named.", "path"_a, device, nb::kw_only(),
      "names"_a = nb::none());
  define(core, "array_names", array_names, "The names in a .npz file. No array is read.", "path"_a);
  define(
      core, "save_npz",
      +[](const Path& path, const NamedArrays& arrays, bool compressed) {
        save_npz(path, arrays, {compressed});
      },
      "Writes a dict of arrays for `numpy.load`. The file is replaced whole or not at all.",
      "path"_a, "arrays"_a, nb::kw_only(), "compressed"_a = false);
}

}  // namespace lanefuse::python
