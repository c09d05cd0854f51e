// The loop becomes two. The inner one fills a row of the VPM for each store and trip, and the outer
// one then starts a transfer for each store.

#include <algorithm>

#include "devices/vc4/compiler/lowering/accesses.hpp"
#include "devices/vc4/compiler/lowering/aliasing.hpp"
#include "devices/vc4/compiler/lowering/polynomial.hpp"
#include "devices/vc4/compiler/lowering/steps.hpp"
#include "devices/vc4/compiler/lowering/transfers.hpp"
#include "devices/vc4/compiler/lowering/transform.hpp"
#include "devices/vc4/compiler/lowering/trip_count.hpp"
#include "devices/vc4/compiler/ports.hpp"
#include "devices/vc4/compiler/setups.hpp"
#include "devices/vc4/compiler/timing.hpp"
#include "passes/rewrite.hpp"

namespace lanefuse::vc4::compiler {

using namespace lang;
using ir::Instruction;
using ir::Op;
using ir::Value;

namespace {

constexpr int max_size = 400;
constexpr int max_rows = 16;

struct Stream {
  const Instruction* store;
  Polynomial address;
  /// From one trip's row to the next one's.
  Polynomial stride;
};

class Batcher {
 public:
  Batcher(const TestedLoop& loop, const Polynomials& polynomials, const Aliasing& aliasing,
          Resources& resources)
      : loop_(loop), polynomials_(polynomials), aliasing_(aliasing), resources_(resources) {}

  bool plan() {
    if (!find_streams() || passes::contains(loop_.loop->regions[0], [&](const Instruction& each) {
          return needs_stores_done(each);
        })) {
      return false;
    }
    const int streams = static_cast<int>(streams_.size());
    // Each trip's share of the transfers, for batches that fill so many rows.
    const auto transfers = [&](int rows) {
      return streams * (timing::store_start / std::max(rows / streams, 1) + timing::store_row);
    };
    batch_ =
        timing::best_rows(static_cast<double>(loop_.body.size()), max_rows, 0, transfers) / streams;
    return batch_ > 1;
  }

  void record(const TripCount& trips) {
    resources_.store_rows =
        std::max(resources_.store_rows, batch_ * static_cast<int>(streams_.size()));
    block_for(*loop_.loop, [&] {
      std::vector<Value> initial = loop_.loop->operands;
      initial.push_back(trips.record(loop_, polynomials_.definitions()).value());
      const std::vector<Value> last = builder().loop(
          initial, argument_types(), [&](ir::Label label, std::span<const Value> all) {
            const std::span arguments = all.first(all.size() - 1);
            const Expr left = all.back();
            if_(left == 0, [&] { builder().exit(label, {arguments.begin(), arguments.end()}); });
            const Expr count = cast(uint32, min(cast(int32, left), largest_batch()));
            std::vector<Value> next = record_batch(arguments, count);
            next.push_back((left - count).value());
            return next;
          });
      Trip(loop_, polynomials_.definitions(), last).leave();
    });
  }

 private:
  [[nodiscard]] std::optional<Polynomial> step_of(Value value) const {
    return polynomials_.step(polynomials_.of(value), *loop_.loop);
  }

  bool find_streams() {
    for (const Instruction& each : loop_.body) {
      if (each.op != Op::Store || port_of(each)) continue;
      const Access store(each);
      const std::optional<Polynomial> stride = step_of(each.operands[0]);
      if (!store.is_whole_row() || !stride || !loop_.is_arithmetic(each.operands[0])) return false;
      const Stream stream = {&each, polynomials_.of(each.operands[0]), *stride};
      const std::uint32_t gap = (*stride - store.type.bytes(32)).constant().value_or(0);
      const auto collides = [&](const Stream& other) { return may_collide(stream, other); };
      if (gap > setup::max_store_gap || std::ranges::any_of(streams_, collides)) return false;
      streams_.push_back(stream);
    }
    return !streams_.empty();
  }

  /// Batches change the order of two streams' rows, so those must never be the same memory.
  [[nodiscard]] bool may_collide(const Stream& later, const Stream& earlier) const {
    if (!aliasing_.may_alias(later.store->operands[0], earlier.store->operands[0])) return false;
    const std::optional<std::uint32_t> stride = later.stride.constant();
    const std::optional<std::uint32_t> distance = (later.address - earlier.address).constant();
    if (!stride || !distance || later.stride != earlier.stride || *distance > *stride) return true;
    return std::cmp_less(*distance, Access(*earlier.store).type.bytes(32)) ||
           std::cmp_less(*stride - *distance, Access(*later.store).type.bytes(32));
  }

