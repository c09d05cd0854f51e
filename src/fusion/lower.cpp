#include "fusion/lower.hpp"

namespace lanefuse::fusion {

using namespace graph;
using templates::FusedKernel;
using Kind = Step::Kind;

namespace {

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

class StageLowerer : NodeLowerer {
 public:
  StageLowerer(const Job& job, templates::Stage& steps, const FusedKernel& kernel,
               const std::vector<Factor>& factors, bool is_epilogue)
      : NodeLowerer(job.graph, job.locate, steps, kernel.dimensions), job_(job) {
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
    if (whole.is<Expand>()) {
      builder_.add(piece.input == 0 ? store_zero(whole, home) : store_entry(piece.node, home));
      return;
    }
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
  Step store_zero(const Node& matrix, const Residence& home) {
    const DType type = matrix.types.front();
    return store(home, type, own_site(matrix.shape),
                 builder_.add({.kind = Kind::Scalar, .type = type}));
  }

  Step store_entry(int matrix, const Residence& home) {
    const Site& entry = own_site(node(matrix).inputs().front().shape());
    const Site& place = site_of_entry(matrix, entry);
    return store(home, node(matrix).types.front(), place, input_at(matrix, 0, entry));
  }

  const Site& own_site(const Shape& shape) {
    Site site;
    auto position = positions_.begin();
    for (const std::int64_t extent : shape) {
      site.coordinates.push_back(extent == 1 ? builder_.constant(0) : *position++);
    }
    return intern(std::move(site));
  }

  [[nodiscard]] bool is_stored(int number) const override {
    const int group = job_.partition.group_of[number];
    return group >= 0 && group < job_.number;
  }

  Ref combined(int number, int result, const Site& /*site*/) override {
    int part = result;
    for (const int earlier : job_.group().reductions) {
      if (earlier == number) break;
      part += static_cast<int>(node(earlier).types.size());
    }
    return builder_.add({.kind = Kind::Total, .type = node(number).types[result], .source = part});
  }

  const Job& job_;
  /// Along each axis of the domain that this stage runs over.
  std::vector<Form> positions_;
};

/// The kernel of a group, but for its main stage and what that feeds the reductions.
FusedKernel lower_ending(const Job& job, const std::vector<Factor>& factors) {
  const Group& group = job.group();
  FusedKernel kernel;
  for (const Factor& factor : factors) {
    kernel.dimensions.push_back({factor.extent, group.reduced[factor.axis]});
  }
  std::vector<int> finals = group.epilogue_stores;
  for (const int number : group.reductions) {
    kernel.reductions.push_back({job.graph[number].node().as<Reduce>()->reducer});
    if (job.partition.stored[number]) finals.push_back(number);
  }
  if (!finals.empty()) StageLowerer(job, kernel.epilogue, kernel, factors, true).store_all(finals);
  return kernel;
}

FusedKernel lower_over(const Job& job, const std::vector<Factor>& factors) {
  const Group& group = job.group();
  FusedKernel kernel = lower_ending(job, factors);
  StageLowerer main(job, kernel.main, kernel, factors, false);
  for (std::size_t k = 0; k < group.reductions.size(); ++k) {
    const int number = group.reductions[k];
    for (int input = 0; input < std::ssize(job.graph[number].inputs); ++input) {
      kernel.reductions[k].inputs.push_back(main.input_at_own_position(number, input));
    }
  }
  main.store_all(group.stores);
  if (group.piece) main.store_piece(*group.piece);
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

FusedKernel lower_merge(const Topology& graph, const Partition& partition, int group,
                        Locate locate) {
  const Job job{graph, partition, group, locate};
  std::vector<Factor> factors;
  for (int axis = 0; axis < rank_of(job.group().domain); ++axis) {
    if (!job.group().reduced[axis]) factors.push_back({axis, job.group().domain[axis]});
  }
  FusedKernel merge = lower_ending(job, factors);
  merge.dimensions.push_back({.reduced = true});
  merge.for_each_form([](Form& form) { form.strides.push_back(0); });
  return merge;
}

}  // namespace lanefuse::fusion
