#include "templates/sort/sort.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include <fmt/format.h>

#include "array/reducers.hpp"
#include "templates/scan/scan.hpp"
#include "templates/sort/sort_routine.hpp"

namespace lanefuse::templates {

namespace {

using Kind = SortJob::Kind;

/// The slot that holds the keys densely, which may take a launch to fill.
int gather_keys(FusedKernel kernel, std::vector<Instance>& launches, const backend::Traits& traits,
                Temporary temporary) {
  Step& store = kernel.main.back();
  const Step& first = kernel.main.front();
  if (kernel.main.size() == 2 && first.is_direct_load() && first.form == store.form) {
    return first.source;
  }
  const int slot = store.source = temporary(store.type, kernel.positions(false));
  add_auxiliary(launches, std::move(kernel), traits, temporary);
  return slot;
}

/// Rows are cut only as far as the cores need, since the others count their own digits.
std::int64_t serial_chunk(const SortJob& job, const backend::Traits& traits) {
  const auto min_chunk = static_cast<std::int64_t>(1e11 * traits.launch_seconds) + 1024;
  const std::int64_t chunks = ceil_div(4 * std::int64_t{traits.compute_units}, job.rows);
  return std::min(job.length, std::max(min_chunk, ceil_div(job.length, chunks)));
}

/// Partitions by one digit after another, from the least significant. Gives the number of passes.
int add_passes(const SortJob& whole, std::vector<Instance>& launches, const backend::Traits& traits,
               Temporary temporary) {
  const int max_digit_bits = traits.local_memory_bytes >= 8192 ? 8 : 4;
  const int passes = static_cast<int>(ceil_div(whole.bits, max_digit_bits));
  SortJob move = whole;
  move.kind = Kind::Move;
  move.bits = static_cast<int>(ceil_div(whole.bits, passes));
  const std::optional<SortTile> tile =
      traits.simd_cores ? std::nullopt : choose_sort_tile(move, traits);
  move.chunk = tile ? tile->size() : serial_chunk(move, traits);
  const auto add = [&](const SortJob& job) {
    launches.push_back(tile ? in_tiles(job, *tile, traits) : key_by_key(job, traits));
  };

  const std::int64_t entries = move.chunks() << move.bits;
  int counts = -1;
  if (tile || move.chunks() > 1) {
    counts = temporary(move.index_type(), move.rows * entries);
    move.table = temporary(move.index_type(), move.rows * entries);
  }
  // The passes go back and forth between two lists, and a result is one of them if it can be.
  const DType order_type = whole.length <= std::numeric_limits<std::int32_t>::max() ? int32 : int64;
  const auto spare = [&](DType type) { return temporary(type, whole.rows * whole.length); };
  std::array<KeyList, 2> lists = {whole.to, KeyList{}};
  for (int k = 0; k < 2; ++k) {
    if (passes < 3 - k) continue;
    if (lists[k].keys == -1) lists[k].keys = spare(whole.type);
    if (whole.to.order != -1 && (k == 1 || whole.to.order_type != order_type)) {
      lists[k] = {lists[k].keys, spare(order_type), order_type};
    }
  }
  for (int left = passes - 1; left >= 0; --left) {
    move.to = left == 0 ? whole.to : lists[left % 2];
    if (counts != -1) {
      SortJob count = move;
      count.kind = Kind::Count;
      count.from.order = -1;
      count.to = {};
      count.table = counts;
      add(count);
      const graph::ReducerRef sum = graph::simple_reducer(ir::Combine::Add, move.index_type());
      add_auxiliary(launches,
                    scan_of_tables({sum}, {counts}, {move.table}, {move.rows, entries, entries}),
                    traits, temporary);
    }
    add(move);
    move.from = move.to;
    move.shift += move.bits;
  }
  return passes;
}

}  // namespace

std::vector<Instance> instantiate_sort(FusedKernel kernel, const backend::Traits& traits,
                                       Temporary temporary) {
  const Sorting sorting = *std::exchange(kernel.sorting, std::nullopt);
  std::vector<Instance> launches;
  SortJob job{.type = kernel.main.back().type,
              .descending = sorting.how.descending,
              .rows = kernel.positions(false) / sorting.length,
              .length = sorting.length,
              .to = {sorting.keys_slot, sorting.order_slot, sorting.how.order_type.value_or(int32)},
              .bits = sorting.how.key_bits,
              .chunk = sorting.length};
  job.from.keys = gather_keys(std::move(kernel), launches, traits, temporary);

  std::string method;
  if (can_sort_by_ranks(job, traits)) {
    launches.push_back(sort_by_ranks(job, traits));
    method = "by counting earlier keys";
  } else if (const auto tile = traits.simd_cores ? std::nullopt : choose_sort_tile(job, traits)) {
    launches.push_back(in_tiles(job, *tile, traits));
    method = "in local memory";
  } else {
    const int passes = add_passes(job, launches, traits, temporary);
    method = fmt::format("in {} radix pass{}", passes, passes == 1 ? "" : "es");
  }
  launches.back().routine->headline = fmt::format("sort of {} row{} of {}, {}", job.rows,
                                                  job.rows == 1 ? "" : "s", job.length, method);
  return launches;
}

}  // namespace lanefuse::templates
