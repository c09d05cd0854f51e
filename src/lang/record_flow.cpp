// The public kernel language's control flow, parameters and element functions.

#include <lanefuse/kernel/flow.hpp>

#include "lang/flow.hpp"
#include "lang/terms.hpp"

namespace lanefuse {

using lang::builder;
using lang::Expr;
using lang::Recorder;

void break_() { builder().exit(Recorder::current().innermost_loop("break_").whole); }

void continue_() { builder().exit(Recorder::current().innermost_loop("continue_").round); }

void return_(std::source_location place) {
  const lang::AtPlace at(place);
  Recorder::current().require_kernel("return_");
  builder().emit_effect(ir::Op::Return, {});
}

namespace detail::recording {

namespace {

using Values = std::vector<ir::Value>;

/// The rest of a loop's region. `continue_` leaves a block rather than repeating the loop, so that
/// the counter has one next value, which keeps it uniform.
void record_round(ir::Label loop, Expr finished, FunctionRef<void()> body) {
  lang::if_(finished, [&] { builder().exit(loop); });
  builder().block({}, [&](ir::Label round) {
    Recorder::current().in_loop({loop, round}, body);
    return Values{};
  });
}

}  // namespace

void branch(Variable condition, Body then, Body otherwise, Place place) {
  const lang::AtPlace at(place);
  Recorder& recorder = Recorder::current();
  lang::if_(
      recorder.read(condition), [&] { recorder.in_region(then); },
      [&] { recorder.in_region(otherwise); });
}

void loop_while(Body test, const Variable& condition, Body body, Place place) {
  const lang::AtPlace at(place);
  builder().loop({}, {}, [&](ir::Label loop, std::span<const ir::Value>) {
    Recorder::current().in_region([&] {
      test();
      record_round(loop, !lang::read(condition), body);
    });
    return Values{};
  });
}

void count(DType type, const Term& begin, const Term& end, const Term& step, Variable& counter,
           Body body, Place place) {
  const lang::AtPlace at(place);
  if (lang::is_host(step) && step.integer == 0) {
    Recorder::current().refuse<InvalidArgument>("for_ has a step of 0, so it would never end");
  }
  const Expr first = lang::as_type(type, begin);
  const Expr limit = lang::as_type(type, end);
  const Expr stride = lang::as_type(type, step);
  builder().loop({first.value()}, {}, [&](ir::Label loop, std::span<const ir::Value> arguments) {
    const Expr now = arguments.front();
    record_round(loop, lang::is_negative(step) ? now <= limit : now >= limit, [&] {
      counter = lang::declare(now);
      body();
    });
    return Values{lang::apply(ir::Op::Add, {now, stride}, ir::NoWrap).value()};
  });
}

Variable parameter(ParameterType type) {
  using Kind = ir::Parameter::Kind;
  ir::Parameter description{.name = fmt::format("arg{}", builder().function().parameters.size())};
  if (type.kind == ParameterType::Kind::Value) {
    return lang::declare(lang::parameter(lang::type_of(type.type), description));
  }
  Recorder::current().require_kernel("a Ptr parameter");
  description.kind = type.kind == ParameterType::Kind::List ? Kind::Table : Kind::Buffer;
  description.pointee = lang::type_of(type.type);
  description.read_only = type.read_only;
  return lang::declare(lang::parameter(ir::Type::pointer(ir::Space::Global), description));
}

FunctionHandle element_function(Body body, const std::vector<Variable>& results, Place place) {
  const auto record = [&] {
    body();
    Values values;
    for (const Variable result : results) values.push_back(lang::read(result).value());
    const auto require_scalar = [](ir::Value value) {
      if (!value.type.is_vector()) return;
      Recorder::current().refuse<TypeError>("it must take and give scalars, not {}",
                                            to_string(value.type));
    };
    for (const ir::Parameter& taken : builder().function().parameters) require_scalar(taken.value);
    for (const ir::Value given : values) require_scalar(given);
    return values;
  };
  return std::make_shared<ir::Function>(
      Recorder::record(Recorder::Kind::ElementFunction, "map", place, record));
}

}  // namespace detail::recording

}  // namespace lanefuse
