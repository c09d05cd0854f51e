#include "lang/expr.hpp"

#include <algorithm>
#include <utility>

#include "support/fail.hpp"

namespace lanefuse::lang {

using ir::Op;

namespace {

thread_local ir::Builder* current_builder = nullptr;

class CurrentBuilder {
 public:
  explicit CurrentBuilder(ir::Builder& builder)
      : outer_(std::exchange(current_builder, &builder)) {}
  CurrentBuilder(const CurrentBuilder&) = delete;
  CurrentBuilder& operator=(const CurrentBuilder&) = delete;
  ~CurrentBuilder() { current_builder = outer_; }

 private:
  ir::Builder* outer_;
};

ir::Type common_type(std::initializer_list<Term> terms) {
  const auto* typed = std::ranges::find_if(terms, [](Term term) { return term.expr().exists(); });
  ensure(typed != terms.end(), "an operation on host numbers alone");
  return typed->expr().type();
}

std::uint32_t alignment(ir::Type type, int promised) {
  return std::max(promised, type.scalar().bytes(builder().function().address_bits));
}

}  // namespace

ir::Function record(std::string name, FunctionRef<std::vector<ir::Value>()> body) {
  ir::Function function{.name = std::move(name)};
  ir::Builder builder(function);
  const CurrentBuilder scope(builder);
  function.body = builder.region({}, [&] {
    std::vector<ir::Value> results = body();
    for (const ir::Value result : results) function.results.push_back(result.type);
    builder.emit_effect(Op::Return, std::move(results));
  });
  return function;
}

ir::Builder& builder() {
  if (current_builder == nullptr) {
    fail<InvalidArgument>(
        "the kernel language was used outside a kernel; use it only in a function passed to "
        "lf::Kernel or lf::map");
  }
  return *current_builder;
}

Expr Term::as(ir::Type type) const {
  if (!expr_.exists()) {
    return from_bits(type, is_real_ ? ir::float_bits(type.element, real_)
                                    : ir::integer_bits(type.element, integer_));
  }
  if (expr_.type() != type) {
    bug(fmt::format("{} used where {} is due", to_string(expr_.type()), to_string(type)));
  }
  return expr_;
}

Expr parameter(ir::Type type, ir::Parameter description) {
  ir::Function& function = builder().function();
  description.value = function.new_value(type);
  return function.parameters.emplace_back(std::move(description)).value;
}

Expr from_bits(ir::Type type, ir::Bits bits) { return builder().constant(type, bits); }

Expr apply(Op op, std::initializer_list<Term> operands, std::uint8_t flags) {
  const ir::Type type = common_type(operands);
  std::vector<ir::Value> values;
  values.reserve(operands.size());
  for (const Term& operand : operands) values.push_back(operand.as(type).value());
  return builder().apply(op, std::move(values), flags);
}

Expr select(Expr condition, Term if_true, Term if_false) {
  const ir::Type type = common_type({if_true, if_false});
  return builder().apply(Op::Select,
                         {condition.value(), if_true.as(type).value(), if_false.as(type).value()});
}

Expr cast(ir::Type type, Expr value) { return builder().cast(type, value.value()); }

Expr bitcast(ir::Type type, Expr value) {
  return type == value.type() ? value : builder().emit(Op::Bitcast, type, {value.value()});
}

Expr pack(std::span<const Expr> lanes) {
  if (lanes.size() == 1) return lanes.front();
  const ir::Type type = lanes.front().type().with_lanes(static_cast<int>(lanes.size()));
  return builder().emit(Op::Pack, type, values_of(lanes));
}

Expr extract(Expr vector, int lane) {
  return vector.type().is_vector() ? builder().extract(vector.value(), lane) : vector;
}

Expr query(Op op, DType type, int dimension) {
  return builder().emit(op, type, {}, {.imm = static_cast<std::uint64_t>(dimension)});
}

Expr shuffle(Expr value, Expr lane) {
  return builder().emit(Op::Shuffle, value.type(), {value.value(), cast(int32, lane).value()});
}

Expr subgroup_reduce(ir::Combine combine, Expr value) {
  return builder().emit(Op::SubgroupReduce, value.type(), {value.value()}, {.combine = combine});
}

void barrier() { builder().emit_effect(Op::Barrier, {}, {.flags = ir::AllItems}); }

Expr allocate(ir::Space space, DType element, std::int64_t count, std::string name) {
  constexpr std::uint32_t cache_line = 64;
  return builder().emit(Op::Alloc, ir::Type::pointer(space), {},
                        {.imm = static_cast<std::uint64_t>(count * itemsize(element)),
                         .align = cache_line,
                         .text = std::move(name)});
}

Expr advance(Expr pointer, Expr index, DType element) {
  return builder().ptr_add(pointer.value(), index.value(), itemsize(element));
}

Expr load(ir::Type type, Expr pointer, int align) {
  return builder().emit(Op::Load, type, {pointer.value()}, {.align = alignment(type, align)});
}

void store(Expr pointer, Expr value, int align, std::uint8_t flags) {
  builder().emit_effect(Op::Store, {pointer.value(), value.value()},
                        {.align = alignment(value.type(), align), .flags = flags});
}

void prefetch(Expr pointer) { builder().emit_effect(Op::Prefetch, {pointer.value()}); }

namespace {

ir::Attributes ordered(Expr pointer, ir::Order order, ir::Combine combine = ir::Combine::Add) {
  const bool is_local = pointer.type().space == ir::Space::Local;
  return {
      .combine = combine, .order = order, .scope = is_local ? ir::Scope::Group : ir::Scope::Device};
}

}  // namespace

Expr atomic_load(ir::Type type, Expr pointer, ir::Order order) {
  return builder().emit(Op::AtomicLoad, type, {pointer.value()}, ordered(pointer, order));
}

void atomic_store(Expr pointer, Expr value, ir::Order order) {
  builder().emit_effect(Op::AtomicStore, {pointer.value(), value.value()}, ordered(pointer, order));
}

Expr atomic(ir::Combine combine, Expr pointer, Expr value, ir::Order order) {
  return builder().emit(Op::Atomic, value.type(), {pointer.value(), value.value()},
                        ordered(pointer, order, combine));
}

Expr atomic_cas(Expr pointer, Expr expected, Expr desired, ir::Order order) {
  return builder().emit(Op::AtomicCas, desired.type(),
                        {pointer.value(), expected.value(), desired.value()},
                        ordered(pointer, order));
}

Exprs call(const ir::Function& callee, std::span<const Expr> arguments) {
  const std::vector<ir::Value> results = builder().inline_call(callee, values_of(arguments));
  return {results.begin(), results.end()};
}

std::vector<ir::Value> values_of(std::span<const Expr> exprs) {
  std::vector<ir::Value> values(exprs.size());
  std::ranges::transform(exprs, values.begin(), &Expr::value);
  return values;
}

}  // namespace lanefuse::lang
