#include <algorithm>
#include <set>

#include "fusion/partition.hpp"
#include "fusion/placement.hpp"
#include "fusion/terms.hpp"

namespace lanefuse::fusion {

using namespace graph;

namespace {

/// Totals live in registers and in local memory.
constexpr int max_totals = 16;
/// How many kernels in a row may recompute a growing chain before it is stored.
constexpr int max_recomputations = 2;
/// How far back a node looks for a kernel to join, which keeps planning linear.
constexpr int search_window = 32;
/// How many terms each of the pieces that share a value may spend on computing it again.
constexpr std::size_t max_terms_per_piece = 6;
constexpr std::int64_t large_destination_bytes = 1 << 20;

/// What it takes to compute a node inside a kernel.
struct Needs {
  Terms terms;
  /// The last group that must have finished.
  int after = -1;
  /// A later group than that, whose values it needs only at its own position, so that it may run
  /// inside it; and whether those values are the results of its reductions.
  int within = -1;
  bool in_epilogue = false;
  int recomputations = 0;

  void leave_group() {
    after = std::max(after, within);
    within = -1;
    in_epilogue = false;
  }
};

bool keeps_positions(const Node& node) {
  return node.is<Map>() || node.is<Reduce>() || node.is<Histogram>() ||
         (node.is<Reshape>() && squeezed(node.shape) == squeezed(node.inputs().front().shape()));
}

AxisSet squeezed_axes(const Shape& shape, AxisSet axes) {
  AxisSet result;
  int position = 0;
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    if (shape[axis] != 1) result[position++] = axes[axis];
  }
  return result;
}

class Search {
 public:
  Search(const Topology& graph, const SearchOptions& options)
      : graph_(graph),
        options_(options),
        needs_(graph.size()),
        is_fork_(forks_between_pieces(graph, options)),
        computed_(graph.size()),
        result_{.group_of = std::vector(graph.size(), -1),
                .stored = std::vector<bool>(graph.size())} {}

  Partition run(const std::vector<bool>& must_store) {
    std::vector<int> uses_left(graph_.size());
    for (int number = 0; number < graph_.size(); ++number) {
      uses_left[number] = graph_[number].uses;
      visit(number, must_store[number]);
      // A view's consumers may yet decide to store the node under it.
      if (is_view(node(number))) continue;
      for (const int input : graph_[number].inputs) {
        if (--uses_left[input] == 0) needs_[input].terms = {};
      }
    }
    return std::move(result_);
  }

 private:
  struct Load {
    Terms terms;
    int totals = 0;
  };

  [[nodiscard]] const Node& node(int number) const { return graph_[number].node(); }
  [[nodiscard]] int group_count() const { return static_cast<int>(result_.groups.size()); }
  [[nodiscard]] bool is_inlined(int number) const {
    return result_.group_of[number] < 0 && !graph_[number].inputs.empty();
  }

  void visit(int number, bool must_store) {
    const Node& current = node(number);
    if (is_written_by_pieces(current, options_)) {
      assemble(number);
      return;
    }
    if (current.is<Product>() && !current.is_evaluated()) {
      place_product(number);
      return;
    }
    prepare_inputs(number);
    needs_[number] = gather_needs(number);
    if (is_long_concat(current) && std::ssize(needs_[number].terms) > options_.size_limit) {
      assemble(number);
      return;
    }
    if (current.is<Scan>() && !current.is_evaluated()) {
      place_scan(number);
    } else if (current.is<Sort>() && !current.is_evaluated()) {
      place_sort(number);
    } else if (current.is<Histogram>() && !current.is_evaluated()) {
      place_histogram(number);
    } else if (current.is<Reduce>() && !current.is_evaluated()) {
      place_reduction(number);
      result_.stored[number] = must_store;
    } else if (must_store ||
               (is_fork_[number] && needs_[number].terms.size() > max_terms_per_piece) ||
               (!options_.fusion && is_inlined(number) && is_operation(current))) {
      store(number);
    }
  }

  static bool is_operation(const Node& node) {
    const auto* map = node.as<Map>();
    return map != nullptr ? !map->is_internal : !is_view(node);
  }

