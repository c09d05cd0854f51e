#include "templates/scan/lanes.hpp"

#include <algorithm>
#include <bit>

namespace lanefuse::templates {

Totals shuffled(const Totals& own, Expr lane) {
  Totals other;
  for (const Expr part : own) other.push_back(shuffle(part, lane));
  return other;
}

Totals through_lane(const Frame& frame, Totals own, int across) {
  const Expr lane = lang::query(ir::Op::LaneId, int32);
  for (int distance = across; distance < frame.structure().subgroup_size; distance *= 2) {
    own = select(lane >= distance, append(frame, shuffled(own, lane - distance), own), own);
  }
  return own;
}

Slabs::Slabs(const Frame& frame, int across)
    : frame_(frame),
      across_(across),
      items_(std::max(across, frame.structure().subgroup_size)),
      count_(frame.structure().group_size / items_),
      own_(count_ == 1
               ? frame.index(0)
               : frame.query(ir::Op::LocalId) >> std::countr_zero(static_cast<unsigned>(items_))) {
  if (count_ > 1) totals_.emplace(frame, count_ * across);
  if (count_ > max_gathered) blocks_.emplace(frame, count_ / gathering_block(count_) * across);
}

Prefix Slabs::gather(const LocalTotals& totals, int count, Expr own, Expr line) const {
  Prefix prefix{neutral(frame_), totals.get(line)};
  for (int k = 1; k < count; ++k) {
    prefix.before = select(own == k, prefix.total, prefix.before);
    prefix.total = append(frame_, prefix.total, totals.get(plus(line, k * across_)));
  }
  return prefix;
}

Prefix Slabs::exchange(const Totals& total) const {
  if (!totals_) return {neutral(frame_), total};
  const Expr item = frame_.query(ir::Op::LocalId);
  const Expr line = item & (across_ - 1);
  const Expr speaks = (item & (items_ - 1)) < across_;
  const Expr place = plus(times(own_, across_), line);
  lang::if_(speaks, [&] { totals_->set(place, total); });
  lang::barrier();
  if (!blocks_) return gather(*totals_, count_, own_, line);

  // The first slab of each block replaces the block's totals with those before them in it.
  const int block = gathering_block(count_);
  const Expr own_block = own_ >> std::countr_zero(static_cast<unsigned>(block));
  lang::if_(speaks & ((own_ & (block - 1)) == 0), [&] {
    const Registers so_far(neutral(frame_));
    lang::for_(place, plus(place, block * across_), across_, [&](Expr each) {
      const Totals next = append(frame_, so_far.get(), totals_->get(each));
      totals_->set(each, so_far.get());
      so_far.set(next);
    });
    blocks_->set(plus(times(own_block, across_), line), so_far.get());
  });
  lang::barrier();
  const Prefix blocks = gather(*blocks_, count_ / block, own_block, line);
  return {append(frame_, blocks.before, totals_->get(place)), blocks.total};
}

}  // namespace lanefuse::templates
