#include "fusion/placement.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace lanefuse::fusion {

using namespace graph;

namespace {

constexpr std::size_t max_histograms = 8;
/// Beyond this many parts of a concatenation, testing each at every element is too slow.
constexpr std::size_t max_tested_parts = 16;
/// And beyond this many, the code for them is more than a kernel may hold.
constexpr std::size_t max_cut_parts = 256;

std::int64_t segments_of(const Node& histogram) {
  const auto first = histogram.shape.begin();
  return std::accumulate(first, first + histogram.as<Histogram>()->batch_rank, std::int64_t{1},
                         std::multiplies());
}

}  // namespace

bool is_view(const Node& node) { return node.is<View>() || node.is<Reshape>(); }

bool is_assembled(const Node& node) {
  return !node.is_evaluated() &&
         (node.is<Update>() || (node.is<Concat>() && node.inputs().size() > max_cut_parts));
}

bool is_long_concat(const Node& node) {
  return node.is<Concat>() && !node.is_evaluated() && node.inputs().size() > max_tested_parts;
}

bool is_better_scattered(const Node& node) {
  if (!node.is<Expand>() || node.is_evaluated()) return false;
  const auto entries = static_cast<double>(node.inputs().front().shape().front());
  const auto rows = static_cast<double>(node.shape.front());
  const auto elements = static_cast<double>(element_count(node.shape));
  return entries > 0 && entries * std::log2(1 + rows) < elements * std::log2(2 + entries / rows);
}

bool is_pending_view(const Node& node) { return !node.is_evaluated() && is_view(node); }

bool is_inlinable(const Node& node) {
  return !is_assembled(node) && !is_long_concat(node) && !node.is<Reduce>() && !node.is<Scan>() &&
         !node.is<Histogram>() && !node.is<Sort>() && !node.is<Product>();
}

bool is_written_by_pieces(const Node& node, const SearchOptions& options) {
  return is_assembled(node) || (is_long_concat(node) && !options.fuses_long_concats);
}

std::vector<bool> forks_between_pieces(const Topology& graph, const SearchOptions& options) {
  // For each node, the only piece or fork that needs it, and the size of that.
  struct Reader {
    int number = -1;
    std::int64_t elements = 0;
    bool has_others = false;
  };
  std::vector<Reader> readers(graph.size());
  std::vector<bool> is_fork(graph.size());
  int count = 0;
  for (int number = graph.size() - 1; number >= 0; --number) {
    const Node& node = graph[number].node();
    const bool has_pieces = node.is<Concat>() && is_written_by_pieces(node, options);
    Reader own = readers[number];
    if (!has_pieces && (own.number < 0 || !is_inlinable(node))) continue;
    // Pieces may take different slices of anything larger, and then repeat nothing.
    is_fork[number] = own.has_others && node.is<Map>() && element_count(node.shape) <= own.elements;
    if (is_fork[number]) own = {count++, own.elements};
    for (const int input : graph[number].inputs) {
      if (has_pieces) own = {count++, element_count(graph[input].node().shape)};
      Reader& theirs = readers[input];
      theirs = {own.number, std::max(own.elements, theirs.elements),
                own.has_others || theirs.has_others ||
                    (theirs.number >= 0 && theirs.number != own.number)};
    }
  }
  return is_fork;
}

std::string_view conflict(const Topology& graph, const Group& group, bool reduces, int histogram,
                          const SearchOptions& options) {
  const auto node = [&](int number) -> const Node& { return graph[number].node(); };
  if (reduces && !group.histograms.empty()) return "kernel {} fills bins, and so has no totals";
  if (histogram < 0) return {};
  if (!group.reductions.empty()) return "kernel {} has totals, and so fills no bins";
  if (group.histograms.empty()) return {};
  const Binning& own = node(histogram).as<Histogram>()->binning;
  const Binning& other = node(group.histograms.front()).as<Histogram>()->binning;
  if (own.strategy != other.strategy || own.deterministic != other.deterministic ||
      own.has_unique_keys != other.has_unique_keys ||
      own.strategy == HistogramStrategy::Partition) {
    return "it fills its bins in another way than kernel {}";
  }
  std::vector<int> all = group.histograms;
  all.push_back(histogram);
  const std::int64_t segments = segments_of(node(histogram));
  bool share_segments = true;
  std::int64_t bytes = 0;
  for (const int each : all) {
    share_segments = share_segments && segments_of(node(each)) == segments;
    // The most that they usually take while they are filled.
    bytes += 8 * std::ssize(node(each).types) * element_count(node(each).shape);
  }
  if (share_segments) bytes /= segments;
  const bool fits = own.has_unique_keys || bytes <= options.shared_bin_bytes;
  return fits && group.histograms.size() < max_histograms
             ? std::string_view()
             : "its bins would not fit local memory beside those of kernel {}";
}

}  // namespace lanefuse::fusion
