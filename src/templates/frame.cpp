#include "templates/frame.hpp"

#include "lang/flow.hpp"

namespace lanefuse::templates {

Expr both(Expr a, Expr b) { return a.exists() && b.exists() ? a & b : a.exists() ? a : b; }

void when(Expr condition, FunctionRef<void()> body) {
  if (condition.exists()) {
    lang::if_(condition, body);
  } else {
    body();
  }
}

Expr within(Expr index, Expr extent) {
  const DType as_unsigned = itemsize(index.dtype()) == 8 ? uint64 : uint32;
  return cast(as_unsigned, index) < cast(as_unsigned, extent);
}

Place Place::shifted(lang::Term distance) const {
  Place place = *this;
  place.flat = plus(flat, distance);
  place.coordinates.back() = plus(coordinates.back(), distance);
  return place;
}

Frame::Frame(const Instance& instance) : instance_(instance) {
  for (const Reduction& reduction : instance.kernel.reductions)
    reducers_.push_back(reduction.reducer);
  for (const Argument& argument : instance.arguments) {
    const std::string number = std::to_string(parameters_.size());
    if (!argument.is_pointer) {
      parameters_.push_back(lang::parameter(argument.type, {.name = "n" + number}));
      continue;
    }
    parameters_.push_back(lang::parameter(ir::Type::pointer(ir::Space::Global),
                                          {.name = (argument.is_written ? "out" : "in") + number,
                                           .kind = ir::Parameter::Kind::Buffer,
                                           .pointee = argument.type,
                                           .read_only = !argument.is_written,
                                           .no_alias = !instance.kernel.in_place}));
  }
}

Frame Frame::reducing(std::vector<graph::ReducerRef> reducers) const {
  Frame other = *this;
  other.reducers_ = std::move(reducers);
  return other;
}

Expr Frame::index(std::int64_t value) const {
  return lang::constant(instance_.index_type(), value);
}

Expr Frame::operator[](const Number& number) const {
  return number.parameter >= 0 ? parameters_[number.parameter] : index(number.constant);
}

Frame::Division Frame::divide(Expr dividend, const Divisor& divisor) const {
  if (divisor.value.is(1)) return {dividend, index(0)};
  const auto as_unsigned = [&](Expr value) {
    return cast(structure().wide_indices ? uint64 : uint32, value);
  };
  const Expr n = as_unsigned(dividend);
  Expr quotient;
  if (structure().wide_indices) {
    quotient = n / as_unsigned((*this)[divisor.value]);
  } else {
    const Expr high = apply(ir::Op::MulHi, {n, as_unsigned((*this)[divisor.multiplier])});
    quotient = (high + n) >> as_unsigned((*this)[divisor.shift]);
  }
  quotient = cast(dividend.type(), quotient);
  return {quotient, dividend - quotient * (*this)[divisor.value]};
}

Place Frame::place(const Box& box, Expr flat) const {
  Place place{.flat = flat, .coordinates = Exprs(box.extents.size() + 1)};
  Expr rest = flat;
  for (std::size_t d = box.extents.size(); d > 0; --d) {
    const Division division = divide(rest, box.extents[d - 1]);
    place.coordinates[d] = division.remainder;
    rest = division.quotient;
  }
  place.coordinates.front() = rest;
  return place;
}

Range Frame::share(Expr share, const Number& size, Expr length) const {
  const Expr begin = times(share, (*this)[size]);
  return {begin, plus(begin, min((*this)[size], minus(length, begin)))};
}

}  // namespace lanefuse::templates
