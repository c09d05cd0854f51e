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
}

Prefix Slabs::exchange(const Totals& total) const {
  if (!totals_) return {neutral(frame_), total};
  const Expr item = frame_.query(ir::Op::LocalId);
  const Expr line = item & (across_ - 1);
  lang::if_((item & (items_ - 1)) < across_,
            [&] { totals_->set(plus(times(own_, across_), line), total); });
  lang::barrier();
  Prefix prefix{neutral(frame_), totals_->get(line)};
  for (int slab = 1; slab < count_; ++slab) {
    prefix.before = select(own_ == slab, prefix.total, prefix.before);
    prefix.total = append(frame_, prefix.total, totals_->get(plus(line, slab * across_)));
  }
  return prefix;
}

}  // namespace lanefuse::templates
