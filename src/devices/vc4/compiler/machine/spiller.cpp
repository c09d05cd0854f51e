#include "devices/vc4/compiler/machine/spiller.hpp"

#include <algorithm>
#include <map>

#include "devices/vc4/compiler/setups.hpp"
#include "support/integers.hpp"

namespace lanefuse::vc4::compiler {

namespace {

constexpr int vector_bytes = 4 * lane_count;

constexpr Operand scratch = in_b(file_registers - 1);
/// The QPU's first row, as each kind of set-up word takes it.
constexpr Operand vpm_row = in_b(file_registers - 2);
constexpr Operand load_row = in_b(file_registers - 3);
constexpr Operand store_row = in_b(file_registers - 4);

/// Spill code between these two would undo what the first has set up.
bool are_bound(const Operation& first, const Operation& second) {
  const Operand vpm = peripheral(address::vpm);
  return first.result == in_a(address::vpm_setup) || first.result == in_b(address::vpm_setup) ||
         first.result == in_a(address::dma) || first.result == spare ||
         (first.a == vpm && second.a == vpm);
}

Operation wait_for_load() { return move({}, in_a(address::dma)); }
Operation wait_for_store() { return move({}, in_b(address::dma)); }

}  // namespace

std::vector<std::optional<Operation>> Spiller::constants() const {
  std::vector<std::optional<Operation>> makers(code_.virtual_count);
  std::vector<int> writes(code_.virtual_count);
  code_.for_each_operation([&](const Operation& each) {
    if (!each.result.is_virtual()) return;
    const bool is_constant = each.kind == Operation::Kind::LoadImmediate ||
                             (each.is_copy() && (each.a == lane_number || each.a.is_immediate()));
    const bool is_only = ++writes[each.result.index] == 1 && !each.sets_flags;
    makers[each.result.index] = is_constant && is_only ? std::optional(each) : std::nullopt;
  });
  return makers;
}

void Spiller::reserve_memory() {
  staging_row_ = binary_.vpm_rows++;
  row_limit_ = vpm_rows / std::min(qpu_count, vpm_rows / binary_.vpm_rows);
  binary_.scratch_bytes = round_up(binary_.scratch_bytes, vector_bytes);
  binary_.uniforms.insert(binary_.uniforms.begin(),
                          {{Uniform::Kind::Scratch}, {Uniform::Kind::FirstVpmRow}});
  const Operand uniform = peripheral(address::uniform);
  std::vector<Operation>& entry = code_.blocks[0].operations;
  entry.insert(entry.begin(),
               {move(scratch, uniform), move(spare, uniform), move(vpm_row, spare),
                alu(AddOp::Shl, load_row, spare, immediate(setup::load_row_shift)),
                alu(AddOp::Shl, store_row, spare, immediate(setup::store_row_shift))});
}

Spiller::Home Spiller::new_home() {
  if (binary_.vpm_rows < row_limit_) return {.is_spilled = true, .row = binary_.vpm_rows++};
  const auto offset = static_cast<std::uint32_t>(binary_.scratch_bytes);
  binary_.scratch_bytes += vector_bytes;
  return {.is_spilled = true, .offset = offset};
}

void Spiller::spill(std::span<const std::uint32_t> registers) {
  const std::vector<std::optional<Operation>> makers = constants();
  const auto needs_memory = [&](std::uint32_t v) { return !makers[v]; };
  // That takes registers too, so only the next round can tell what should have the few rows.
  if (!has_memory() && std::ranges::any_of(registers, needs_memory)) return reserve_memory();
  homes_.assign(code_.virtual_count, {});
  for (const std::uint32_t v : registers)
    homes_[v] = makers[v] ? Home{true, makers[v]} : new_home();

  for (Block& block : code_.blocks) {
    for (std::span rest = block.operations; !rest.empty();) {
      std::size_t count = 1;
      while (count < rest.size() && are_bound(rest[count - 1], rest[count])) ++count;
      rewrite(rest.first(count));
      rest = rest.subspan(count);
    }
    block.operations = std::exchange(rewritten_, {});
  }
}

void Spiller::rewrite(std::span<Operation> group) {
  const auto is_spilled = [&](Operand at) {
    return at.is_virtual() && homes_[at.index].is_spilled;
  };
  if (is_spilled(group[0].result) && homes_[group[0].result.index].constant) return;

  std::map<std::uint32_t, Operand> stand_ins;
  std::vector<std::uint32_t> written;
  for (Operation& each : group) {
    const Operand result = each.result;
    for_each_read(each, [&](Operand& read) {
      if (!is_spilled(read)) return;
      const auto [entry, is_new] = stand_ins.try_emplace(read.index);
      if (is_new) fetch(entry->second = code_.new_virtual(), homes_[read.index]);
      read = entry->second;
    });
    if (!is_spilled(result)) continue;
    if (!each.is_conditional()) each.result = stand_ins[result.index] = code_.new_virtual();
    written.push_back(result.index);
  }
  rewritten_.insert(rewritten_.end(), group.begin(), group.end());
  for (const std::uint32_t v : written) put(stand_ins[v], homes_[v]);
}

void Spiller::write_sum(Operand port, std::uint32_t bits, Operand base) {
  rewritten_.push_back(load_immediate(spare, bits));
  rewritten_.push_back(alu(AddOp::Add, port, spare, base));
}

void Spiller::fetch(Operand to, const Home& home) {
  if (home.constant) {
    rewritten_.push_back(*home.constant);
    rewritten_.back().result = to;
    return;
  }
  const int row = home.row.value_or(staging_row_.value_or(0));
  if (!home.row) {
    write_sum(in_a(address::vpm_setup),
              setup::load(4, 1) + setup::any_pitch + (row << setup::load_row_shift), load_row);
    write_sum(in_a(address::dma), home.offset, scratch);
    rewritten_.push_back(wait_for_load());
  }
  write_sum(in_a(address::vpm_setup), setup::vpm(4, 1) + row, vpm_row);
  rewritten_.push_back(move(to, peripheral(address::vpm)));
}

void Spiller::put(Operand from, const Home& home) {
  const int row = home.row.value_or(staging_row_.value_or(0));
  write_sum(in_b(address::vpm_setup), setup::vpm(4) + row, vpm_row);
  rewritten_.push_back(move(peripheral(address::vpm), from));
  if (home.row) return;
  rewritten_.push_back(wait_for_store());
  write_sum(in_b(address::vpm_setup),
            setup::store(4, true) + (1 << setup::store_rows_shift) +
                (lane_count << setup::store_length_shift) + (row << setup::store_row_shift),
            store_row);
  write_sum(in_b(address::dma), home.offset, scratch);
  rewritten_.push_back(wait_for_store());
}

}  // namespace lanefuse::vc4::compiler
