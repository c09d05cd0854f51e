#include "lang/flow.hpp"

namespace lanefuse::lang {

using ir::Op;
using Values = std::vector<ir::Value>;

Var::Var(Expr initial) : name_(builder().emit(Op::Var, initial.type(), {initial.value()})) {}

Expr Var::get() const { return builder().emit(Op::Get, name_.type, {name_}); }

void Var::set(Term value) const {
  builder().emit_effect(Op::Set, {name_, value.as(name_.type).value()});
}

void if_(Expr condition, FunctionRef<void()> then) {
  if_(condition, then, [] {});
}

void if_(Expr condition, FunctionRef<void()> then, FunctionRef<void()> otherwise) {
  const auto without_results = [](FunctionRef<void()> branch) {
    return [branch](ir::Label) {
      branch();
      return Values{};
    };
  };
  builder().if_(condition.value(), {}, without_results(then), without_results(otherwise));
}

Exprs if_value(Expr condition, FunctionRef<Exprs()> then, const Exprs& otherwise) {
  std::vector<ir::Type> types;
  types.reserve(otherwise.size());
  for (const Expr value : otherwise) types.push_back(value.type());
  const Values results = builder().if_(
      condition.value(), types, [&](ir::Label) { return values_of(then()); },
      [&](ir::Label) { return values_of(otherwise); });
  return {results.begin(), results.end()};
}

void while_(FunctionRef<Expr()> condition, FunctionRef<void()> body) {
  builder().loop({}, {}, [&](ir::Label loop, std::span<const ir::Value>) {
    if_(!condition(), [&] { builder().exit(loop); });
    body();
    return Values{};
  });
}

void for_(Term begin, Term end, Term step, FunctionRef<void(Expr)> body) {
  const ir::Type type = (begin.expr().exists() ? begin : end).expr().type();
  builder().loop({begin.as(type).value()}, {},
                 [&](ir::Label loop, std::span<const ir::Value> arguments) {
                   const Expr counter = arguments.front();
                   if_(counter >= end, [&] { builder().exit(loop); });
                   body(counter);
                   return Values{apply(Op::Add, {counter, step}, ir::NoWrap).value()};
                 });
}

}  // namespace lanefuse::lang
