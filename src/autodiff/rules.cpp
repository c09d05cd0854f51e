#include "autodiff/rules.hpp"

#include "fusion/executor.hpp"
#include "sparse/sample.hpp"

namespace lanefuse::autodiff {

using namespace graph;

namespace {

/// Has no fallback, so that a new primitive cannot be forgotten.
struct Rules {
  template <class Leaf>
    requires std::same_as<Leaf, Data> || std::same_as<Leaf, Placeholder> ||
             std::same_as<Leaf, Constant> || std::same_as<Leaf, Iota>
  void operator()(const Leaf& /*leaf*/) const {
    bug("a primitive without inputs has some on a tape");
  }
  void operator()(const Map& /*map*/) const { map_rule(backward, entry, cotangents); }
  void operator()(const View& /*view*/) const { view_rule(backward, entry, cotangent); }
  void operator()(const Reduce& /*reduce*/) const { reduce_rule(backward, entry, cotangents); }
  void operator()(const Scan& /*scan*/) const { scan_rule(backward, entry, cotangents); }
  void operator()(const Gather& /*gather*/) const { gather_rule(backward, entry, cotangent); }
  void operator()(const Histogram& /*how*/) const { histogram_rule(backward, entry, cotangents); }
  void operator()(const Sort& /*sort*/) const { sort_rule(backward, entry, cotangent); }
  void operator()(const Product& /*product*/) const { product_rule(backward, entry, cotangent); }

  void operator()(const Reshape& /*reshape*/) const {
    backward.add(first, reshape(cotangent, first.shape()));
  }

  void operator()(const Concat& concat) const {
    std::int64_t begin = 0;
    for (const Value& part : entry.inputs) {
      const std::int64_t extent = part.shape()[concat.axis];
      if (backward.wants(part)) backward.add(part, narrow(cotangent, concat.axis, begin, extent));
      begin += extent;
    }
  }

  void operator()(const Update& how) const {
    const Value& values = entry.inputs.back();
    backward.add(first, update(cotangent, how.region, or_zeros({}, values)));
    backward.add(values, view(cotangent, values.shape(), how.region));
  }

  void operator()(const Expand& expand) const {
    const auto lock = fusion::lock_graphs(cotangent.context());
    backward.add(first, sparse::sample(cotangent.node, expand.pattern)[cotangent.result]);
  }

  Backward& backward;
  const Entry& entry;
  const Values& cotangents;
  const Value& cotangent = cotangents.front();
  const Value& first = entry.inputs.front();
};

}  // namespace

void apply_rule(Backward& backward, const Entry& entry, const Values& cotangents) {
  if (!entry.pullback) return std::visit(Rules{backward, entry, cotangents}, entry.node->primitive);
  const Values given = entry.pullback(cotangents.front());
  for (std::size_t k = 0; k < given.size(); ++k) backward.add(entry.inputs[k], given[k]);
}

}  // namespace lanefuse::autodiff
