// The public kernel language's ids, barriers, subgroup operations and printing.

#include <lanefuse/kernel/work_item.hpp>

#include "ir/print_text.hpp"
#include "lang/terms.hpp"

namespace lanefuse {

using lang::AtPlace;
using lang::Recorder;

void barrier(std::source_location place) {
  Recorder::current().require_kernel("barrier");
  const AtPlace at(place);
  lang::builder().emit_effect(ir::Op::Barrier, {});
}

namespace detail::recording {

using lang::declare;
using lang::read;

Variable query(std::string_view op, DType type, int dimension) {
  const Recorder& recorder = Recorder::current();
  recorder.require_kernel(op);
  if (dimension < 0 || dimension > 2) {
    recorder.refuse<IndexError>("{} was asked for dimension {}; use 0, 1 or 2", op, dimension);
  }
  return declare(lang::query(lang::op_named(op), type, dimension));
}

Variable exchange_lanes(std::string_view op, Variable value, Variable lane, Place place) {
  Recorder::current().require_kernel("a subgroup operation");
  const AtPlace at(place);
  const ir::Value own = read(value).value();
  return declare(lang::builder().emit(lang::op_named(op), own.type, {own, read(lane).value()}));
}

Variable subgroup_reduce(Combine combine, Variable value, Place place) {
  Recorder::current().require_kernel("a subgroup operation");
  const AtPlace at(place);
  const lang::Expr own = read(value);
  return declare(
      lang::subgroup_reduce(lang::checked_combine("subgroup_reduce", combine, own.type()), own));
}

void print(std::string_view text, std::initializer_list<Variable> values) {
  const std::size_t holes = ir::PrintText(text).holes.size();
  if (holes != values.size()) {
    Recorder::current().refuse<InvalidArgument>(
        "print was given {} values for the {} {{}} in \"{}\"", values.size(), holes, text);
  }
  std::vector<ir::Value> operands;
  for (const Variable value : values) operands.push_back(read(value).value());
  lang::builder().emit_effect(ir::Op::Print, std::move(operands), {.text = std::string(text)});
}

}  // namespace detail::recording

}  // namespace lanefuse
