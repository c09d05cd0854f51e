#include "fusion/row_lowerer.hpp"

#include <algorithm>
#include <utility>

#include "runtime/context.hpp"

namespace lanefuse::fusion {

using namespace graph;
using Kind = Step::Kind;

namespace {

/// The most copies that several thin axes may come to.
constexpr std::int64_t max_copies = 4 * max_thin_extent;

std::vector<Ref> results_of(Ref step, std::size_t count) {
  std::vector<Ref> results(count, step);
  for (int result = 0; result < std::ssize(results); ++result) results[result].result = result;
  return results;
}

bool is_constant(const Form& form) {
  return form.terms.empty() && std::ranges::count(form.strides, 0) == std::ssize(form.strides);
}

/// Of (a, b) for the first term of a sum of products, and of (sum, a, b) for the others.
ScalarFunctionRef product_term(DType type, std::size_t operands) {
  return builtin_function("product_term", std::vector(operands, type),
                          [](std::span<const lang::Expr> x) {
                            return lang::Exprs{x.size() == 2 ? x[0] * x[1] : fma(x[1], x[2], x[0])};
                          });
}

}  // namespace

RowLowerer::RowLowerer(const Topology& graph, Locate locate, templates::FusedKernel& kernel,
                       std::int64_t widest, int max_steps, const Cuts* cuts)
    : NodeLowerer(graph, locate, kernel.main, kernel.dimensions),
      kernel_(kernel),
      widest_(widest),
      max_steps_(max_steps),
      cuts_(cuts) {}

std::int64_t RowLowerer::max_for_one_item() const {
  const backend::Traits& traits = node(0).context.traits();
  // A sweep would leave half of a core's lanes idle, and they can sort out short rows in registers.
  return traits.simd_cores ? std::max(4, traits.subgroup_size / 2) : 4;
}

/// A short row is still swept if nothing is longer, unless there are many and an item can take
/// each.
bool RowLowerer::is_wide(std::int64_t extent) const {
  const bool many = kernel_.dimensions.front().extent >= templates::min_rows_to_specialise;
  return extent > max_thin_extent || (extent == widest_ && (extent > max_for_one_item() || !many));
}

/// One is left for an axis that cannot be unrolled.
bool RowLowerer::can_spare_dimension(std::int64_t extent) const {
  const std::span sweeps = std::span(kernel_.dimensions).subspan(1);
  return std::ranges::count(sweeps, extent, &templates::Dimension::extent) > 0 ||
         std::ranges::count(sweeps, 1, &templates::Dimension::extent) > 1;
}

int RowLowerer::dimension_of(std::int64_t extent) {
  for (int d = 1; d < kernel_.rank(); ++d) {
    std::int64_t& own = kernel_.dimensions[d].extent;
    if (own == 1) own = extent;
    if (own == extent) return d;
  }
  throw NotByRows{fmt::format("the rows would have more than {} widths", kernel_.rank() - 1)};
}

const std::vector<int>& RowLowerer::sweeps() {
  while (sweeps_.size() < kernel_.main.size()) {
    sweeps_.push_back(templates::sweep_of(kernel_.main[sweeps_.size()], sweeps_));
  }
  return sweeps_;
}

int RowLowerer::sweep_of(const Form& form) { return templates::sweep_of(form, sweeps()); }

RowLowerer::Cover RowLowerer::cover(const Shape& shape, AxisSet axes, bool may_sweep) {
  Cover cover;
  std::int64_t count = 1;
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    if (!axes[axis] || shape[axis] == 1) continue;
    cover.thin.push_back(axis);
    count *= shape[axis];
  }
  if (cover.thin.empty()) return cover;
  const auto longest =
      std::ranges::max_element(cover.thin, {}, [&](int axis) { return shape[axis]; });
  const std::int64_t extent = shape[*longest];
  const bool can_unroll = extent <= max_thin_extent && count <= max_copies;
  if (can_unroll && !(may_sweep && is_wide(extent))) return cover;
  if (!may_sweep) throw NotByRows{"each element of a row would need a long reduction of its own"};
  if (count / extent <= max_thin_extent) {
    cover.swept = {*longest};
    cover.thin.erase(longest);
    count = extent;
  } else {
    std::swap(cover.swept, cover.thin);
  }
  cover.dimension = dimension_of(count);
  return cover;
}

void RowLowerer::for_each_segment(const Shape& shape, AxisSet axes, bool may_sweep,
                                  FunctionRef<void(const Cover&)> visit) {
  std::vector<int> covered;
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    if (axes[axis] && shape[axis] != 1) covered.push_back(axis);
  }
  if (!may_sweep || cuts_ == nullptr || covered.size() != 1 ||
      !cuts_->contains(shape[covered[0]])) {
    visit(cover(shape, axes, may_sweep));
    return;
  }
  std::int64_t begin = 0;
  for (const std::int64_t end : cuts_->at(shape[covered[0]])) {
    const std::int64_t extent = end - begin;
    Cover part{.segment = {{covered[0], std::exchange(begin, end), extent}}};
    const bool sweeps =
        extent > max_thin_extent || (extent > max_for_one_item() && can_spare_dimension(extent));
    (sweeps ? part.swept : part.thin) = covered;
    part.dimension = sweeps ? dimension_of(extent) : 0;
    visit(part);
  }
}

