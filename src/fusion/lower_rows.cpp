#include "fusion/lower_rows.hpp"

#include <algorithm>
#include <utility>

#include "fusion/row_lowerer.hpp"
#include "support/integers.hpp"

namespace lanefuse::fusion {

using namespace graph;
using templates::FusedKernel;
using Kind = Step::Kind;

namespace {

/// From axes of a shape without its extents of 1, to axes of the shape itself.
AxisSet unsqueezed(const Shape& shape, AxisSet axes) {
  AxisSet result;
  int position = 0;
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    if (shape[axis] != 1) result[axis] = axes[position++];
  }
  return result;
}

std::vector<int> listed(AxisSet axes) {
  std::vector<int> list;
  for (int axis = 0; axis < max_rank; ++axis) {
    if (axes[axis]) list.push_back(axis);
  }
  return list;
}

/// Lowers the outputs of each member.
class OutputLowerer : RowLowerer {
 public:
  OutputLowerer(const Topology& graph, const Partition& partition, const RowRequest& request,
                Locate locate, FusedKernel& kernel, std::int64_t widest)
      : RowLowerer(graph, locate, kernel, widest, request.max_steps, request.cuts),
        partition_(partition),
        request_(request) {
    const auto note_read = [&](int number, int result) {
      read_by_merges_.push_back(number);
      return locate(number, result);
    };
    for (const Member& member : request.members) {
      if (!reduces_rows(member)) continue;
      kernel.merges.push_back(lower_merge(graph, partition, member.group, note_read));
    }
  }

  void lower(const Member& member) {
    const Group& group = partition_.groups[member.group];
    for (const int number : group.stores) store_if_needed(number, member.rows);
    if (reduces_rows(member)) {
      accumulate(member);
      return;
    }
    AxisSet kept_rows;
    int position = 0;
    for (int axis = 0; axis < rank_of(group.domain); ++axis) {
      if (!group.reduced[axis]) kept_rows[position++] = member.rows[axis];
    }
    for (const int number : group.reductions) store_if_needed(number, kept_rows);
    for (const int number : group.epilogue_stores) store_if_needed(number, kept_rows);
  }

 private:
  [[nodiscard]] bool reduces_rows(const Member& member) const {
    return (partition_.groups[member.group].reduced & member.rows).any();
  }

  [[nodiscard]] bool is_own(int number) const override {
    return std::ranges::count(request_.members, partition_.group_of[number], &Member::group) > 0;
  }

  [[nodiscard]] bool is_stored(int number) const override {
    if (partition_.group_of[number] < 0 || is_own(number)) return false;
    if (request_.is_read(number)) return true;
    if (!is_inlinable(node(number))) throw NotByRows{"it needs what a later kernel stores"};
    return false;
  }

  Site row_site(const Shape& shape, AxisSet rows) {
    Site site{std::vector(shape.size(), builder_.constant(0))};
    spread(site, shape, listed(rows), 0);
    return site;
  }

  void store_if_needed(int number, AxisSet squeezed_rows) {
    if (!request_.is_needed(number) && std::ranges::count(read_by_merges_, number) == 0) return;
    const Node& output = node(number);
    const AxisSet rows = unsqueezed(output.shape, squeezed_rows);
    for_each_segment(output.shape, ~rows, true,
                     [&](const Cover& parts) { store_all(number, rows, parts); });
  }

  void store_all(int number, AxisSet rows, const Cover& parts) {
    const Node& output = node(number);
    // A thin row is stored whole, so that SIMD lanes can write their rows with whole vectors.
    const std::int64_t width = parts.thin.size() == 1 ? output.shape[parts.thin.front()] : 1;
    const bool packs = parts.dimension == 0 && !parts.segment && width <= max_for_one_item() &&
                       output.types.front() != bool_ && output.types.size() == 1 && width > 1 &&
                       locate_(number, 0).layout.strides[parts.thin.front()] == 1;
    std::optional<Step> pack;
    for_each_copy(output.shape, parts, row_site(output.shape, rows), [&](const Site& site) {
      for (int result = 0; result < std::ssize(output.types); ++result) {
        const Ref value = at(number, result, site);
        Step step = store(locate_(number, result), output.types[result], site, value);
        if (!packs) {
          builder_.add(std::move(step));
        } else if (pack) {
          pack->operands.push_back(value);
        } else {
          pack = std::move(step);
        }
      }
    });
    if (pack) builder_.add(std::move(*pack));
  }

