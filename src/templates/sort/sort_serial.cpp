// The lanes of a subgroup work out the digits of a batch of keys, and then one places them in turn.

#include "templates/sort/sort_routine.hpp"

namespace lanefuse::templates {

namespace {

constexpr int batch_size = 128;
constexpr int unroll = 4;

class SortSerial final : public SortRoutine {
 public:
  using SortRoutine::SortRoutine;

  [[nodiscard]] std::string_view name() const override {
    return job().kind == SortJob::Kind::Count ? "count_digits" : "partition";
  }

  void record(const Frame& frame) const override {
    const Pass pass{frame,
                    own_unit(frame),
                    {job().index_type(), 1 << job().bits, "places"},
                    {uint32, batch_size, "digits"}};
    if (job().kind == SortJob::Kind::Count || job().table == -1) {
      alone(pass, 1 << job().bits, [&](Expr own) { pass.places.set(own, 0); });
      place_keys(pass, false);
    }
    if (job().kind == SortJob::Kind::Count) {
      alone(pass, 1 << job().bits,
            [&](Expr own) { store(table_entry(frame, pass.unit, own), pass.places.get(own)); });
      return;
    }
    find_starts(pass);
    place_keys(pass, true);
  }

 private:
  struct Pass {
    const Frame& frame;
    Unit unit;
    /// By digit: where its next key goes.
    LocalArray places;
    LocalArray digits;
  };

  static Expr is_first_lane(const Pass& pass) { return pass.frame.query(ir::Op::LocalId) == 0; }

  static void alone(const Pass& pass, lang::Term count, FunctionRef<void(Expr)> visit) {
    lang::if_(is_first_lane(pass), [&] { lang::for_(pass.frame.index(0), count, 1, visit); });
  }

  /// Gives each of a few keys its digit's place, and moves that place on. The loads come first,
  /// since a core may hold them back while the address of any earlier store is unknown.
  void place_some(const Pass& pass, Expr batch, Expr first, int count, bool moves) const {
    const Frame& frame = pass.frame;
    Exprs digits;
    Exprs keys;
    Exprs orders;
    for (int k = 0; k < count; ++k) {
      digits.push_back(pass.digits.from(first).get(k));
      keys.push_back(key_at(frame, pass.unit.origin, plus(plus(batch, first), k)));
      orders.push_back(order_at(frame, pass.unit.origin, plus(plus(batch, first), k)));
    }
    Exprs places;
    for (const Expr own : digits)
      pass.places.set(own, plus(places.emplace_back(pass.places.get(own)), 1));
    for (int k = 0; moves && k < count; ++k) put(frame, places[k], keys[k], orders[k]);
  }

  void place_keys(const Pass& pass, bool moves) const {
    const Frame& frame = pass.frame;
    const int lanes = frame.structure().group_size;
    lang::for_(pass.unit.range.begin, pass.unit.range.end, batch_size, [&](Expr first) {
      const Expr count = min(batch_size, minus(pass.unit.range.end, first));
      lang::for_(frame.index(0), count, lanes, [&](Expr done) {
        const Expr own = plus(done, frame.query(ir::Op::LocalId));
        const auto read = [&] { return Exprs{key_at(frame, pass.unit.origin, plus(first, own))}; };
        const Expr key = if_value(own < count, read, {lang::from_bits(job().type, 0)}).front();
        pass.digits.set(own, digit(key, shift(frame), job().bits));
      });
      lang::barrier();
      lang::if_(is_first_lane(pass), [&] {
        const Expr whole = count & -unroll;
        lang::for_(frame.index(0), whole, unroll,
                   [&](Expr at) { place_some(pass, first, at, unroll, moves); });
        lang::for_(whole, count, 1, [&](Expr at) { place_some(pass, first, at, 1, moves); });
      });
      lang::barrier();
    });
  }

  void find_starts(const Pass& pass) const {
    const DType type = job().index_type();
    const Unit& unit = pass.unit;
    lang::if_(is_first_lane(pass), [&] {
      const lang::Var start(unit.origin);
      lang::for_(pass.frame.index(0), 1 << job().bits, 1, [&](Expr own) {
        if (job().table == -1) {
          const Expr count = pass.places.get(own);
          pass.places.set(own, start.get());
          start.set(plus(start.get(), count));
          return;
        }
        lang::if_((own | unit.chunk) != 0, [&] {
          const Expr entry = table_entry(pass.frame, unit, own);
          start.set(plus(unit.origin, load(type, advance(entry, pass.frame.index(-1), type))));
        });
        pass.places.set(own, start.get());
      });
    });
  }
};

}  // namespace

Instance key_by_key(const SortJob& job, const backend::Traits& traits) {
  return launch_of(std::make_shared<SortSerial>(job), job, traits, traits.subgroup_size,
                   job.rows * job.chunks());
}

}  // namespace lanefuse::templates
