#include "fusion/node_lowerer.hpp"

#include <algorithm>

namespace lanefuse::fusion {

using namespace graph;
using Kind = Step::Kind;

const Site& NodeLowerer::intern(Site site) { return *sites_.insert(std::move(site)).first; }

Step NodeLowerer::access(Kind kind, const Residence& home, DType type, const Site& site) const {
  return {.kind = kind,
          .type = type,
          .form = builder_.dot(site.coordinates, home.layout.strides, home.layout.offset),
          .guard = site.guard,
          .source = home.slot,
          .alignment = home.alignment};
}

Step NodeLowerer::store(const Residence& home, DType type, const Site& site, Ref value) const {
  Step step = access(Kind::Store, home, type, site);
  step.operands = {value};
  return step;
}

Ref NodeLowerer::input_at(int number, int input, const Site& site) {
  return at(graph_[number].inputs[input], node(number).inputs()[input].result, site);
}

Ref NodeLowerer::at(int number, int result, const Site& site) {
  const Node& current = node(number);
  const bool in_memory = current.is_evaluated() || current.is<Placeholder>() || is_stored(number);
  if (in_memory || current.is<Constant>()) return read(number, result, site);
  if (current.is<Reduce>() || current.is<Scan>()) return combined(number, result, site);

  auto& known = computed_[&site];
  auto found = known.find(number);
  if (found == known.end()) {
    const Ref ref = compute(number, site);
    found = known.emplace(number, ref).first;
  }
  return {found->second.step, found->second.result + result};
}

Ref NodeLowerer::read(int number, int result, const Site& site) {
  const Residence home = locate_(number, result);
  const DType type = node(number).types[result];
  if (home.scalar_slot < 0) return builder_.add(access(Kind::Load, home, type, site));
  const auto [found, is_new] = scalars_.try_emplace(number);
  if (is_new)
    found->second = builder_.add({.kind = Kind::Scalar, .type = type, .source = home.scalar_slot});
  return found->second;
}

Ref NodeLowerer::compute(int number, const Site& site) {
  const Node& current = node(number);
  const DType type = current.types.front();
  if (current.is<Iota>()) {
    return builder_.add({.kind = Kind::Index, .type = type, .form = site.coordinates.front()});
  }
  if (const auto* map = current.as<Map>()) return call(number, map->function, site);
  if (const auto* view = current.as<View>()) return input_at(number, 0, through(view->map, site));
  if (current.is<Reshape>()) return input_at(number, 0, through_reshape(current, site));
  if (const auto* concat = current.as<Concat>()) return choose_part(number, concat->axis, site);
  if (const auto* gather = current.as<Gather>()) return look_up(number, *gather, site);
  if (current.is<Expand>()) return stored_entry(number, site);
  bug(fmt::format("'{}' cannot be computed inside another kernel", current.name()));
}

Ref NodeLowerer::call(int number, const ScalarFunctionRef& function, const Site& site) {
  decltype(Step::operands) operands(node(number).inputs().size());
  for (int input = 0; input < std::ssize(operands); ++input) {
    operands[input] = input_at(number, input, site);
  }
  return builder_.add({.kind = Kind::Call,
                       .operands = std::move(operands),
                       .guard = function->needs_guard ? site.guard : -1,
                       .function = function,
                       .origin = number});
}

const Site& NodeLowerer::through(const IndexMap& map, const Site& site) {
  Site source{.guard = site.guard};
  for (const std::int64_t first : map.origin)
    source.coordinates.push_back(builder_.constant(first));
  for (std::size_t axis = 0; axis < map.axes.size(); ++axis) {
    const auto [from, step] = map.axes[axis];
    if (step != 0) add_scaled(source.coordinates[from], site.coordinates[axis], step);
  }
  return intern(std::move(source));
}

const Site& NodeLowerer::through_reshape(const Node& reshape, const Site& site) {
  const Shape& from = reshape.inputs().front().shape();
  Site source{std::vector(from.size(), builder_.constant(0)), site.guard};
  for (const AxisRun& run : reshape_runs(from, reshape.shape)) {
    Form flat = builder_.constant(0);
    std::int64_t stride = 1;
    for (int axis = run.to_end - 1; axis >= run.to_begin; --axis) {
      add_scaled(flat, site.coordinates[axis], stride);
      stride *= reshape.shape[axis];
    }
    const std::span extents(from.begin() + run.from_begin, from.begin() + run.from_end);
    std::ranges::move(builder_.unravel(std::move(flat), extents),
                      source.coordinates.begin() + run.from_begin);
  }
  return intern(std::move(source));
}

Ref NodeLowerer::choose_part(int number, int axis, const Site& site) {
  const Values& parts = node(number).inputs();
  Form position = site.coordinates[axis];
  Ref chosen;
  for (int part = 0; part < std::ssize(parts); ++part) {
    const std::int64_t extent = parts[part].shape()[axis];
    const auto [low, high] = builder_.bounds(position);
    const bool is_last_chance = chosen.step < 0 && part + 1 == std::ssize(parts);
    if ((high >= 0 && low < extent) || is_last_chance) {
      Site inner = site;
      inner.guard = builder_.within(site.guard, position, extent);
      inner.coordinates[axis] = extent == 1 ? builder_.constant(0) : position;
      const Ref value = input_at(number, part, intern(inner));
      chosen = chosen.step < 0 ? value : select(inner.guard, value, chosen);
    }
    position.offset -= extent;
  }
  return chosen;
}

Ref NodeLowerer::look_up(int number, Gather gather, const Site& site) {
  const int axis = gather.axis;
  const Value& source = node(number).inputs().front();
  const std::int64_t extent = source.shape()[axis];
  Site inner = site;
  if (gather.in_range) {
    inner.coordinates[axis] = builder_.position(input_at(number, 1, site), extent);
    return input_at(number, 0, intern(inner));
  }
  inner.coordinates[axis] = builder_.coordinate(input_at(number, 1, site), extent);
  inner.guard = builder_.within(site.guard, inner.coordinates[axis], extent);
  const Ref found = input_at(number, 0, intern(inner));
  return select(inner.guard, found, builder_.add({.kind = Kind::Scalar, .type = source.dtype()}));
}

Ref NodeLowerer::stored_entry(int number, const Site& site) {
  const Value& columns = node(number).inputs()[2];
  const std::int64_t entries = columns.shape().front();
  const Ref zero = builder_.add({.kind = Kind::Scalar, .type = node(number).types.front()});
  if (entries == 0) return zero;
  Site row{{site.coordinates[0]}, site.guard};
  const Ref begin = input_at(number, 1, intern(row));
  ++row.coordinates[0].offset;
  const Ref end = input_at(number, 1, intern(row));
  const Ref column =
      builder_.add({.kind = Kind::Index, .type = columns.dtype(), .form = site.coordinates[1]});
  const Residence keys = locate_(graph_[number].inputs[2], columns.result);
  const Form entry = builder_.find({.kind = Kind::Find,
                                    .type = columns.dtype(),
                                    .form = builder_.constant(keys.layout.offset),
                                    .operands = {column, begin, end},
                                    .source = keys.slot,
                                    .extent = entries});
  const int is_stored = builder_.within(site.guard, entry, entries);
  return select(is_stored, input_at(number, 0, intern({{entry}, is_stored})), zero);
}

const Site& NodeLowerer::site_of_entry(int number, const Site& entry) {
  const Shape& shape = node(number).shape;
  const Value& starts = node(number).inputs()[1];
  const auto index = [&](Form form) {
    return builder_.add({.kind = Kind::Index, .type = starts.dtype(), .form = std::move(form)});
  };
  const Residence keys = locate_(graph_[number].inputs[1], starts.result);
  Form row =
      builder_.find({.kind = Kind::Bracket,
                     .type = starts.dtype(),
                     .form = builder_.constant(keys.layout.offset),
                     .operands = {index(entry.coordinates.front()), index(builder_.constant(0)),
                                  index(builder_.constant(shape[0]))},
                     .source = keys.slot,
                     .extent = shape[0]});
  return intern({{std::move(row), builder_.position(input_at(number, 2, entry), shape[1])}});
}

Ref NodeLowerer::select(int guard, Ref if_true, Ref if_false) {
  return builder_.add({.kind = Kind::Select, .operands = {if_true, if_false}, .guard = guard});
}

}  // namespace lanefuse::fusion
