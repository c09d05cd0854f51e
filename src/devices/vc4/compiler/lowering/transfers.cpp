// Each works out all its words first, so that nothing comes between its accesses of the ports.

#include "devices/vc4/compiler/lowering/transfers.hpp"

#include "devices/vc4/compiler/lowering/accesses.hpp"
#include "devices/vc4/compiler/lowering/transform.hpp"
#include "devices/vc4/compiler/ports.hpp"
#include "devices/vc4/compiler/setups.hpp"
#include "devices/vc4/isa/instruction.hpp"

namespace lanefuse::vc4::compiler {

using namespace lang;

namespace {

void start_store(Expr basic, Expr gap, Expr address, bool is_idle) {
  const Expr second = gap.exists() ? gap + setup::store_gap : Expr();
  if (!is_idle) wait_for(Port::Store);
  write_port(Port::WriteSetup, basic);
  if (second.exists()) write_port(Port::WriteSetup, second);
  write_port(Port::Store, address);
}

void load_and_wait(Expr basic, Expr second, Expr address) {
  write_port(Port::ReadSetup, basic);
  if (second.exists()) write_port(Port::ReadSetup, second);
  write_port(Port::Load, address);
  wait_for(Port::Load);
}

}  // namespace

Expr Transfers::row_field(Expr row, int shift) const {
  return (resources_.uniform(Uniform::Kind::FirstVpmRow) << shift) + (row << shift);
}

Expr Transfers::column(Expr element) const { return element >> setup::vpm_row_shift(bytes_); }

Expr Transfers::place(Expr element) const { return element & (4 / bytes_ - 1); }

void Transfers::write_row(Expr value, Expr row, Expr more) const {
  const int shift = setup::vpm_row_shift(bytes_);
  const Expr where = row_field(row, shift) + setup::vpm(bytes_) + (more << shift);
  write_port(Port::WriteSetup, where);
  write_port(Port::Vpm, value);
}

Exprs Transfers::read_rows(ir::Type type, int first, int count) const {
  write_port(Port::ReadSetup,
             row_field(word(first), setup::vpm_row_shift(bytes_)) + setup::vpm(bytes_, count));
  Exprs rows(count);
  for (Expr& row : rows)
    row = read_port(Port::Vpm, {uint32, type.is_vector() ? type.lanes : lane_count});
  for (Expr& row : rows) row = from_words(type, type.is_vector() ? row : extract(row, 0));
  return rows;
}

void Transfers::store_run(Run run, Expr address, std::uint32_t stride, bool is_idle) const {
  const bool is_dense = std::cmp_equal(stride, bytes_);
  const Expr rows = is_dense ? word(1) : run.count;
  const Expr length = is_dense ? run.count : word(1);
  const Expr own = word(setup::store(bytes_, is_dense)) + (rows << setup::store_rows_shift) +
                   (length << setup::store_length_shift) +
                   (column(run.first) << setup::store_column_shift) + place(run.first);
  start_store(row_field(word(0), setup::store_row_shift) + own,
              is_dense ? Expr() : word(stride - bytes_), address, is_idle);
}

void Transfers::store_rows(int first, Expr count, int length, Expr address, Expr gap,
                           bool is_idle) const {
  const Expr fixed = row_field(word(first), setup::store_row_shift) +
                     (setup::store(bytes_, true) + (length << setup::store_length_shift));
  start_store(fixed + (count << setup::store_rows_shift), gap, address, is_idle);
}

void Transfers::load_run(Expr row, Run run, Expr address) const {
  const Expr own = word(setup::load(bytes_, 1) + setup::any_pitch) +
                   ((run.count & 15) << setup::load_length_shift) +
                   (place(run.first) << setup::load_place_shift) + column(run.first);
  load_and_wait(row_field(row, setup::load_row_shift) + own, {}, address);
}

Expr Transfers::can_load_with(Expr pitch) {
  return (pitch <= setup::max_load_pitch) |
         ((pitch <= setup::max_shifted_pitch) & ((pitch & (pitch - 1)) == 0));
}

void Transfers::load_rows(int first, int count, int length, Expr address, Expr pitch) const {
  const Expr doublings = std::countl_zero(8U) - apply(ir::Op::Clz, {pitch});
  const Expr own = select(pitch > setup::max_load_pitch, doublings << setup::load_pitch_shift, 0) +
                   (setup::load(bytes_, count) + ((length & 15) << setup::load_length_shift));
  const Expr second = (pitch & setup::max_load_pitch) + setup::load_pitch;
  load_and_wait(row_field(word(first), setup::load_row_shift) + own, second, address);
}

}  // namespace lanefuse::vc4::compiler
