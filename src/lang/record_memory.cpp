// The public kernel language's pointers, accesses and atomics.

#include <lanefuse/kernel/atomics.hpp>

#include "ir/verify.hpp"
#include "lang/terms.hpp"

namespace lanefuse::detail::recording {

using ir::Op;
using lang::AtPlace;
using lang::builder;
using lang::declare;
using lang::Expr;
using lang::read;
using lang::Recorder;

namespace {

constexpr ir::Type buffer_pointer = ir::Type::pointer(ir::Space::Global);

ir::Attributes ordering(AtomicOptions options, ir::Combine combine = ir::Combine::Add) {
  static_assert(static_cast<int>(MemoryOrder::Sequential) ==
                static_cast<int>(ir::Order::Sequential));
  static_assert(static_cast<int>(MemoryScope::Device) == static_cast<int>(ir::Scope::Device));
  return {.combine = combine,
          .order = static_cast<ir::Order>(options.order),
          .scope = static_cast<ir::Scope>(options.scope)};
}

/// An atomic whose result has the type of its last operand.
Variable update(Op op, std::initializer_list<Variable> operands, ir::Attributes attributes,
                Place place) {
  const AtPlace at(place);
  std::vector<ir::Value> values;
  for (const Variable operand : operands) values.push_back(read(operand).value());
  const ir::Type type = values.back().type;
  return declare(builder().emit(op, type, std::move(values), std::move(attributes)));
}

}  // namespace

Variable null_pointer() { return declare(lang::from_bits(buffer_pointer, 0)); }

Variable allocate(bool local, std::int64_t count, int element_bytes, std::string_view name,
                  Place place) {
  const std::string_view operation = local ? "local_array" : "private_array";
  const Recorder& recorder = Recorder::current();
  if (local) recorder.require_kernel(operation);
  const std::int64_t most = ir::max_alloc_bytes / element_bytes;
  if (count < 1 || count > most) {
    recorder.refuse<InvalidArgument>("{} at line {} was asked for {} elements; it holds 1 to {}",
                                     operation, place.line(), count, most);
  }
  const AtPlace at(place);
  const ir::Space space = local ? ir::Space::Local : ir::Space::Private;
  return declare(lang::allocate(space, uint8, count * element_bytes, std::string(name)));
}

Variable advance(Variable pointer, const Term& index, int bytes) {
  const Expr steps = lang::is_host(index) ? lang::as_type(int64, index) : read(index.variable);
  return declare(builder().ptr_add(read(pointer).value(), steps.value(), bytes));
}

Variable equal_pointers(Variable a, Variable b) {
  const Expr first = read(a);
  const Expr second = read(b);
  return declare(first.type() == second.type() ? first == second : lang::from_bits(bool_, 0));
}

Variable load(ValueType type, Variable pointer, int align, Place place) {
  const AtPlace at(place);
  return declare(lang::load(lang::type_of(type), read(pointer), align));
}

Variable load_pointer(Variable pointer, Place place) {
  const AtPlace at(place);
  return declare(lang::load(buffer_pointer, read(pointer)));
}

void retract_load(Variable loaded) { Recorder::current().retract_load(loaded); }

void store(Variable pointer, Variable value, int align, Place place) {
  const AtPlace at(place);
  const Expr address = read(pointer);
  lang::store(address, read(value), align);
}

Variable atomic_update(Combine combine, Variable pointer, Variable value, AtomicOptions options,
                       Place place) {
  const ir::Combine how = lang::checked_combine("an atomic", combine, read(value).type());
  return update(Op::Atomic, {pointer, value}, ordering(options, how), place);
}

Variable atomic_exchange(Variable pointer, Variable value, AtomicOptions options, Place place) {
  return update(Op::Atomic, {pointer, value}, ordering(options, ir::Combine::Exchange), place);
}

Variable atomic_cas(Variable pointer, Variable expected, Variable desired, AtomicOptions options,
                    Place place) {
  return update(Op::AtomicCas, {pointer, expected, desired}, ordering(options), place);
}

Variable atomic_load(DType type, Variable pointer, AtomicOptions options, Place place) {
  const AtPlace at(place);
  return declare(builder().emit(Op::AtomicLoad, type, {read(pointer).value()}, ordering(options)));
}

void atomic_store(Variable pointer, Variable value, AtomicOptions options, Place place) {
  const AtPlace at(place);
  builder().emit_effect(Op::AtomicStore, {read(pointer).value(), read(value).value()},
                        ordering(options));
}

}  // namespace lanefuse::detail::recording

void lanefuse::fence(MemoryScope scope) {
  lang::builder().emit_effect(ir::Op::Fence, {},
                              detail::recording::ordering({MemoryOrder::Sequential, scope}));
}
