#include "devices/check/history.hpp"

#include <bit>
#include <cstring>

namespace lanefuse::check {

namespace {

constexpr unsigned layers_of(Use use) { return 3U << (2 * static_cast<int>(use)); }

/// By kind of access, the layers that it can race with.
constexpr std::array<unsigned, 4> rivals = {
    layers_of(Use::Write) | layers_of(Use::AtomicWrite),
    ~0U,
    layers_of(Use::Write),
    layers_of(Use::Read) | layers_of(Use::Write),
};

}  // namespace

History::History(const std::byte* first, std::int64_t bytes, bool is_local)
    : base_(reinterpret_cast<std::uintptr_t>(first) / widest_place * widest_place),
      is_local_(is_local),
      pages_((bytes + widest_place) / page_bytes + 1) {}

void History::Page::narrow_to(int new_shift) {
  for (std::vector<Stamp>& layer : layers) {
    if (layer.empty()) continue;
    std::vector<Stamp> finer(page_bytes >> new_shift);
    for (std::size_t k = 0; k < finer.size(); ++k) finer[k] = layer[k >> (shift - new_shift)];
    layer = std::move(finer);
  }
  shift = new_shift;
}

inline Stamp& History::Page::at(int layer, std::size_t place) {
  if ((present >> layer & 1) == 0) [[unlikely]] {
    layers[layer].resize(page_bytes >> shift);
    present |= 1U << layer;
  }
  return layers[layer][place];
}

std::optional<History::Race> History::record(Use use, const std::byte* place, int bytes,
                                             std::uint32_t step, Ordering& ordering,
                                             const std::byte* fresh) {
  const std::size_t start = reinterpret_cast<std::uintptr_t>(place) - base_;
  const int shift = std::countr_zero(start | bytes | widest_place);
  const int own_layer = 2 * static_cast<int>(use);
  for (int done = 0; done < bytes;) {
    std::unique_ptr<Page>& entry = pages_[(start + done) / page_bytes];
    if (!entry) entry = std::make_unique<Page>(Page{shift});
    Page& page = *entry;
    if (shift < page.shift) page.narrow_to(shift);
    const int width = 1 << page.shift;
    const std::size_t index = (start + done) % page_bytes >> page.shift;

    for (unsigned left = page.present & rivals[static_cast<int>(use)]; left != 0;
         left &= left - 1) {
      const int layer = std::countr_zero(left);
      const auto earlier_use = static_cast<Use>(layer / 2);
      Stamp& earlier = page.layers[layer][index];
      if (ordering.plainly_follows(earlier, is_local_) ||
          ordering.has_acquired(earlier, earlier_use >= Use::AtomicRead)) {
        // Whatever would race with it later races with this write too.
        if (use == Use::Write) earlier = {};
        continue;
      }
      const bool rewrites = use == Use::Write && earlier_use == Use::Write &&
                            std::memcmp(place + done, fresh + done, width) == 0;
      if (!rewrites) return Race{earlier, earlier_use};
    }

    Stamp& first = page.at(own_layer, index);
    const bool replaces = ordering.plainly_follows(first, is_local_);
    (replaces ? first : page.at(own_layer + 1, index)) = ordering.stamp(step);
    done += width;
  }
  return std::nullopt;
}

}  // namespace lanefuse::check
