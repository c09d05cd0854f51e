// A QPU's reads and writes of the addresses above its registers.

#include "devices/vc4/sim/fault.hpp"
#include "devices/vc4/sim/qpu.hpp"
#include "devices/vc4/sim/sfu.hpp"

namespace lanefuse::vc4::sim {

namespace {

Word first_lane(const Vector& value, std::string_view what) {
  if (value.undefined_bits()[0] != 0)
    throw Fault{fmt::format("an undefined value decides {}", what), value.source};
  return value.bits[0];
}

DmaPort::Direction direction_of(bool is_b) { return is_b ? DmaPort::store : DmaPort::load; }

}  // namespace

void Qpu::read_peripheral(std::uint8_t at, bool is_b, Vector& to) {
  if (at == address::uniform) {
    now_ = reads_.read_uniform(to, now_);
  } else if (at == address::vpm) {
    now_ = vpm_.read(to, now_);
  } else if (at != address::number) {
    if (at == address::dma) now_ = dma_.wait(direction_of(is_b), now_);
    to.bits = splat(at == address::vpm_setup && dma_.is_busy(direction_of(is_b), now_) ? 1 : 0);
    to.state = Vector::Defined;
  }
}

void Qpu::write_peripheral(std::uint8_t at, bool is_b, const Vector& value) {
  switch (at) {
    case address::tmu0: return reads_.request(0, value, now_);
    case address::tmu1: return reads_.request(1, value, now_);
    case address::tmu_no_swap: return reads_.set_no_swap(first_lane(value, "tmu_noswap") != 0);
    case address::uniforms_address:
      return reads_.restart_uniforms(first_lane(value, "the address of the uniforms"));
    case address::r5: return write_r5(is_b, value);
    case address::vpm: return vpm_.write(value);
    case address::dma:
      return dma_.start(direction_of(is_b), first_lane(value, "the address of a DMA transfer"),
                        now_);
    case address::vpm_setup: {
      const Word setup = first_lane(value, "a set-up word");
      if ((setup & sign_bit) != 0) return dma_.set_up(direction_of(is_b), setup);
      return is_b ? vpm_.set_up_writes(setup) : vpm_.set_up_reads(setup, now_);
    }
    case address::mutex: has_signalled_ = true; return chip_.ordering.unlock(number_);
    case address::host_interrupt:
      if (first_lane(value, "whether the host is interrupted") == 0) return;
      if (chip_.stores_in_flight != 0)
        fault("the host is interrupted while a DMA store is in flight");
      chip_.has_interrupted_host = true;
      return;
    default: return write_sfu(at, value);
  }
}

void Qpu::write_r5(bool from_lane_0, const Vector& value) {
  const auto spread = [&](const Lanes& lanes) {
    return from_lane_0 ? splat(lanes[0]) : each_lane([&](int i) { return lanes[i & ~3]; });
  };
  Vector& r5 = registers_[slot::r5];
  r5.bits = spread(value.bits);
  r5.set_undefined(spread(value.undefined_bits()), value.source);
}

void Qpu::write_sfu(std::uint8_t function, const Vector& value) {
  // The rules keep r4 from being read before the result is due.
  Vector& r4 = registers_[slot::r4];
  r4.bits = each_lane([&](int i) { return sfu_estimate(function, value.bits[i]); });
  r4.set_undefined(undefined_result(Spread::Lane, nullptr, value, value), value.source);
}

}  // namespace lanefuse::vc4::sim
