#include "fusion/stage_builder.hpp"

#include <algorithm>
#include <tuple>

namespace lanefuse::fusion {

namespace {

std::int64_t floor_div(std::int64_t value, std::int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

auto identity(const Step& step) {
  return std::tie(step.kind, step.type, step.source, step.guard, step.divisor, step.extent,
                  step.function, step.operands, step.form);
}

std::uint64_t hash_of(const Step& step) {
  std::uint64_t hash = hash_combine(step.source, step.form.offset);
  Step::for_each_input(step, [&](int input) { hash = hash_combine(hash, input); });
  return hash;
}

}  // namespace

void add_scaled(Form& sum, const Form& form, std::int64_t factor) {
  if (factor == 0) return;
  sum.offset += form.offset * factor;
  for (std::size_t d = 0; d < sum.strides.size(); ++d) sum.strides[d] += form.strides[d] * factor;
  for (const Form::Term& term : form.terms) {
    auto at = std::ranges::lower_bound(sum.terms, term.step, {}, &Form::Term::step);
    if (at == sum.terms.end() || at->step != term.step) at = sum.terms.insert(at, {term.step, 0});
    at->factor += term.factor * factor;
    if (at->factor == 0) sum.terms.erase(at);
  }
}

Form StageBuilder::constant(std::int64_t value) const {
  return {.offset = value, .strides = decltype(Form::strides)(dimensions_.size())};
}

Form StageBuilder::dot(std::span<const Form> coordinates, std::span<const std::int64_t> strides,
                       std::int64_t offset) const {
  Form sum = constant(offset);
  for (std::size_t axis = 0; axis < coordinates.size(); ++axis) {
    add_scaled(sum, coordinates[axis], strides[axis]);
  }
  return sum;
}

StageBuilder::Bounds StageBuilder::bounds(const Form& form) const {
  Bounds sum{form.offset, form.offset};
  const auto include = [&](Bounds range, std::int64_t factor) {
    sum.low += factor * (factor > 0 ? range.low : range.high);
    sum.high += factor * (factor > 0 ? range.high : range.low);
  };
  for (std::size_t d = 0; d < dimensions_.size(); ++d) {
    include({0, dimensions_[d].extent - 1}, form.strides[d]);
  }
  for (const Form::Term& term : form.terms) include(bounds_.at(term.step), term.factor);
  return sum;
}

Ref StageBuilder::add(Step step) {
  if (step.has_form()) simplify(step.form);
  const int number = static_cast<int>(steps_.size());
  if (step.kind != Step::Kind::Store && step.kind != Step::Kind::Scalar && !step.reducer) {
    const std::uint64_t hash = hash_of(step);
    for (auto [known, end] = known_.equal_range(hash); known != end; ++known) {
      if (identity(steps_[known->second]) == identity(step)) return {known->second};
    }
    known_.emplace(hash, number);
  }
  steps_.push_back(std::move(step));
  return {number};
}

std::vector<Form> StageBuilder::unravel(Form flat, std::span<const std::int64_t> extents) {
  simplify(flat);
  std::vector<Form> coordinates(extents.size());
  std::size_t left = extents.size();
  while (left > 1 && divide_exactly(flat, extents[left - 1], coordinates[left - 1])) --left;
  std::int64_t divisor = 1;
  for (std::size_t axis = left; axis-- > 0;) {
    coordinates[axis] = digit(flat, divisor, axis == 0 ? 0 : extents[axis], extents[axis]);
    divisor *= extents[axis];
  }
  return coordinates;
}

Form StageBuilder::coordinate(Ref index, std::int64_t extent) {
  const int step =
      add({.kind = Step::Kind::Coordinate, .operands = {index}, .extent = extent}).step;
  bounds_[step] = {-1, extent - 1};
  return value_of(step);
}

Form StageBuilder::position(Ref index, std::int64_t extent) {
  const int step = add({.kind = Step::Kind::Position, .operands = {index}, .extent = extent}).step;
  bounds_[step] = {0, extent - 1};
  return value_of(step);
}

Form StageBuilder::find(Step search) {
  const std::int64_t extent = search.extent;
  const int step = add(std::move(search)).step;
  bounds_[step] = {-1, extent - 1};
  return value_of(step);
}

int StageBuilder::within(int outer, Form form, std::int64_t extent) {
  const Bounds range = bounds(form);
  if (range.low >= 0 && range.high < extent) return outer;
  return add({.kind = Step::Kind::Within,
              .form = std::move(form),
              .guard = outer,
              .extent = extent})
      .step;
}

Form StageBuilder::value_of(int step) const {
  Form form = constant(0);
  form.terms = {{step, 1}};
  return form;
}

/// `limit` bounds the digit even where `extent` is 0, which skips the remainder.
Form StageBuilder::digit(const Form& flat, std::int64_t divisor, std::int64_t extent,
                         std::int64_t limit) {
  if (divisor == 1 && extent == 0) return flat;
  if (limit == 1) return constant(0);
  const int step =
      add({.kind = Step::Kind::Digit, .form = flat, .divisor = divisor, .extent = extent}).step;
  // A step that two reshapes share must have bounds that hold for both.
  bounds_[step].high = std::max(bounds_[step].high, limit - 1);
  return value_of(step);
}

/// Succeeds when the parts of `dividend` that are not multiples stay between two multiples.
bool StageBuilder::divide_exactly(Form& dividend, std::int64_t divisor, Form& remainder) const {
  Form quotient = constant(0);
  Form rest = constant(dividend.offset);
  for (std::size_t d = 0; d < dimensions_.size(); ++d) {
    const std::int64_t stride = dividend.strides[d];
    if (stride % divisor == 0) {
      quotient.strides[d] = stride / divisor;
    } else {
      rest.strides[d] = stride;
    }
  }
  for (const Form::Term& term : dividend.terms) {
    if (term.factor % divisor == 0) {
      quotient.terms.push_back({term.step, term.factor / divisor});
    } else {
      rest.terms.push_back(term);
    }
  }
  const Bounds range = bounds(rest);
  quotient.offset = floor_div(range.low, divisor);
  if (floor_div(range.high, divisor) != quotient.offset) return false;
  rest.offset -= quotient.offset * divisor;
  dividend = std::move(quotient);
  remainder = std::move(rest);
  return true;
}

void StageBuilder::simplify(Form& form) {
  while (join_digits(form)) {
  }
}

bool StageBuilder::join_digits(Form& form) {
  for (const Form::Term low : form.terms) {
    for (const Form::Term high : form.terms) {
      const Step& a = steps_[low.step];
      const Step& b = steps_[high.step];
      if (a.kind != Step::Kind::Digit || b.kind != Step::Kind::Digit || a.form != b.form ||
          b.divisor != a.divisor * a.extent || high.factor != low.factor * a.extent) {
        continue;
      }
      const std::int64_t limit = (bounds_.at(high.step).high + 1) * a.extent;
      const Form joined = digit(Form(a.form), a.divisor, a.extent * b.extent, limit);
      add_scaled(form, value_of(low.step), -low.factor);
      add_scaled(form, value_of(high.step), -high.factor);
      add_scaled(form, joined, low.factor);
      return true;
    }
  }
  return false;
}

}  // namespace lanefuse::fusion
