#include "devices/vc4/sim/vpm_port.hpp"

#include <algorithm>
#include <utility>

#include "devices/vc4/sim/fault.hpp"

namespace lanefuse::vc4::sim {

VpmPort::Stream::Stream(Word setup)
    : address(field(setup, 0, 8)),
      stride(count_field(setup, 12, 6)),
      bytes(1 << field(setup, 8, 2)),
      is_horizontal(field(setup, 11, 1) != 0),
      is_laned(field(setup, 10, 1) != 0),
      vectors(count_field(setup, 20, 4)) {
  if (field(setup, 30, 2) != 0 || bytes > word_bytes)
    fault("the set-up word {:#x} is reserved", setup);
}

template <class Visit>
void VpmPort::Stream::each_run(const Visit& visit) const {
  if (is_plain()) return visit(address % vpm_rows * vpm_row_bytes, 0, vpm_row_bytes);
  const int parts = word_bytes / bytes;
  const int part = address % parts;
  const int place = address / parts % vpm_rows;
  const int first = is_horizontal
                        ? place * vpm_row_bytes
                        : (place & 0x30) * vpm_row_bytes + place % lane_count * word_bytes;
  const int word_pitch = is_horizontal ? word_bytes : vpm_row_bytes;
  for (int lane = 0; lane < lane_count; ++lane) {
    const int at = is_laned ? lane * word_bytes + part * bytes : (part * lane_count + lane) * bytes;
    visit(first + at / word_bytes * word_pitch + at % word_bytes, lane, bytes);
  }
}

namespace {

/// Gathers runs into one call of `touch(row, columns)` for each row.
template <class Stream, class Touch>
void each_row(const Stream& stream, const Touch& touch) {
  int row = -1;
  Columns columns = 0;
  stream.each_run([&](int offset, int /*lane*/, int bytes) {
    if (row >= 0 && row != offset / vpm_row_bytes) touch(row, std::exchange(columns, 0));
    row = offset / vpm_row_bytes;
    columns |= columns_of(offset % vpm_row_bytes, bytes);
  });
  touch(row, columns);
}

}  // namespace

void VpmPort::set_up_reads(Word setup, Time now) {
  if (unread_vectors() > 1) {
    fault("VPM reads are set up while {} vectors are still to be read", unread_vectors());
  }
  Stream& stream = reading_.vectors == 0 ? reading_ : queued_;
  stream = Stream(setup);
  stream.ready_at = now + chip_.options.timing.vpm_latency;
  // The first vector is fetched at once.
  each_row(stream,
           [&](int row, Columns columns) { chip_.vpm.check(qpu_, Vpm::Read, row, columns); });
}

void VpmPort::set_up_writes(Word setup) { writing_.emplace(setup); }

Time VpmPort::read(Vector& to, Time now) {
  if (reading_.vectors == 0) fault("the VPM is read with no vector set up to be read");
  Vpm& vpm = chip_.vpm;
  Source source = no_source;
  each_row(reading_, [&](int row, Columns columns) {
    vpm.check(qpu_, Vpm::Read, row, columns);
    vpm.record(qpu_, Vpm::Read, row, columns);
    source = std::max(source, vpm.sources[row]);
  });
  Lanes undefined = {};
  to.bits = {};
  reading_.each_run([&](int offset, int lane, int bytes) {
    copy_run(&to.bits[lane], &vpm.data[offset], bytes);
    copy_run(&undefined[lane], &vpm.undefined[offset], bytes);
  });
  to.set_undefined(undefined, source);
  now = std::max(now, reading_.ready_at);
  reading_.address += reading_.stride;
  if (--reading_.vectors == 0) reading_ = std::exchange(queued_, {});
  return now;
}

void VpmPort::write(const Vector& from) {
  if (!writing_) fault("the VPM is written before writes are set up");
  Vpm& vpm = chip_.vpm;
  each_row(*writing_, [&](int row, Columns columns) {
    vpm.check(qpu_, Vpm::Write, row, columns);
    vpm.record(qpu_, Vpm::Write, row, columns);
    vpm.sources[row] = from.source_or(writing_->is_plain() ? no_source : vpm.sources[row]);
  });
  const Lanes& undefined = from.undefined_bits();
  writing_->each_run([&](int offset, int lane, int bytes) {
    copy_run(&vpm.data[offset], &from.bits[lane], bytes);
    copy_run(&vpm.undefined[offset], &undefined[lane], bytes);
  });
  writing_->address = (writing_->address + writing_->stride) % 256;
}

}  // namespace lanefuse::vc4::sim
