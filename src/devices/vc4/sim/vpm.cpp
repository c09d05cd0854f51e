#include "devices/vc4/sim/vpm.hpp"

#include <bit>

#include "devices/vc4/sim/fault.hpp"

namespace lanefuse::vc4::sim {

namespace {

constexpr Lanes column_bits = each_lane([](int i) { return 1U << i; });

const char* verb(Vpm::Access access) { return access == Vpm::Read ? "read" : "written"; }

}  // namespace

Vpm::Vpm(const Ordering& ordering) : ordering_(ordering) {
  undefined.fill(std::byte{0xff});
  sources.fill(no_source);
}

void Vpm::check(int qpu, Access access, int row, Columns columns) const {
  for (unsigned users = users_[row]; users != 0; users &= users - 1) {
    const int other = std::countr_zero(users);
    const Use& use = uses_[row][other];
    const int met =
        use.touched[Read] | use.touched[Write] | use.in_flight[Read] | use.in_flight[Write];
    if ((met & columns) == 0) continue;
    for (const Access earlier : {Write, Read}) {
      if (access == Read && earlier == Read) break;
      if ((use.in_flight[earlier] & columns) != 0) {
        fault("{}VPM row {} is {} while {} DMA {} is in flight there",
              other == qpu ? "" : "VPM clash: ", row, verb(access),
              other == qpu ? "this QPU's" : fmt::format("QPU {}'s", other),
              earlier == Write ? "load" : "store");
      }
      if (other == qpu || (use.touched[earlier] & columns) == 0) continue;
      const Lanes& epochs = epochs_[other][earlier][row];
      const Word known = ordering_.clock(qpu)[other];
      const Lanes unordered =
          each_lane([&](int i) { return column_bits[i] & mask_if(epochs[i] > known); });
      if (const Word clash = any_bits(unordered) & columns; clash != 0) {
        fault(
            "VPM clash: word {} of row {} is {} here and {} by QPU {}, with no mutex or semaphore "
            "between",
            std::countr_zero(clash), row, verb(access), verb(earlier), other);
      }
    }
  }
}

void Vpm::record(int qpu, Access access, int row, Columns columns) {
  users_[row] |= 1U << qpu;
  uses_[row][qpu].touched[access] |= columns;
  Lanes& epochs = epochs_[qpu][access][row];
  const Word now = ordering_.clock(qpu)[qpu];
  epochs = each_lane(
      [&](int i) { return blend(mask_if((column_bits[i] & columns) != 0), now, epochs[i]); });
}

void Vpm::set_in_flight(int qpu, Access access, int row, Columns columns) {
  users_[row] |= 1U << qpu;
  uses_[row][qpu].in_flight[access] = columns;
}

}  // namespace lanefuse::vc4::sim
