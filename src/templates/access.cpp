#include "templates/access.hpp"

#include <algorithm>
#include <cmath>

namespace lanefuse::templates {

namespace {

/// Anything smaller is broadcast, and will be found in a cache.
bool is_streamed(const FusedKernel& kernel, const Step& step) {
  return step.is_access() && 2 * kernel.footprint(kernel.main, step) > kernel.positions(false) *
                                                                           kernel.positions(true) *
                                                                           itemsize(step.type);
}

double largest_index(const FusedKernel& kernel, const Stage& stage) {
  std::vector<double> bounds(stage.size());
  double largest = 0;
  for (std::size_t at = 0; at < stage.size(); ++at) {
    const Step& step = stage[at];
    // An access's offset is part of its pointer.
    double reach = step.has_pointer() ? 0 : std::fabs(static_cast<double>(step.form.offset));
    for (std::size_t d = 0; d < step.form.strides.size(); ++d) {
      reach += std::fabs(static_cast<double>(step.form.strides[d])) *
               static_cast<double>(kernel.dimensions[d].extent - 1);
    }
    for (const Form::Term& term : step.form.terms) {
      reach += std::fabs(static_cast<double>(term.factor)) * bounds[term.step];
    }
    const auto extent = static_cast<double>(step.extent);
    const auto divisor = static_cast<double>(step.divisor);
    bounds[at] = extent > 0 ? extent : std::max(1.0, reach / divisor);
    largest = std::max({largest, reach, extent, divisor});
  }
  return largest;
}

}  // namespace

bool is_aligned_run(const Step& access, int dimension, int width, int max_alignment,
                    const std::vector<bool>& varies) {
  const int bytes = std::clamp(max_alignment, itemsize(access.type), width * itemsize(access.type));
  const int elements = bytes / itemsize(access.type);
  const Form& form = access.form;
  if (form.strides[dimension] != 1 || access.alignment < bytes || form.offset % elements != 0) {
    return false;
  }
  if (access.guard >= 0 && varies[access.guard]) return false;
  for (int d = 0; d < std::ssize(form.strides); ++d) {
    if (d != dimension && form.strides[d] % elements != 0) return false;
  }
  return std::ranges::all_of(form.terms, [&](Form::Term term) {
    return !varies[term.step] && term.factor % elements == 0;
  });
}

int vector_width(const FusedKernel& kernel, int dimension, int access_bytes, bool has_remainder) {
  constexpr int usual_width = 4;
  int widest = 0;
  for (const Step& step : kernel.main) {
    if (is_streamed(kernel, step)) widest = std::max(widest, itemsize(step.type));
  }
  const int full = widest == 0 ? usual_width : std::max(1, access_bytes / widest);
  const std::vector<bool> varies = varies_along(kernel.main, dimension);
  for (const int width : {full, std::min(full, usual_width)}) {
    if (!has_remainder && kernel.dimensions[dimension].extent % width != 0) continue;
    // A load that stays scalar is spread out by the width; the cache absorbs a few of those.
    int gain = 0;
    bool stores_whole = true;
    for (std::size_t at = 0; at < kernel.main.size(); ++at) {
      const Step& step = kernel.main[at];
      if (!step.is_access() || !varies[at]) continue;
      const bool whole = is_aligned_run(step, dimension, width, access_bytes, varies);
      gain += whole ? 1 : -1;
      stores_whole = stores_whole && (whole || step.kind != Step::Kind::Store);
    }
    if (stores_whole && gain >= 0) return width;
  }
  return 1;
}

int streamed_bytes(const FusedKernel& kernel) {
  int bytes = 0;
  for (const Step& step : kernel.main) {
    if (step.kind == Step::Kind::Load && is_streamed(kernel, step)) bytes += itemsize(step.type);
  }
  return bytes;
}

bool needs_wide_indices(const FusedKernel& kernel) {
  // Half the range is left for positions that walks compute past the end and then mask.
  constexpr double limit = 0x1p30;
  const auto positions = static_cast<double>(
      kernel.by_rows ? std::ranges::max(kernel.dimensions, {}, &Dimension::extent).extent
                     : kernel.positions(false) * kernel.positions(true));
  return std::max({positions, largest_index(kernel, kernel.main),
                   largest_index(kernel, kernel.epilogue)}) > limit;
}

}  // namespace lanefuse::templates