  /// Each group leaves a row of partial totals for each part of each reduction. In it, the copies
  /// for the thin axes follow one another, and each has the swept axes consecutive.
  void accumulate(const Member& member) {
    const Group& group = partition_.groups[member.group];
    FusedKernel& merge = kernel_.merges[merge_count_++];
    const Cover parts = cover(group.domain, ~group.reduced, true);
    Strides strides(group.domain.size());
    std::int64_t pitch = 1;
    const auto lay_out = [&](const std::vector<int>& axes) {
      for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
        strides[*axis] = std::exchange(pitch, pitch * group.domain[*axis]);
      }
    };
    lay_out(parts.swept);
    if (parts.dimension != 0) pitch = round_up(pitch, templates::partial_padding);
    const std::int64_t copy_pitch = pitch;
    lay_out(parts.thin);
    Form partial;
    for (const int axis : listed(~group.reduced)) {
      if (axis < rank_of(group.domain)) partial.strides.push_back(strides[axis]);
    }
    partial.strides.push_back(pitch);

    for (std::size_t k = 0; k < group.reductions.size(); ++k) {
      accumulate(group.reductions[k], member.rows, copy_pitch, pitch);
      for (const DType type : merge.reductions[k].reducer->types) {
        merge.reductions[k].inputs.push_back({static_cast<int>(merge.main.size())});
        merge.main.push_back(
            {.kind = Kind::Load, .type = type, .form = partial, .source = partial_count_++});
      }
    }
  }

  void accumulate(int number, AxisSet squeezed_rows, std::int64_t copy_pitch, std::int64_t pitch) {
    const auto& [axes, reducer] = *node(number).as<Reduce>();
    // Teams take rows in turn, so no total sees them in order.
    if (!reducer->is_order_free()) throw NotByRows{"its operator must see the rows in order"};
    const Shape& shape = node(number).inputs().front().shape();
    const AxisSet rows = unsqueezed(shape, squeezed_rows);
    const AxisSet within_row = axes & ~rows & unsqueezed(shape, ~AxisSet());
    const Cover parts = cover(shape, ~axes, true);
    Form home = builder_.constant(0);
    home.strides[parts.dimension] = parts.dimension == 0 ? 0 : 1;
    home.terms = {{.step = 0, .factor = pitch}};
    if (kernel_.epilogue.empty()) kernel_.epilogue.push_back({.kind = Kind::Split});

    for_each_copy(shape, parts, row_site(shape, rows), [&](const Site& site) {
      Step step = within_row.none() ? terms(Kind::Accumulate, number, site)
                                    : Step{.kind = Kind::Accumulate,
                                           .type = reducer->types.front(),
                                           .operands = total(number, site, within_row),
                                           .reducer = reducer};
      step.dimension = parts.dimension;
      step.origin = number;
      step.source = static_cast<int>(kernel_.epilogue.size());
      builder_.add(std::move(step));
      for (int part = 0; part < std::ssize(reducer->types); ++part) {
        kernel_.epilogue.push_back({.kind = Kind::Store,
                                    .type = reducer->types[part],
                                    .form = home,
                                    .source = partial_count_ + part});
      }
      home.offset += copy_pitch;
    });
  }

  const Partition& partition_;
  const RowRequest& request_;
  std::vector<int> read_by_merges_;
  int merge_count_ = 0;
  int partial_count_ = 0;
};

}  // namespace

void add_cuts(Cuts& cuts, const Node& concat) {
  const int axis = concat.as<Concat>()->axis;
  std::int64_t end = 0;
  for (const Value& part : concat.inputs())
    cuts[concat.shape[axis]].insert(end += part.shape()[axis]);
}

Cuts cuts_of_long_concats(const Topology& graph) {
  Cuts cuts;
  for (int number = 0; number < graph.size(); ++number) {
    const Node& node = graph[number].node();
    if (is_long_concat(node) && !is_assembled(node)) add_cuts(cuts, node);
  }
  return cuts;
}

std::variant<FusedKernel, Refusal> lower_rows(const Topology& graph, const Partition& partition,
                                              const RowRequest& request, Locate locate) {
  FusedKernel kernel{.dimensions = std::vector<templates::Dimension>(templates::max_row_dimensions),
                     .by_rows = true};
  std::int64_t widest = 1;
  for (const Member& member : request.members) {
    const Shape& domain = partition.groups[member.group].domain;
    std::int64_t rows = 1;
    for (int axis = 0; axis < rank_of(domain); ++axis) {
      if (member.rows[axis]) rows *= domain[axis];
      if (!member.rows[axis]) widest = std::max(widest, domain[axis]);
    }
    kernel.dimensions.front().extent = rows;
  }
  OutputLowerer lowerer(graph, partition, request, locate, kernel, widest);
  for (int member = 0; member < std::ssize(request.members); ++member) {
    try {
      lowerer.lower(request.members[member]);
    } catch (NotByRows& refusal) {
      return Refusal{member, std::move(refusal.reason), refusal.is_full};
    }
  }
  while (kernel.rank() > 1 && kernel.dimensions.back().extent == 1) kernel.dimensions.pop_back();
  kernel.for_each_form([&](Form& form) { form.strides.resize(kernel.rank()); });
  remove_dead_steps(kernel);
  return kernel;
}

}  // namespace lanefuse::fusion
