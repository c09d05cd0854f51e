#include <lanefuse/sparse.hpp>

#include "bind.hpp"

namespace lanefuse::python {

namespace {

template <Array (*function)(Input, Input, Input, const Shape&)>
Array assembled(Input first, Input second, Input values, const Shape& shape) {
  return function(first, second, values, shape);
}

template <class Parts, Parts (*function)(Input)>
std::vector<Array> taken_apart(Input x) {
  auto [first, second, values] = function(std::move(x));
  return {first, second, values};
}

}  // namespace

void bind_sparse(Module& module) {
  nb::module_& core = module.core;
  define(core, "from_triplets", assembled<from_triplets>,
         "The sparse matrix with `values[k]` at (`rows[k]`, `columns[k]`). Duplicates are summed.",
         "rows"_a, "columns"_a, "values"_a, "shape"_a);
  define(core, "from_csr", assembled<from_csr>,
         "The sparse matrix whose row r has the entries from `row_starts[r]` to the next row's.",
         "row_starts"_a, "columns"_a, "values"_a, "shape"_a);
  define(core, "triplets", taken_apart<Triplets, triplets>,
         "The rows, columns and values of the stored entries.", "x"_a);
  define(core, "csr_parts", taken_apart<CsrParts, csr_parts>,
         "The row starts, columns and values of the stored entries.", "x"_a);
  define(core, "with_values", with_values, "The entries of a sparse matrix, with other values.",
         "model"_a, "values"_a);
  define(
      core, "is_sparse", +[](Input x) { return x.array.is_sparse(); },
      "Whether it stores only some entries.", "x"_a);
  define(
      core, "nnz", +[](Input x) { return x.array.nnz(); }, "The number of stored entries.", "x"_a);
  define_with_method(module, "to_dense", to_dense, "The same elements, as a dense array.");
  define_with_method(module, "to_csr", to_csr,
                     "A sparse matrix of the elements that are not zero.");

  const auto to_scipy = [](Given<Input> x) {
    return nb::module_::import_("lanefuse._scipy")
        .attr("to_scipy")(converted(x, {"to_scipy"}).array);
  };
  const char* doc = "A copy, as a `scipy.sparse.csr_array`.";
  core.def("to_scipy", to_scipy, doc, "x"_a,
           nb::sig("def to_scipy(x: lanefuse._typing.ArrayLike) -> typing.Any"));
  module.array.def("to_scipy", to_scipy, doc, nb::sig("def to_scipy(self) -> typing.Any"));
}

}  // namespace lanefuse::python
