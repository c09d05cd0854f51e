#include "devices/opencl/tables.hpp"

#include <algorithm>
#include <cstring>

#include "support/fail.hpp"
#include "support/integers.hpp"

namespace lanefuse::opencl {

using namespace lang;
using backend::Range;

namespace {

constexpr int pool_count = 16;
constexpr std::int64_t allocation_alignment = 256;

/// An entry has only a pointer's room, so it holds the distance to one of these, as a u32.
struct Target {
  std::int64_t offset = 0;
  std::int64_t pool = 0;
};

}  // namespace

Expr load_entry(Expr entry, Interface& interface, const Hardware& hardware) {
  const Expr target = advance(entry, load(int32, entry), uint8);
  const Expr pool = load(int32, advance(target, constant(int32, offsetof(Target, pool)), uint8));
  Expr base;
  for (int k = 0; k < pool_count; ++k) {
    const Expr next = interface.request({Slot::Source::Pool, k}, entry.type());
    base = k == 0 ? next : select(pool == k, next, base);
  }
  return advance(base, load(hardware.traits.address_bits == 64 ? int64 : int32, target), uint8);
}

Pools::Pools(Queue& queue, std::span<const ir::Parameter> parameters,
             std::span<const backend::Argument> arguments)
    : queue_(queue) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    for (const Range& entry : arguments[i].table) note(entry, !parameters[i].read_only);
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const bool is_listed = parameters[i].kind == ir::Parameter::Kind::Buffer &&
                           uses_.contains(arguments[i].range.allocation);
    if (is_listed) note(arguments[i].range, !parameters[i].read_only);
  }
  std::vector<Use*> largest_first;
  largest_first.reserve(uses_.size());
  for (auto& [allocation, use] : uses_) largest_first.push_back(&use);
  std::ranges::sort(largest_first, std::greater(), [](const Use* use) { return use->span.bytes; });
  const std::span<Use* const> all = largest_first;
  std::size_t own = std::min<std::size_t>(all.size(), pool_count);
  while (own > 0 && own + pack(all.subspan(own), own).size() > pool_count) --own;
  for (Use* use : all.first(own)) {
    *use = {use->span, use->is_written, static_cast<int>(pools_.size())};
    pools_.push_back(buffer_of(use->span));
  }
  gather(all.subspan(own));
}

void Pools::note(Range range, bool is_written) {
  Use& use = uses_.try_emplace(range.allocation, Use{range}).first->second;
  const std::int64_t end = std::max(use.span.offset + use.span.bytes, range.offset + range.bytes);
  use.span.offset = std::min(use.span.offset, range.offset);
  use.span.bytes = end - use.span.offset;
  use.is_written |= is_written;
}

std::vector<std::int64_t> Pools::pack(std::span<Use* const> uses, std::size_t first_pool) const {
  std::vector<std::int64_t> sizes;
  for (Use* use : uses) {
    const std::int64_t skew = use->span.offset % allocation_alignment;
    std::int64_t start = sizes.empty() ? 0 : round_up(sizes.back(), allocation_alignment) + skew;
    if (sizes.empty() || start + use->span.bytes > queue_.hardware().traits.max_buffer_bytes) {
      sizes.push_back(0);
      start = skew;
    }
    use->pool = static_cast<int>(first_pool + sizes.size() - 1);
    use->shift = start - use->span.offset;
    sizes.back() = std::max<std::int64_t>(start + use->span.bytes, 1);
  }
  return sizes;
}

void Pools::gather(std::span<Use* const> uses) {
  const std::vector<std::int64_t> sizes = pack(uses, pools_.size());
  if (sizes.size() > pool_count) {
    fail<InvalidArgument>(
        "a list's buffers do not fit in {} of the {} bytes that are the largest on {}; pass fewer",
        pool_count, queue_.hardware().traits.max_buffer_bytes, queue_.name());
  }
  for (const std::int64_t bytes : sizes) {
    pools_.push_back(copies_.emplace_back(queue_.allocate(bytes, "gather a list's buffers")).get());
  }
  for (const Use* use : uses) queue_.copy(locate(use->span), use->span);
}

cl_mem Pools::pool(int index) const { return index < std::ssize(pools_) ? pools_[index] : nullptr; }

Range Pools::locate(Range range) const {
  const auto found = uses_.find(range.allocation);
  if (found == uses_.end()) return range;
  return {pools_[found->second.pool], range.offset + found->second.shift, range.bytes};
}

std::string Pools::encode(std::span<const Range> table, int pointer_bytes) const {
  const std::size_t targets = round_up(std::ssize(table) * pointer_bytes, sizeof(Target));
  std::string bytes(targets + table.size() * sizeof(Target), '\0');
  for (std::size_t k = 0; k < table.size(); ++k) {
    const Target target = {locate(table[k]).offset, uses_.at(table[k].allocation).pool};
    const std::size_t entry = k * pointer_bytes;
    const auto distance = static_cast<std::uint32_t>(targets + k * sizeof target - entry);
    std::memcpy(&bytes[entry], &distance, sizeof distance);
    std::memcpy(&bytes[entry + distance], &target, sizeof target);
  }
  return bytes;
}

void Pools::copy_back() const {
  for (const auto& [allocation, use] : uses_) {
    if (use.is_written && is_copied(use)) queue_.copy(use.span, locate(use.span));
  }
}

}  // namespace lanefuse::opencl
