#include "templates/lead.hpp"

#include <algorithm>

#include "support/integers.hpp"

namespace lanefuse::templates {

namespace {

constexpr std::int64_t line_bytes = 64;
/// Anything smaller is likely to be in a core's own caches.
constexpr std::int64_t least_footprint = 2 << 20;
/// A few times what memory delivers to a core while it answers one request.
constexpr std::int64_t lead_bytes = 4096;

bool shares_lines_with_earlier(const Stage& stage, int at) {
  const Step& step = stage[at];
  return std::any_of(stage.begin(), stage.begin() + at, [&](const Step& earlier) {
    return earlier.is_access() && earlier.source == step.source &&
           earlier.form.strides == step.form.strides && earlier.form.terms.empty() &&
           std::abs(earlier.form.offset - step.form.offset) * itemsize(step.type) < line_bytes;
  });
}

std::int64_t positions_ahead(const Step& step, std::int64_t stride) {
  return ceil_div(lead_bytes, std::abs(stride) * itemsize(step.type));
}

std::int64_t lead_by_rows(const Instance& instance, const Step& step, int along) {
  constexpr std::int64_t most_batch_bytes = 256 << 10;
  const Structure& structure = instance.schedule.structure;
  const std::int64_t stride = step.form.strides[0];
  const std::int64_t batch = structure.rows_in_flight();
  const std::int64_t width = along == 0 ? 1 : instance.kernel.dimensions[along].extent;
  if (stride == 0 || (along > 0 && std::abs(step.form.strides[along]) != 1)) return 0;
  if (!structure.simd_cores) {
    // The group asks for its next batch as one block, gaps included.
    const bool is_dense = stride > 0 && (stride - width) * itemsize(step.type) <= line_bytes;
    const bool gains = structure.prefetches && step.kind == Step::Kind::Load &&
                       structure.sweeps[along].is_resident() && is_dense;
    return gains ? batch * stride : 0;
  }
  // Later rows that long would push these out of the cache.
  if (batch * width * itemsize(step.type) > most_batch_bytes) {
    return positions_ahead(step, 1) * step.form.strides[along];
  }
  return round_up(positions_ahead(step, stride), batch) * stride;
}

std::int64_t lead_in_box(const Instance& instance, int at) {
  // A tile's lines can all fall in a few sets of the cache, so only some may be on their way.
  constexpr int tile_lines_ahead = 4;
  const Step& step = instance.kernel.main[at];
  const int inner = instance.arrangement.inner;
  const Structure& structure = instance.schedule.structure;
  const std::int64_t stride = step.form.strides[inner];
  if (!structure.simd_cores || structure.kind == Template::Items) return 0;
  if (std::ranges::count(instance.schedule.staged_loads, at) > 0) return tile_lines_ahead * stride;
  if (std::abs(stride) != 1) return 0;
  return structure.walk == Walk::Tiled ? tile_lines_ahead * step.form.strides[inner - 1]
                                       : positions_ahead(step, stride) * stride;
}

}  // namespace

std::int64_t lead_of(const Instance& instance, int at, int along, const backend::Traits& traits) {
  constexpr std::int64_t largest_index = 1 << 30;
  const FusedKernel& kernel = instance.kernel;
  const Step& step = kernel.main[at];
  if (!step.is_access() || !step.form.terms.empty() || instance.routine ||
      traits.last_level_cache_bytes == 0 || kernel.footprint(kernel.main, step) < least_footprint ||
      shares_lines_with_earlier(kernel.main, at)) {
    return 0;
  }
  const std::int64_t lead =
      kernel.by_rows ? lead_by_rows(instance, step, along) : lead_in_box(instance, at);
  return std::abs(lead) < largest_index ? lead : 0;
}

}  // namespace lanefuse::templates