void RowLowerer::spread(Site& site, const Shape& shape, const std::vector<int>& axes,
                        int dimension) {
  if (axes.empty()) return;
  Form flat = builder_.constant(0);
  flat.strides[dimension] = 1;
  std::vector<std::int64_t> extents(axes.size());
  std::ranges::transform(axes, extents.begin(), [&](int axis) { return shape[axis]; });
  const std::vector<Form> coordinates = builder_.unravel(std::move(flat), extents);
  for (std::size_t k = 0; k < axes.size(); ++k) site.coordinates[axes[k]] = coordinates[k];
}

void RowLowerer::for_each_copy(Shape shape, const Cover& cover, Site site,
                               FunctionRef<void(const Site&)> visit) {
  if (cover.segment) shape[cover.segment->axis] = cover.segment->extent;
  spread(site, shape, cover.swept, cover.dimension);
  std::int64_t copies = 1;
  for (const int axis : cover.thin) copies *= shape[axis];
  for (std::int64_t copy = 0; copy < copies; ++copy) {
    std::int64_t weight = copies;
    for (const int axis : cover.thin) {
      weight /= shape[axis];
      site.coordinates[axis] = builder_.constant(copy / weight % shape[axis]);
    }
    Site placed = site;
    if (cover.segment) placed.coordinates[cover.segment->axis].offset += cover.segment->begin;
    visit(intern(std::move(placed)));
    if (std::ssize(kernel_.main) > max_steps_)
      throw NotByRows{"the kernel would be too large", true};
  }
}

Step RowLowerer::terms(Kind kind, int number, const Site& site) {
  const Node& reduce = node(number);
  Step step{.kind = kind,
            .type = reduce.types.front(),
            .reducer = reduce.as<Reduce>()->reducer,
            .origin = number};
  const int first = graph_[number].inputs.front();
  const Map* map = node(first).is_evaluated() || is_stored(first) ? nullptr : node(first).as<Map>();
  step.contracts = reduce.context.traits().has_fma && map != nullptr && map->may_contract &&
                   is_floating(step.type) && step.reducer->native == ir::Combine::Add &&
                   node(first).inputs().front().dtype() == step.type;
  const int source = step.contracts ? first : number;
  for (int input = 0; input < std::ssize(graph_[source].inputs); ++input) {
    step.operands.push_back(input_at(source, input, site));
  }
  return step;
}

std::vector<Ref> RowLowerer::join(const ScalarFunctionRef& function, std::vector<Ref> earlier,
                                  const std::vector<Ref>& later) {
  earlier.insert(earlier.end(), later.begin(), later.end());
  const Ref call = builder_.add({.kind = Kind::Call, .operands = earlier, .function = function});
  return results_of(call, function->code.results.size());
}

std::vector<Ref> RowLowerer::total(int number, Site site, AxisSet axes) {
  const Shape& shape = node(number).inputs().front().shape();
  const ReducerRef& reducer = node(number).as<Reduce>()->reducer;
  const bool is_free =
      std::ranges::none_of(site.coordinates, [&](const Form& form) { return sweep_of(form) != 0; });
  // By dimension. Segments of one width are added element by element, and cross the team once.
  std::map<int, std::vector<Ref>> sums;
  std::vector<Ref>& sum = sums[0];
  const auto fold = [&](Step step, int dimension) {
    step.dimension = dimension;
    const std::vector<Ref> part = results_of(builder_.add(std::move(step)), reducer->types.size());
    sum = sum.empty() ? part : join(reducer->combine, sum, part);
  };
  for_each_segment(shape, axes, is_free, [&](const Cover& parts) {
    if (parts.dimension != 0 && !reducer->commutative)
      throw NotByRows{"its operator must see the elements in order"};
    for_each_copy(shape, parts, site, [&](const Site& copy) {
      Step step = terms(Kind::Fold, number, copy);
      if (parts.dimension != 0 && !(parts.segment && reducer->is_order_free())) {
        fold(std::move(step), parts.dimension);
        return;
      }
      const std::vector<Ref> operands(step.operands.begin(), step.operands.end());
      std::vector<Ref>& own = sums[parts.dimension];
      if (step.contracts) {
        own = join(product_term(step.type, own.size() + 2), own, operands);
      } else {
        own = own.empty() ? operands : join(reducer->append, own, operands);
      }
    });
  });
  for (const auto& [dimension, own] : sums) {
    if (dimension == 0) continue;
    fold({.kind = Kind::Fold,
          .type = reducer->types.front(),
          .operands = own,
          .reducer = reducer,
          .origin = number},
         dimension);
  }
  return sum;
}