  [[nodiscard]] bool needs_stores_done(const Instruction& each) const {
    if (port_of(each) || tmu_of(each)) return false;
    if (synchronises(each)) return true;
    if (each.op == Op::Store)
      return std::ranges::find(streams_, &each, &Stream::store) == streams_.end();
    return each.op == Op::Load && std::ranges::any_of(streams_, [&](const Stream& stream) {
             return aliasing_.may_alias(each.operands[0], stream.store->operands[0]);
           });
  }

  [[nodiscard]] std::vector<ir::Type> argument_types() const {
    std::vector<ir::Type> types;
    for (const Value argument : loop_.arguments()) types.push_back(argument.type);
    return types;
  }

  static Expr gap(const Stream& stream) {
    return (stream.stride - Access(*stream.store).type.bytes(32)).record();
  }

  /// A gap that is known only at the launch may be too wide, or negative.
  [[nodiscard]] Expr largest_batch() const {
    Expr size = constant(int32, batch_);
    for (const Stream& stream : streams_)
      size = select(gap(stream) <= setup::max_store_gap, size, 1);
    return size;
  }

  /// Gives the arguments of the trip after it.
  std::vector<Value> record_batch(std::span<const Value> arguments, Expr count) {
    Trip first(loop_, polynomials_.definitions(), arguments);
    std::vector<Value> initial(arguments.begin(), arguments.end());
    // The row counts up to 0, which the addition itself can test.
    initial.push_back((-count).value());
    wait_for(Port::Store);
    std::vector<Value> next =
        builder().loop(initial, argument_types(), [&](ir::Label label, std::span<const Value> all) {
          std::vector<Value> after = fill_rows(all.first(arguments.size()), count, all.back());
          const Expr row = Expr(all.back()) + 1;
          if_(row == 0, [&] { builder().exit(label, after); });
          after.push_back(row.value());
          return after;
        });
    for (int s = 0; s < std::ssize(streams_); ++s) {
      const Access store(*streams_[s].store);
      builder().set_location(streams_[s].store->location);
      Transfers(store.bytes, resources_)
          .store_rows(s * batch_, count, store.type.lanes,
                      cast(uint32, first[store.pointer.value()]),
                      gap(streams_[s]) & setup::max_store_gap, s == 0);
    }
    // A counter that the inner loop has no other use for then vanishes from it.
    for (std::size_t i = 0; i < next.size(); ++i) {
      const std::optional<Polynomial> step = step_of(loop_.arguments()[i]);
      if (!step || !step->constant() || (next[i].type != int32 && next[i].type != uint32)) continue;
      next[i] = (Expr(arguments[i]) + cast(next[i].type, (count & 31) * step->record())).value();
    }
    return next;
  }

  std::vector<Value> fill_rows(std::span<const Value> arguments, Expr count, Expr row) {
    Trip trip(loop_, polynomials_.definitions(), arguments);
    int first_row = 0;
    for (const Instruction& each : loop_.body) {
      if (each.op != Op::Store || port_of(each)) {
        trip.copy(each);
        continue;
      }
      builder().set_location(each.location);
      Transfers(Access(each).bytes, resources_)
          .write_row(trip[each.operands[1]], count + first_row, row);
      first_row += batch_;
    }
    return trip[loop_.repeat->operands];
  }

  const TestedLoop& loop_;
  const Polynomials& polynomials_;
  const Aliasing& aliasing_;
  Resources& resources_;
  std::vector<Stream> streams_;
  /// In trips.
  int batch_ = 1;
};

}  // namespace

void batch_stores(ir::Function& kernel, Resources& resources) {
  const Polynomials polynomials(kernel);
  const Aliasing aliasing(kernel, resources.overlaps);
  transform(kernel, [&](const Instruction& each) {
    const std::optional<TestedLoop> loop = TestedLoop::match(each);
    if (!loop || !loop->is_plain(max_size)) return false;
    const std::optional<TripCount> trips = TripCount::match(*loop, polynomials);
    if (!trips) return false;
    Batcher batcher(*loop, polynomials, aliasing, resources);
    const bool gains = batcher.plan();
    if (gains) batcher.record(*trips);
    return gains;
  });
}

}  // namespace lanefuse::vc4::compiler