  /// Stores those inputs that are better not recomputed.
  void prepare_inputs(int number) {
    const std::vector<int>& inputs = graph_[number].inputs;
    if (inputs.empty()) return;
    const bool continues_epilogue = keeps_positions(node(number)) && is_inlinable(node(number));
    int latest = -1;
    for (const int input : inputs) {
      latest = std::max({latest, needs_[input].after, needs_[input].within});
    }
    for (const int input : inputs) {
      // What follows a reduction is as cheap to store as the reduction itself.
      const Needs& needs = needs_[input];
      const bool ends_epilogue =
          needs.in_epilogue && (!continues_epilogue || needs.within < latest);
      const bool recomputed_enough = computed_[input] && needs.recomputations >= max_recomputations;
      if (ends_epilogue || recomputed_enough) settle(input);
    }
    const auto size = [&](int input) { return needs_[input].terms.size(); };
    for (std::size_t tries = 0; tries < 2 * inputs.size(); ++tries) {
      std::size_t bound = 0;
      for (const int input : inputs) bound += size(input);
      const auto limit = static_cast<std::size_t>(options_.size_limit);
      if (bound < limit || gather_needs(number).terms.size() <= limit) break;
      shrink(*std::ranges::max_element(inputs, {}, size));
    }
  }

  /// `number` and the inlined nodes that it is a view of, innermost first.
  [[nodiscard]] std::vector<int> view_chain(int number) const {
    std::vector<int> chain;
    for (int at = number; is_inlined(at); at = graph_[at].inputs.front()) {
      chain.push_back(at);
      if (!is_view(node(at))) break;
    }
    std::ranges::reverse(chain);
    return chain;
  }

  void store_in_chain(std::span<const int> chain) {
    store(chain.front());
    for (const int view : chain.subspan(1)) needs_[view] = gather_needs(view);
  }

  /// Stores the computation that `number` is, or is a view of.
  void settle(int number) {
    const std::vector<int> chain = view_chain(number);
    if (!chain.empty() && !is_view(node(chain.front()))) store_in_chain(chain);
  }

  /// Makes `number` cheap to inline, with as little memory as it can.
  void shrink(int number) {
    const std::vector<int> chain = view_chain(number);
    if (chain.empty()) return;
    const auto bytes = [&](int at) { return node(at).bytes(); };
    const bool only_views = is_view(node(chain.front()));
    store_in_chain(
        {only_views ? chain.end() - 1 : std::ranges::min_element(chain, {}, bytes), chain.end()});
  }

  [[nodiscard]] Needs gather_needs(int number) const {
    const Node& current = node(number);
    const std::uint64_t own = hash_combine(1, number);
    Needs needs{.terms = {own}};
    const std::vector<int>& inputs = graph_[number].inputs;
    if (inputs.empty()) return needs;
    const bool pointwise = keeps_positions(current);
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      const Needs& input = needs_[inputs[k]];
      if (pointwise || (current.is<Gather>() && k == 1)) {
        needs.terms = united(needs.terms, input.terms);
      } else {
        needs.terms =
            united(needs.terms, viewed_terms(input.terms, view_identity(current, number, k)));
      }
      needs.after = std::max(needs.after, input.after);
      if (input.within > needs.within) {
        needs.after = std::max(needs.after, needs.within);
        needs.within = input.within;
        needs.in_epilogue = input.in_epilogue;
      } else if (input.within < needs.within || input.in_epilogue != needs.in_epilogue) {
        needs.after = std::max(needs.after, input.within);
      }
      const bool again = computed_[inputs[k]] && is_inlined(inputs[k]) && !is_view(node(inputs[k]));
      needs.recomputations = std::max(needs.recomputations, input.recomputations + (again ? 1 : 0));
    }
    if (!pointwise || needs.within <= needs.after) needs.leave_group();
    Terms extra(std::min(extra_terms(current), options_.size_limit / 4));
    for (std::size_t k = 0; k < extra.size(); ++k) extra[k] = hash_combine(own, k);
    std::ranges::sort(extra);
    if (!extra.empty()) needs.terms = united(needs.terms, extra);
    return needs;
  }

  void store(int number) {
    if (is_better_scattered(node(number))) {
      scatter(number);
      return;
    }
    Needs needs = std::move(needs_[number]);
    result_.stored[number] = true;
    if (needs.in_epilogue && has_room(needs.within, needs, 0)) {
      result_.groups[needs.within].epilogue_stores.push_back(number);
      enter(number, needs.within, needs, true);
      return;
    }
    const int group = find_group(squeezed(node(number).shape), needs, {}, 0);
    result_.groups[group].stores.push_back(number);
    enter(number, group, needs, false);
  }

