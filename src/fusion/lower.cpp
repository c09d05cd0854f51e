#include "fusion/lower.hpp"

#include <algorithm>
#include <numeric>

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
  /// For work that precedes the group's own, over another domain.
  const Group* prelude = nullptr;

  [[nodiscard]] const Group& group() const {
    return prelude != nullptr ? *prelude : partition.groups[number];
  }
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

  templates::Sorting store_keys(int number) {
    const Node& result = node(number);
    const Sort& how = *result.as<Sort>();
    const Site& site = own_site(result.shape);
    const Residence first = job_.locate(number, 0);
    builder_.add(store(first, result.inputs().front().dtype(), site, input_at(number, 0, site)));
    return {how, result.shape.back(), how.gives_keys ? first.slot : -1,
            how.order_type ? job_.locate(number, how.gives_keys ? 1 : 0).slot : -1};
  }

  void store_destination(int histogram, int part) {
    const Site& site = own_site(node(histogram).shape);
    builder_.add(store(job_.locate(histogram, part), node(histogram).types[part], site,
                       input_at(histogram, part, site)));
  }

  /// Gives how many inputs can reach one bin.
  std::int64_t add_to_bins(int histogram, int place_in_kernel) {
    const Node& result = node(histogram);
    const auto& [reducer, batch_rank, vector_rank, binning] = *result.as<Histogram>();
    const int parts = static_cast<int>(result.types.size());
    const Shape& shape = result.inputs()[parts].shape();
    const Strides own = row_major_strides(result.shape);
    Strides strides(shape.size());
    std::copy_n(own.begin(), batch_rank, strides.begin());
    std::copy_n(own.rbegin(), vector_rank, strides.rbegin());
    const auto product = [&](const Shape& extents) {
      return std::accumulate(extents.begin() + batch_rank, extents.end() - vector_rank,
                             std::int64_t{1}, std::multiplies());
    };
    const Site& site = own_site(shape);
    Step step{.kind = Kind::Bin,
              .type = result.inputs()[parts].dtype(),
              .form = builder_.dot(site.coordinates, strides),
              .source = place_in_kernel,
              .divisor = *(own.rbegin() + vector_rank),
              .extent = product(result.shape)};
    for (int input = parts; input < std::ssize(result.inputs()); ++input)
      step.operands.push_back(input_at(histogram, input, site));
    builder_.add(std::move(step));
    return product(shape);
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
  for (const int number : group.histograms) {
    const Node& node = job.graph[number].node();
    const Histogram& how = *node.as<Histogram>();
    const std::int64_t inputs =
        main.add_to_bins(number, static_cast<int>(kernel.histograms.size()));
    kernel.histograms.push_back({how.reducer, how.binning, element_count(node.shape), inputs});
  }
  main.store_all(group.stores);
  if (group.piece) main.store_piece(*group.piece);
  if (group.sort >= 0) kernel.sorting = main.store_keys(group.sort);
  remove_dead_steps(kernel);
  return kernel;
}

std::vector<Factor> factors_of(const Shape& domain) {
  std::vector<Factor> factors;
  for (const std::int64_t extent : domain)
    factors.push_back({static_cast<int>(factors.size()), extent});
  return factors;
}

void lower_starts(const Job& job, int number, templates::Histogram& histogram) {
  const Node& node = job.graph[number].node();
  // An evaluated constant has memory that the result could take over.
  const auto prefer_memory = [&](int source, int result) {
    Residence home = job.locate(source, result);
    if (job.graph[source].node().is_evaluated()) home.scalar_slot = -1;
    return home;
  };
  const Group group{.domain = squeezed(node.shape)};
  const Job start{job.graph, job.partition, job.number, prefer_memory, &group};
  const std::vector<Factor> factors = factors_of(group.domain);
  for (int part = 0; part < std::ssize(node.types); ++part) {
    FusedKernel& kernel = histogram.starts.emplace_back(lower_ending(start, factors));
    StageLowerer(start, kernel.main, kernel, factors, false).store_destination(number, part);
    remove_dead_steps(kernel);
    histogram.homes.push_back(job.locate(number, part).slot);
  }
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
  std::vector<Factor> factors = factors_of(job.group().domain);
  FusedKernel kernel = lower_over(job, factors);
  for (int splits = 0; splits < max_splits && split_for_digit(kernel, factors); ++splits)
    kernel = lower_over(job, factors);
  for (std::size_t k = 0; k < kernel.histograms.size(); ++k)
    lower_starts(job, job.group().histograms[k], kernel.histograms[k]);
  return kernel;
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