Ref RowLowerer::combined(int number, int result, const Site& site) {
  if (!is_own(number)) throw NotByRows{"it needs a reduction that another kernel does"};
  return results_at(number, site)[result];
}

/// A guard for the axes whose coordinates are the same all along the row, or for the others.
int RowLowerer::guard_for(const Site& site, const Shape& shape, int outer, bool swept) {
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    const Form& form = site.coordinates[axis];
    if ((sweep_of(form) != 0) != swept) continue;
    // The bounds of a term were only known to hold under the guard that is being replaced.
    outer =
        form.terms.empty()
            ? builder_.within(outer, form, shape[axis])
            : builder_
                  .add({.kind = Kind::Within, .form = form, .guard = outer, .extent = shape[axis]})
                  .step;
  }
  return outer;
}

const std::vector<Ref>& RowLowerer::results_at(int number, Site site) {
  const Shape& shape = node(number).shape;
  // A part of a concatenation has a guard that varies along the row. It is enough that it exists.
  if (site.guard >= 0 && sweeps()[site.guard] != 0) {
    site.guard = guard_for(site, shape, guard_for(site, shape, -1, false), true);
  }
  std::pair key(number, std::move(site));
  if (const auto found = results_.find(key); found != results_.end()) return found->second;
  std::vector<Ref> results =
      node(number).is<Scan>() ? scan(number, key.second) : reduce(number, key.second);
  return results_.emplace(std::move(key), std::move(results)).first->second;
}

std::vector<Ref> RowLowerer::choose_among_copies(int number, const Site& site, int axis) {
  std::vector<Ref> chosen;
  for (std::int64_t position = 0; position < node(number).shape[axis]; ++position) {
    Site copy = site;
    copy.coordinates[axis] = builder_.constant(position);
    Form distance = site.coordinates[axis];
    distance.offset -= position;
    std::vector<Ref> results = results_at(number, std::move(copy));
    const int is_wanted = builder_.add({.kind = Kind::Within, .form = distance, .extent = 1}).step;
    for (std::size_t part = 0; part < chosen.size(); ++part) {
      results[part] = select(is_wanted, results[part], chosen[part]);
    }
    chosen = std::move(results);
  }
  return chosen;
}

std::vector<Ref> RowLowerer::reduce(int number, const Site& site) {
  const Node& current = node(number);
  const Shape& shape = current.inputs().front().shape();
  const AxisSet axes = current.as<Reduce>()->axes;
  if (element_count(shape) / element_count(current.shape) > max_thin_extent) {
    for (int axis = 0; axis < rank_of(current.shape); ++axis) {
      const bool is_thin = current.shape[axis] <= max_thin_extent;
      if (is_thin && sweep_of(site.coordinates[axis]) != 0)
        return choose_among_copies(number, site, axis);
    }
  }
  Site inner{.guard = site.guard};
  auto kept = site.coordinates.begin();
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    inner.coordinates.push_back(axes[axis] ? builder_.constant(0) : *kept++);
  }
  return total(number, std::move(inner), axes);
}

std::vector<Ref> RowLowerer::scan(int number, const Site& site) {
  const Node& current = node(number);
  const auto& [axis, reducer] = *current.as<Scan>();
  const Form& position = site.coordinates[axis];
  const std::int64_t extent = current.shape[axis];
  const auto own_elements = [&] {
    std::vector<Ref> elements(current.types.size());
    for (int k = 0; k < std::ssize(elements); ++k) elements[k] = input_at(number, k, intern(site));
    return elements;
  };
  if (is_constant(position) && position.offset < max_thin_extent) {
    if (position.offset <= 0) return own_elements();
    Site before = site;
    --before.coordinates[axis].offset;
    const std::vector<Ref> earlier = results_at(number, std::move(before));
    return join(reducer->append, earlier, own_elements());
  }
  const int dimension = sweep_of(position);
  Form whole_sweep = builder_.constant(0);
  whole_sweep.strides[dimension] = 1;
  const auto swept = std::ranges::count_if(site.coordinates,
                                           [&](const Form& form) { return sweep_of(form) != 0; });
  if (dimension != 0 && swept == 1 && position == whole_sweep) {
    const Ref step = builder_.add({.kind = Kind::Scan,
                                   .type = current.types.front(),
                                   .operands = own_elements(),
                                   .reducer = reducer,
                                   .dimension = dimension,
                                   .origin = number});
    return results_of(step, current.types.size());
  }
  if (extent > max_thin_extent || is_constant(position))
    throw NotByRows{"it needs a running total out of step"};
  return choose_among_copies(number, site, axis);
}

}  // namespace lanefuse::fusion
