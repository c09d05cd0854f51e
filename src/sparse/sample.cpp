#include "sparse/sample.hpp"

#include <map>

#include "array/reducers.hpp"
#include "sparse/matrix.hpp"

namespace lanefuse::sparse {

using namespace graph;

namespace {

/// Shifted views can lead to one node in very many ways. Past this many sites the rest is looked up
/// as it is, which is as correct.
constexpr std::size_t max_sites = 1 << 14;

/// A node as the entries see it: a view with axes for the entry's row and column, and then one for
/// each axis of the reductions that enclose it.
struct Site {
  NodeRef node;
  IndexMap map;
  Shape inner;

  [[nodiscard]] bool varies_along(int axis) const { return map.axes[axis].step != 0; }

  [[nodiscard]] std::pair<const Node*, Indices> key() const {
    Indices numbers = map.origin;
    for (const auto [source, step] : map.axes) numbers.insert(numbers.end(), {source, step});
    numbers.insert(numbers.end(), inner.begin(), inner.end());
    return {node.get(), std::move(numbers)};
  }
};

/// The site of `input`, of which the node at `site` is the view `view`.
Site through(const Site& site, const IndexMap& view, const Value& input) {
  Site next{input.node, {.origin = view.origin}, site.inner};
  for (std::size_t axis = 0; axis < view.axes.size(); ++axis) {
    const auto [source, step] = view.axes[axis];
    if (step != 0) next.map.origin[source] += step * site.map.origin[axis];
  }
  for (const auto [source, step] : site.map.axes) {
    next.map.axes.push_back(
        step == 0 ? IndexMap::Axis{}
                  : IndexMap::Axis{view.axes[source].source, step * view.axes[source].step});
  }
  return next;
}

void add_inner_axis(Site& site, int axis) {
  site.map.axes.push_back({axis, 1});
  site.inner.push_back(site.node->shape[axis]);
}

/// Drops the axes along which nothing changes, as those of a broadcast that has been evaluated.
Site simplified(Site site) {
  for (std::size_t axis = 0; axis < site.map.axes.size(); ++axis) {
    IndexMap::Axis& own = site.map.axes[axis];
    const bool is_fixed = own.step == 0 || (site.node->is_evaluated() &&
                                            site.node->storage(0).layout.strides[own.source] == 0);
    if (is_fixed) own = {};
    if (is_fixed && axis >= 2) site.inner[axis - 2] = 1;
  }
  return site;
}

/// A reshape that only adds or drops axes of extent 1, as a view.
IndexMap unit_reshape(const Shape& from, const Shape& to) {
  IndexMap map{.origin = Indices(from.size())};
  int source = 0;
  for (const std::int64_t extent : to) {
    while (extent != 1 && from[source] == 1) ++source;
    map.axes.push_back(extent == 1 ? IndexMap::Axis{} : IndexMap::Axis{source++, 1});
  }
  return map;
}

Site inside_reduction(const Site& site, const Value& input, AxisSet reduced) {
  IndexMap kept{.origin = Indices(input.rank())};
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (!reduced[axis]) kept.axes.push_back({axis, 1});
  }
  Site next = through(site, kept, input);
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (reduced[axis]) add_inner_axis(next, axis);
  }
  return next;
}

Site inside_product(const Site& site, const Value& factor, int contracted) {
  IndexMap kept = IndexMap::identity(factor.rank());
  kept.axes[contracted] = {};
  Site next = through(site, kept, factor);
  add_inner_axis(next, contracted);
  return next;
}

/// The sites of a node's inputs; none if it is to be looked up as it is. That suits whatever
/// depends on the row alone or the column alone, since entries share it.
std::vector<Site> sites_of_inputs(const Site& site) {
  const Node& node = *site.node;
  const Values& inputs = node.inputs();
  if (inputs.empty() || !site.varies_along(0) || !site.varies_along(1)) return {};
  const Value& first = inputs.front();
  if (std::ssize(site.map.axes) + first.rank() > max_rank) return {};
  std::vector<Site> sites;
  if (node.is<Map>()) {
    for (const Value& input : inputs) sites.push_back({input.node, site.map, site.inner});
  } else if (const auto* view = node.as<View>()) {
    sites = {through(site, view->map, first)};
  } else if (const auto* reshape = node.as<Reshape>();
             reshape != nullptr && !reshape->is_alias &&
             squeezed(node.shape) == squeezed(first.shape())) {
    sites = {through(site, unit_reshape(first.shape(), node.shape), first)};
  } else if (const auto* reduce = node.as<Reduce>()) {
    for (const Value& input : inputs) sites.push_back(inside_reduction(site, input, reduce->axes));
  } else if (node.is<Product>() && first.shape().back() > 0) {
    sites = {inside_product(site, first, first.rank() - 1),
             inside_product(site, inputs.back(), first.rank() - 2)};
  }
  for (Site& input : sites) input = simplified(std::move(input));
  return sites;
}

