#include "fusion/terms.hpp"

#include <algorithm>
#include <iterator>

#include "fusion/placement.hpp"

namespace lanefuse::fusion {

using namespace graph;

namespace {

constexpr int instructions_per_term = 32;
constexpr int terms_per_guard = 12;

}  // namespace

Terms united(const Terms& a, const Terms& b) {
  Terms terms;
  terms.reserve(a.size() + b.size());
  std::ranges::set_union(a, b, std::back_inserter(terms));
  return terms;
}

int extra_terms(const Node& node) {
  if (const auto* map = node.as<Map>()) return map->function->size / instructions_per_term;
  if (node.is<Concat>()) return terms_per_guard * static_cast<int>(node.inputs().size());
  return node.is<Gather>() || node.is<Expand>() ? 2 * terms_per_guard : 0;
}

std::uint64_t view_identity(const Node& current, int number, std::size_t input) {
  if (!is_view(current)) return hash_combine(hash_combine(2, number), input);
  std::uint64_t hash = 3;
  for (const std::int64_t extent : current.shape) hash = hash_combine(hash, extent);
  if (const auto* view = current.as<View>()) {
    for (const std::int64_t first : view->map.origin) hash = hash_combine(hash, first);
    for (const auto [source, step] : view->map.axes) {
      hash = hash_combine(hash_combine(hash, source), step);
    }
  }
  return hash;
}

Terms viewed_terms(Terms terms, std::uint64_t view) {
  for (std::uint64_t& term : terms) term = hash_combine(term, view);
  std::ranges::sort(terms);
  return terms;
}

}  // namespace lanefuse::fusion
