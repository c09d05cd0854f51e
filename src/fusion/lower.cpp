#include "fusion/lower.hpp"

#include <algorithm>
#include <unordered_map>

#include "fusion/stage_builder.hpp"

namespace lanefuse::fusion {

using namespace graph;
using templates::FusedKernel;
using Kind = Step::Kind;

namespace {

/// The position in a node that the kernel's position leads to, and the guard under which it counts.
struct Site {
  std::vector<Form> coordinates;
  int guard = -1;

  auto operator<=>(const Site&) const = default;
};

/// A dimension of the kernel: an axis of the group's domain, or a digit of one.
struct Factor {
  int axis = 0;
  std::int64_t extent = 1;
  std::int64_t weight = 1;
};

struct Job {
  const Topology& graph;
  const Partition& partition;
  int number;
  Locate locate;

  [[nodiscard]] const Group& group() const { return partition.groups[number]; }
};

/// Recursion goes no deeper than the search's limit on the size of a kernel.
class StageLowerer {
 public:
  StageLowerer(const Job& job, templates::Stage& steps, const FusedKernel& kernel,
               const std::vector<Factor>& factors, bool is_epilogue)
      : job_(job), builder_(steps, kernel.dimensions) {
    const Group& group = job.group();
    for (int axis = 0; axis < rank_of(group.domain); ++axis) {
      if (is_epilogue && group.reduced[axis]) continue;
      Form& position = positions_.emplace_back(builder_.constant(0));
      for (std::size_t d = 0; d < factors.size(); ++d) {
        if (factors[d].axis == axis) position.strides[d] = factors[d].weight;
      }
    }
  }

  Ref input_at_own_position(int number, int input) {
    return input_at(number, input, own_site(node(number).inputs()[input].shape()));
  }

  /// Stores come after every load, because an output may take over an input's memory.
  void store_all(const std::vector<int>& numbers) {
    std::vector<Step> stores;
    for (const int number : numbers) {
      const Site& site = own_site(node(number).shape);
      for (int result = 0; result < std::ssize(node(number).types); ++result) {
        const Residence home = job_.locate(number, result);
        stores.push_back(store(home, node(number).types[result], site, at(number, result, site)));
      }
    }
    for (Step& step : stores) builder_.add(std::move(step));
  }

  void store_piece(Group::Piece piece) {
    const Node& whole = node(piece.node);
    Residence home = job_.locate(piece.node, 0);
    if (const auto* concat = whole.as<Concat>()) {
      for (int earlier = 0; earlier < piece.input; ++earlier) {
        home.layout.offset +=
            whole.inputs()[earlier].shape()[concat->axis] * home.layout.strides[concat->axis];
      }
    } else if (piece.input == 1) {
      home.layout = viewed(home.layout, whole.as<Update>()->region);
    }
    const Site& site = own_site(whole.inputs()[piece.input].shape());
    builder_.add(store(home, whole.types.front(), site, input_at(piece.node, piece.input, site)));
  }

 private:
  [[nodiscard]] const Node& node(int number) const { return job_.graph[number].node(); }

  const Site& intern(Site site) { return sites_.try_emplace(std::move(site)).first->first; }

  const Site& own_site(const Shape& shape) {
    Site site;
    auto position = positions_.begin();
    for (const std::int64_t extent : shape) {
      site.coordinates.push_back(extent == 1 ? builder_.constant(0) : *position++);
    }
    return intern(std::move(site));
  }

  [[nodiscard]] Step access(Kind kind, const Residence& home, DType type, const Site& site) const {
    return {.kind = kind,
            .type = type,
            .form = builder_.dot(site.coordinates, home.layout.strides, home.layout.offset),
            .guard = site.guard,
            .source = home.slot,
            .alignment = home.alignment};
  }

  [[nodiscard]] Step store(const Residence& home, DType type, const Site& site, Ref value) const {
    Step step = access(Kind::Store, home, type, site);
    step.operands = {value};
    return step;
  }

  Ref input_at(int number, int input, const Site& site) {
    return at(job_.graph[number].inputs[input], node(number).inputs()[input].result, site);
  }

  Ref at(int number, int result, const Site& site) {
    const Node& current = node(number);
    const int group = job_.partition.group_of[number];
    const bool in_memory =
        current.is_evaluated() || current.is<Placeholder>() || (group >= 0 && group < job_.number);
    if (in_memory && !current.is<Constant>()) return read(number, result, site);
    if (current.is<Reduce>()) return total(number, result);

    auto& known = sites_.find(site)->second;
    auto found = known.find(number);
    if (found == known.end()) {
      const Ref ref = compute(number, site);
      found = known.emplace(number, ref).first;
    }
    return {found->second.step, found->second.result + result};
  }

  Ref read(int number, int result, const Site& site) {
    const Residence home = job_.locate(number, result);
    const DType type = node(number).types[result];
    if (!home.is_scalar) return builder_.add(access(Kind::Load, home, type, site));
    return scalar(number, {.kind = Kind::Scalar, .type = type, .source = home.slot});
  }

  Ref scalar(int number, Step step) {
    const auto [found, is_new] = scalars_.try_emplace(number);
    if (is_new) found->second = builder_.add(std::move(step));
    return found->second;
  }