class Sampler {
 public:
  explicit Sampler(const PatternRef& pattern) : pattern_(*pattern) {}

  Values run(const Site& root) {
    struct Visit {
      Site site;
      std::vector<Site> inputs;
      std::size_t next = 0;
    };
    std::vector<Visit> path = {{root, sites_of_inputs(root)}};
    while (!path.empty()) {
      Visit& visit = path.back();
      if (visit.next == visit.inputs.size()) {
        sampled_[visit.site.key()] =
            visit.inputs.empty() ? look_up(visit.site) : rebuild(visit.site, visit.inputs);
        path.pop_back();
      } else if (Site input = visit.inputs[visit.next++]; !sampled_.contains(input.key())) {
        auto inputs = sampled_.size() < max_sites ? sites_of_inputs(input) : std::vector<Site>();
        path.push_back({std::move(input), std::move(inputs)});
      }
    }
    return sampled_.at(root.key());
  }

 private:
  static Shape with_first(std::int64_t extent, Shape shape) {
    shape.insert(shape.begin(), extent);
    return shape;
  }

  [[nodiscard]] Values rebuild(const Site& site, const std::vector<Site>& sites) const {
    const Node& node = *site.node;
    const auto* reduction = node.as<Reduce>();
    Shape shape = with_first(pattern_.entries(), site.inner);
    AxisSet reduced;
    const Shape& domain = node.inputs().front().shape();
    for (int axis = 0; axis < rank_of(domain); ++axis) {
      const bool is_contracted = node.is<Product>() && axis + 1 == rank_of(domain);
      if (!is_contracted && (reduction == nullptr || !reduction->axes[axis])) continue;
      reduced.set(shape.size());
      shape.push_back(domain[axis]);
    }
    Values inputs;
    for (std::size_t k = 0; k < sites.size(); ++k) {
      inputs.push_back(
          graph::broadcast(sampled_.at(sites[k].key())[node.inputs()[k].result], shape));
    }
    if (const auto* function = node.as<Map>()) return map(*function, std::move(inputs));
    if (reduction != nullptr) return reduce(reduction->reducer, std::move(inputs), reduced);
    if (!node.is<Product>()) return inputs;
    const Value products = terms(inputs[0], inputs[1]);
    const ReducerRef add = simple_reducer(ir::Combine::Add, products.dtype());
    return {cast(reduce(add, {products}, reduced).front(), node.types.front())};
  }

  [[nodiscard]] Values look_up(const Site& site) const {
    const Node& node = *site.node;
    const Shape shape = with_first(pattern_.entries(), site.inner);
    if (const auto* fill = node.as<Constant>()) {
      return {constant(fill->bits, shape, node.types.front(), node.context)};
    }
    const Site aligned{site.node, IndexMap::identity(2), {}};
    if (node.is<Expand>() && !node.is_evaluated() && node.shape == pattern_.shape() &&
        site.key() == aligned.key()) {
      const Value& values = node.inputs().front();
      const std::optional<Value> numbers = pattern_.numbers_in(node.as<Expand>()->pattern);
      return {numbers ? gather(values, *numbers, 0) : values};
    }
    Values results;
    for (int result = 0; result < std::ssize(node.types); ++result) {
      results.push_back(graph::broadcast(gather_entries({site.node, result}, site), shape));
    }
    return results;
  }

  [[nodiscard]] Value gather_entries(const Value& value, const Site& site) const {
    const bool by_row = site.varies_along(0);
    const bool by_column = site.varies_along(1);
    const Shape extents{by_row ? pattern_.shape()[0] : 1, by_column ? pattern_.shape()[1] : 1};
    const Value table =
        reshape(view(value, with_first(extents[0], with_first(extents[1], site.inner)), site.map),
                with_first(element_count(extents), site.inner));
    if (by_row && by_column) {
      return take_rows(table, flat_positions(pattern_.rows(), pattern_.columns(), extents));
    }
    if (by_row) return at_rows(pattern_.shared_from_this(), table);
    return by_column ? at_columns(pattern_.shared_from_this(), table) : table;
  }

  const Pattern& pattern_;
  std::map<std::pair<const Node*, Indices>, Values> sampled_;
};

}  // namespace

Values sample(const NodeRef& matrix, const PatternRef& pattern) {
  if (pattern->entries() > 0) {
    return Sampler(pattern).run(simplified({matrix, IndexMap::identity(2), {}}));
  }
  Values nothing;
  for (const DType type : matrix->types) nothing.push_back(constant(0, {0}, type, matrix->context));
  return nothing;
}

}  // namespace lanefuse::sparse
