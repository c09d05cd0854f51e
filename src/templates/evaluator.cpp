#include "templates/evaluator.hpp"

#include <algorithm>

#include "lang/flow.hpp"
#include "support/fail.hpp"

namespace lanefuse::templates {

namespace {

using Kind = Step::Kind;

Expr add_projection(const Frame& frame, Expr sum, const Projection& projection,
                    const Place& place) {
  for (std::size_t d = 0; d < projection.strides.size(); ++d) {
    const Number& stride = projection.strides[d];
    if (stride.is(0)) continue;
    const Expr position = projection.is_flat ? place.flat : place.coordinates[d];
    sum = plus(sum, stride.is(1) ? position : times(position, frame[stride]));
  }
  return sum;
}

Expr affine_part(const Frame& frame, const BoundStep& bound, const Point& point) {
  const Expr sum = add_projection(frame, frame[bound.offset], bound.kept, point.kept);
  return add_projection(frame, sum, bound.reduced, point.reduced);
}

int run_alignment(const Frame& frame, DType type, int width) {
  return std::min(frame.instance().access_bytes, width * itemsize(type));
}

Exprs guarded_load(const Frame& frame, Expr pointer, DType element, int width, Expr condition) {
  // Small elements leave the condition as whole words. Unpacking them within it would wait for the
  // load, and keep the next from being issued.
  const int bytes = width * itemsize(element);
  const int alignment = run_alignment(frame, element, width);
  const bool as_words = itemsize(element) < 4 && element != bool_ && alignment >= 4;
  const ir::Type type = as_words ? ir::Type(uint32, bytes / 4) : ir::Type(element, width);
  const auto load = [&] { return Exprs{lang::load(type, pointer, alignment)}; };
  const Exprs loaded =
      condition.exists() ? if_value(condition, load, {lang::from_bits(type, 0)}) : load();
  const Expr run = bitcast(ir::Type(element, width), loaded.front());
  Exprs elements;
  for (int lane = 0; lane < width; ++lane) elements.push_back(extract(run, lane));
  return elements;
}

}  // namespace

PointEvaluator::PointEvaluator(const Frame& frame, const Stage& steps,
                               const std::vector<BoundStep>& bound, const Point& point, int width,
                               std::vector<const PointEvaluator*> outers)
    : frame_(frame),
      steps_(steps),
      bound_(bound),
      outers_(std::move(outers)),
      elements_(width, point),
      values_(steps.size()) {
  const bool along_reduced = frame.instance().arrangement.inner_is_reduced();
  for (int element = 1; element < width; ++element) {
    Place& place = along_reduced ? elements_[element].reduced : elements_[element].kept;
    place = place.shifted(element);
  }
}

void PointEvaluator::supply(int step, const Exprs& elements) {
  for (const Expr element : elements) values_[step].push_back({element});
}

void PointEvaluator::supply_tuples(int step, std::vector<Exprs> elements) {
  values_[step] = std::move(elements);
}

Exprs PointEvaluator::operands(int at, int element) const {
  Exprs values;
  for (const Ref operand : steps_[at].operands) values.push_back(value(operand, element));
  return values;
}

void PointEvaluator::run(int at) {
  if (has(at)) return;
  const Step& step = steps_[at];
  const int width = static_cast<int>(elements_.size());
  if (bound_[at].is_run && width > 1) {
    step.kind == Kind::Load ? supply(at, load(at, 0, width)) : store(at, 0, width);
    return;
  }
  for (int element = 0; element < (bound_[at].varies ? width : 1); ++element) {
    values_[at].push_back(compute(at, element));
  }
}

void PointEvaluator::prefetch(int at) const { prefetch_step(frame_, at, elements_.front()); }

Expr PointEvaluator::value(Ref ref, int element) const {
  const PointEvaluator* holder = this;
  for (const PointEvaluator* outer : outers_) {
    if (!holder->has(ref.step)) holder = outer;
  }
  const std::vector<Exprs>& elements = holder->values_[ref.step];
  return elements[elements.size() == 1 ? 0 : element][ref.result];
}

Expr PointEvaluator::form(int at, int element) const {
  Expr sum = affine_part(frame_, bound_[at], elements_[element]);
  const std::vector<Form::Term>& terms = steps_[at].form.terms;
  for (std::size_t t = 0; t < terms.size(); ++t) {
    sum = plus(sum, times(value({terms[t].step}, element), frame_[bound_[at].factors[t]]));
  }
  return sum;
}

Expr PointEvaluator::guard(int at, int element) const {
  return steps_[at].guard < 0 ? Expr() : value({steps_[at].guard}, element);
}

Expr PointEvaluator::pointer(int at, int element) const {
  return advance(frame_.parameter(bound_[at].parameter), form(at, element), steps_[at].type);
}

Exprs PointEvaluator::load(int at, int element, int width) const {
  return guarded_load(frame_, pointer(at, element), steps_[at].type, width,
                      both(elements_[element].valid, guard(at, element)));
}

void PointEvaluator::store(int at, int first, int width) const {
  const Step& step = steps_[at];
  Exprs run;
  for (int lane = 0; lane < width; ++lane) run.push_back(value(step.operands[0], first + lane));
  if (step.packed() > 1) run = operands(at, first);
  const Expr valid = elements_[first].valid;
  const bool streaming = bound_[at].streaming && !valid.exists();
  when(valid, [&] {
    lang::store(pointer(at, first), pack(run), run_alignment(frame_, step.type, width),
                streaming ? ir::Streaming : 0);
  });
}

Exprs PointEvaluator::call(int at, int element) const {
  const Step& step = steps_[at];
  const Exprs arguments = operands(at, element);
  const auto expand = [&] { return lang::call(step.function->code, arguments); };
  if (!step.function->needs_guard) return expand();
  const Expr condition = both(elements_[element].valid, guard(at, element));
  if (!condition.exists()) return expand();
  Exprs zeros;
  for (const ir::Type type : step.function->code.results) zeros.push_back(lang::from_bits(type, 0));
  return if_value(condition, expand, zeros);
}

Expr PointEvaluator::digit(int at, int element) const {
  const BoundStep& bound = bound_[at];
  const Expr quotient = frame_.divide(form(at, element), bound.divisor).quotient;
  return bound.extent.value.is(0) ? quotient : frame_.divide(quotient, bound.extent).remainder;
}

Expr PointEvaluator::coordinate(int at, int element) const {
  const Expr given = value(steps_[at].operands[0], element);
  const DType index_type = frame_.instance().index_type();
  const DType common = itemsize(given.dtype()) == 8 ? int64 : index_type;
  const Expr extent = cast(common, frame_[bound_[at].extent.value]);
  Expr position = cast(common, given);
  if (given.type().is_signed()) position = select(position < 0, position + extent, position);
  return select(within(position, extent), cast(index_type, position), -1);
}

Exprs PointEvaluator::bin(int at, int element) const {
  const Expr given = value(steps_[at].operands[0], element);
  const DType index_type = frame_.instance().index_type();
  const DType common = itemsize(given.dtype()) == 8 ? int64 : index_type;
  const Expr key = cast(common, given);
  const Number& extent = bound_[at].extent.value;
  const Expr exists =
      extent.is(0) ? lang::constant(bool_, 1) : within(key, cast(common, frame_[extent]));
  // This may wrap for a key that is dropped.
  return {form(at, element) + cast(index_type, key) * frame_[bound_[at].divisor.value],
          both(elements_[element].valid, exists)};
}

/// A binary search. Where a guard fails the bounds load as 0, so it touches no memory.
Expr PointEvaluator::find(int at, int element) const {
  const Step& step = steps_[at];
  const auto operand = [&](int k) {
    return cast(frame_.instance().index_type(), value(step.operands[k], element));
  };
  const bool is_exact = step.kind == Kind::Find;
  const Expr wanted = operand(0);
  const Expr keys = pointer(at, element);
  const lang::Var low(operand(1));
  const lang::Var high(operand(2));
  const lang::Var found(frame_.index(-1));
  lang::while_([&] { return low.get() < high.get(); },
               [&] {
                 const Expr middle = plus(low.get(), high.get()) >> 1;
                 const Expr key =
                     cast(wanted.type(), lang::load(step.type, advance(keys, middle, step.type)));
                 found.set(select(is_exact ? key == wanted : key <= wanted, middle, found.get()));
                 low.set(select(key <= wanted, plus(middle, 1), low.get()));
                 high.set(select(is_exact ? key >= wanted : key > wanted, middle, high.get()));
               });
  return found.get();
}

Exprs PointEvaluator::compute(int at, int element) const {
  const Step& step = steps_[at];
  switch (step.kind) {
    case Kind::Scalar: return {frame_.parameter(bound_[at].parameter)};
    case Kind::Index: return {cast(step.type, form(at, element))};
    case Kind::Digit: return {digit(at, element)};
    case Kind::Within:
      return {both(guard(at, element), within(form(at, element), frame_[bound_[at].extent.value]))};
    case Kind::Coordinate: return {coordinate(at, element)};
    case Kind::Position:
      return {cast(frame_.instance().index_type(), value(step.operands[0], element))};
    case Kind::Find:
    case Kind::Bracket: return {find(at, element)};
    case Kind::Load: return load(at, element, 1);
    case Kind::Store: store(at, element, 1); return {};
    case Kind::Call: return call(at, element);
    case Kind::Select:
      return {select(guard(at, element), value(step.operands[0], element),
                     value(step.operands[1], element))};
    case Kind::Bin: return bin(at, element);
    case Kind::Total:
    case Kind::Split:
    case Kind::Fold:
    case Kind::Scan:
    case Kind::Accumulate: break;
  }
  bug("a step that spans positions was left to the evaluator of one");
}

void prefetch_step(const Frame& frame, int step, const Point& point) {
  const BoundStep& bound = frame.instance().main[step];
  if (bound.lead.is(0)) return;
  const DType type = frame.instance().kernel.main[step].type;
  const Expr ahead = advance(frame.parameter(bound.parameter), frame[bound.lead], type);
  lang::prefetch(advance(ahead, affine_part(frame, bound, point), type));
}

Exprs load_run(const Frame& frame, int step, const Point& point, int width) {
  const BoundStep& bound = frame.instance().main[step];
  const DType type = frame.instance().kernel.main[step].type;
  const Expr pointer =
      advance(frame.parameter(bound.parameter), affine_part(frame, bound, point), type);
  return guarded_load(frame, pointer, type, width, point.valid);
}

}  // namespace lanefuse::templates