  Ref total(int number, int result) {
    int part = result;
    for (const int earlier : job_.group().reductions) {
      if (earlier == number) break;
      part += static_cast<int>(node(earlier).types.size());
    }
    return builder_.add({.kind = Kind::Total, .type = node(number).types[result], .source = part});
  }

  Ref compute(int number, const Site& site) {
    const Node& current = node(number);
    const DType type = current.types.front();
    if (const auto* fill = current.as<Constant>()) {
      return scalar(number, {.kind = Kind::Scalar, .type = type, .bits = fill->bits});
    }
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

  Ref call(int number, const ScalarFunctionRef& function, const Site& site) {
    std::vector<Ref> operands(node(number).inputs().size());
    for (int input = 0; input < std::ssize(operands); ++input) {
      operands[input] = input_at(number, input, site);
    }
    return builder_.add({.kind = Kind::Call,
                         .operands = std::move(operands),
                         .guard = function->needs_guard ? site.guard : -1,
                         .function = function});
  }

  const Site& through(const IndexMap& map, const Site& site) {
    Site source{.guard = site.guard};
    for (const std::int64_t first : map.origin)
      source.coordinates.push_back(builder_.constant(first));
    for (std::size_t axis = 0; axis < map.axes.size(); ++axis) {
      const auto [from, step] = map.axes[axis];
      if (step != 0) add_scaled(source.coordinates[from], site.coordinates[axis], step);
    }
    return intern(std::move(source));
  }

  const Site& through_reshape(const Node& reshape, const Site& site) {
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

  Ref choose_part(int number, int axis, const Site& site) {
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

  Ref look_up(int number, Gather gather, const Site& site) {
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

  Ref stored_entry(int number, const Site& site) {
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
    const Residence keys = job_.locate(job_.graph[number].inputs[2], columns.result);
    const Form entry = builder_.find({.kind = Kind::Find,
                                      .type = columns.dtype(),
                                      .form = builder_.constant(keys.layout.offset),
                                      .operands = {column, begin, end},
                                      .source = keys.slot,
                                      .extent = entries});
    const int is_stored = builder_.within(site.guard, entry, entries);
    return select(is_stored, input_at(number, 0, intern({{entry}, is_stored})), zero);
  }

  Ref select(int guard, Ref if_true, Ref if_false) {
    return builder_.add({.kind = Kind::Select, .operands = {if_true, if_false}, .guard = guard});
  }

  const Job& job_;
  StageBuilder builder_;
  /// Along each axis of the domain that this stage runs over.
  std::vector<Form> positions_;
  /// What has been computed at each site, by node.
  std::map<Site, std::unordered_map<int, Ref>> sites_;
  std::unordered_map<int, Ref> scalars_;
};

FusedKernel lower_over(const Job& job, const std::vector<Factor>& factors) {
  const Group& group = job.group();
  FusedKernel kernel;
  for (const Factor& factor : factors) {
    kernel.dimensions.push_back({factor.extent, group.reduced[factor.axis]});
  }
  StageLowerer main(job, kernel.main, kernel, factors, false);
  std::vector<int> finals = group.epilogue_stores;
  for (const int number : group.reductions) {
    const Node& node = job.graph[number].node();
    templates::Reduction& reduction = kernel.reductions.emplace_back();
    reduction.reducer = node.as<Reduce>()->reducer;
    for (int input = 0; input < std::ssize(node.inputs()); ++input) {
      reduction.inputs.push_back(main.input_at_own_position(number, input));
    }
    if (job.partition.stored[number]) finals.push_back(number);
  }
  main.store_all(group.stores);
  if (group.piece) main.store_piece(*group.piece);
  if (!finals.empty()) StageLowerer(job, kernel.epilogue, kernel, factors, true).store_all(finals);
  remove_dead_steps(kernel);
  return kernel;
}

/// Where a reshape divides a position by a factor of its extent, splitting that dimension in two
/// makes the division vanish.
bool split_for_digit(const FusedKernel& kernel, std::vector<Factor>& factors) {
  for (const Step& step : kernel.main) {
    if (step.kind != Kind::Digit) continue;
    for (const std::int64_t boundary : {step.divisor, step.divisor * step.extent}) {
      for (int d = 0; d < kernel.rank(); ++d) {
        const std::int64_t stride = std::abs(step.form.strides[d]);
        if (stride == 0 || boundary <= stride || boundary % stride != 0) continue;
        const std::int64_t inner = boundary / stride;
        const Factor whole = factors[d];
        if (inner >= whole.extent || whole.extent % inner != 0) continue;
        factors[d].extent = inner;
        factors.insert(factors.begin() + d,
                       {whole.axis, whole.extent / inner, whole.weight * inner});
        return true;
      }
    }
  }
  return false;
}

}  // namespace

FusedKernel lower(const Topology& graph, const Partition& partition, int group, Locate locate) {
  constexpr int max_splits = 6;
  const Job job{graph, partition, group, locate};
  std::vector<Factor> factors;
  for (const std::int64_t extent : job.group().domain) {
    factors.push_back({static_cast<int>(factors.size()), extent});
  }
  for (int splits = 0;; ++splits) {
    FusedKernel kernel = lower_over(job, factors);
    if (splits == max_splits || !split_for_digit(kernel, factors)) return kernel;
  }
}

}  // namespace lanefuse::fusion