  void place_reduction(int number) {
    const Shape& shape = node(number).inputs().front().shape();
    const AxisSet axes = squeezed_axes(shape, node(number).as<Reduce>()->axes);
    const int totals = static_cast<int>(node(number).types.size());
    const Needs needs = std::move(needs_[number]);
    const int group = find_group(squeezed(shape), needs, axes, totals);
    result_.groups[group].reduced = axes;
    result_.groups[group].reductions.push_back(number);
    loads_[group].totals += totals;
    enter(number, group, needs, true);
  }

  [[nodiscard]] bool reads_any(int number, std::span<const int> sources) const {
    std::set<int> seen = {number};
    for (std::vector<int> pending = {number}; !pending.empty();) {
      const int at = pending.back();
      pending.pop_back();
      if (std::ranges::count(sources, at) > 0) return true;
      for (const int input : is_inlined(at) ? graph_[at].inputs : std::vector<int>()) {
        if (seen.insert(input).second) pending.push_back(input);
      }
    }
    return false;
  }

  void place_histogram(int number) {
    const std::size_t parts = node(number).types.size();
    const std::span inputs(graph_[number].inputs);
    // The destination is put in place before the pass begins. A few inputs that are made from it
    // are stored before that, which frees it for reuse.
    std::vector<int> earlier(inputs.begin(), inputs.begin() + static_cast<std::ptrdiff_t>(parts));
    const std::int64_t bytes = node(number).bytes();
    for (const int input : inputs.subspan(parts)) {
      if (bytes < large_destination_bytes || node(input).bytes() > bytes / 8 ||
          !reads_any(input, inputs.first(parts)))
        continue;
      settle(input);
      earlier.push_back(input);
    }
    Needs needs = gather_needs(number);
    for (const int input : earlier) needs.after = std::max(needs.after, needs_[input].within);
    if (needs.within <= needs.after) needs.leave_group();
    const int group =
        find_group(squeezed(node(number).inputs()[parts].shape()), needs, {}, 0, number);
    result_.groups[group].histograms.push_back(number);
    enter(number, group, needs, false);
    result_.stored[number] = true;
    needs_[number].leave_group();
  }

  void enter(int number, int group, const Needs& needs, bool in_epilogue) {
    loads_[group].terms = united(loads_[group].terms, needs.terms);
    mark_computed(number);
    result_.group_of[number] = group;
    needs_[number] = {
        .terms = {hash_combine(1, number)}, .within = group, .in_epilogue = in_epilogue};
    if (!options_.fusion) needs_[number].leave_group();
  }

  void mark_computed(int number) {
    std::vector<int> pending = graph_[number].inputs;
    while (!pending.empty()) {
      const int at = pending.back();
      pending.pop_back();
      if (computed_[at] || !is_inlined(at)) continue;
      computed_[at] = true;
      pending.insert(pending.end(), graph_[at].inputs.begin(), graph_[at].inputs.end());
    }
  }

  [[nodiscard]] bool has_room(int group, const Needs& needs, int totals) const {
    return loads_[group].totals + totals <= max_totals &&
           std::ssize(united(loads_[group].terms, needs.terms)) <= options_.size_limit;
  }

  /// `axes` and `totals` describe a reduction; a plain store has no totals.
  int find_group(Shape domain, Needs needs, AxisSet axes, int totals, int histogram = -1) {
    if (!options_.fusion)
      return add_group({.domain = std::move(domain), .reason = {"fusion is off"}});
    if (needs.in_epilogue) needs.leave_group();
    Reason reason = needs.after >= 0 ? Reason{waiting_reason(needs.after), needs.after}
                                     : Reason{"no earlier kernel runs over " + to_string(domain)};
    int best = -1;
    std::size_t least_growth = needs.terms.size() + 1;
    const int first = std::max({needs.after + 1, needs.within, group_count() - search_window});
    for (int candidate = first; candidate < group_count(); ++candidate) {
      const Group& group = result_.groups[candidate];
      if (group.is_closed() || group.scanned_rows || group.domain != domain) continue;
      const Terms& terms = loads_[candidate].terms;
      if (totals > 0 && !group.reductions.empty() && group.reduced != axes) {
        reason = {"it reduces other axes than kernel {}", candidate};
      } else if (const std::string_view why =
                     conflict(graph_, group, totals > 0, histogram, options_);
                 !why.empty()) {
        reason = {std::string(why), candidate};
      } else if (!has_room(candidate, needs, totals)) {
        reason = {"kernel {} is as large as a kernel may be", candidate};
      } else if (const std::size_t growth = united(terms, needs.terms).size() - terms.size();
                 growth < least_growth) {
        best = candidate;
        least_growth = growth;
      }
    }
    return best >= 0 ? best : add_group({.domain = std::move(domain), .reason = std::move(reason)});
  }

  [[nodiscard]] std::string waiting_reason(int earlier) const {
    const Group& group = result_.groups[earlier];
    if (group.product >= 0) return "it needs the matmul of kernel {}";
    if (group.sort >= 0) return "it needs the sort of kernel {}";
    if (!group.histograms.empty()) return "it needs the finished bins of kernel {}";
    if (group.reductions.empty()) return "it reads what kernel {} stores, at other positions";
    return fmt::format("it needs the finished {} of kernel {{}}",
                       node(group.reductions.front()).name());
  }

  int add_group(Group group) {
    result_.groups.push_back(std::move(group));
    loads_.emplace_back();
    return group_count() - 1;
  }

  void assemble(int number) {
    const std::vector<int>& inputs = graph_[number].inputs;
    for (const int input : inputs) {
      if (needs_[input].in_epilogue) settle(input);
    }
    // New values are often made from old ones. Storing them first frees the destination for reuse.
    const std::int64_t bytes = node(number).bytes();
    if (node(number).is<Update>() && bytes >= large_destination_bytes &&
        node(inputs.back()).bytes() <= bytes / 8) {
      settle(inputs.back());
    }
    for (int input = 0; input < std::ssize(inputs); ++input) {
      add_group({.domain = squeezed(node(inputs[input]).shape),
                 .piece = Group::Piece{number, input},
                 .reason = {fmt::format("it writes part {} of {} of {} in place", input + 1,
                                        inputs.size(), node(number).name())}});
    }
    mark_computed(number);
    finish_in_last_group(number);
  }

  void scatter(int number) {
    add_group({.domain = squeezed(node(number).shape),
               .piece = Group::Piece{number, 0},
               .reason = {"it writes the zeros of a sparse matrix that is stored densely"}});
    add_group(
        {.domain = squeezed(node(number).inputs().front().shape()),
         .piece = Group::Piece{number, 1},
         .reason = {"it scatters the entries over the zeros of kernel {}", group_count() - 1}});
    mark_computed(number);
    finish_in_last_group(number);
  }

  /// The planner has had its operands stored.
  void place_product(int number) {
    add_group({.product = number, .reason = {"a large matrix product is a kernel of its own"}});
    finish_in_last_group(number);
  }

  void place_scan(int number) {
    const Shape& shape = node(number).shape;
    const AxisSet others = ~AxisSet().set(node(number).as<Scan>()->axis);
    add_group({.domain = squeezed(shape),
               .stores = {number},
               .scanned_rows = squeezed_axes(shape, others),
               .reason = {"a running total passes along whole rows"}});
    mark_computed(number);
    finish_in_last_group(number);
  }

  void place_sort(int number) {
    add_group({.domain = squeezed(node(number).shape),
               .sort = number,
               .reason = {"a sort needs all its keys"}});
    mark_computed(number);
    finish_in_last_group(number);
  }

  void finish_in_last_group(int number) {
    result_.stored[number] = true;
    result_.group_of[number] = group_count() - 1;
    needs_[number] = {.terms = {hash_combine(1, number)}, .after = group_count() - 1};
  }

  const Topology& graph_;
  const SearchOptions& options_;
  std::vector<Needs> needs_;
  std::vector<bool> is_fork_;
  /// By node: some group already computes it without storing it.
  std::vector<bool> computed_;
  /// By group.
  std::vector<Load> loads_;
  Partition result_;
};

}  // namespace

Partition search(const Topology& graph, const std::vector<bool>& must_store,
                 const SearchOptions& options) {
  return Search(graph, options).run(must_store);
}

}  // namespace lanefuse::fusion
