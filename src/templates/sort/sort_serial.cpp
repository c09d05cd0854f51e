#include "templates/sort/sort_routine.hpp"

namespace lanefuse::templates {

namespace {

class SortSerial final : public SortRoutine {
 public:
  using SortRoutine::SortRoutine;

  [[nodiscard]] std::string_view name() const override {
    return job().kind == SortJob::Kind::Count ? "count_digits" : "partition";
  }

  void record(const Frame& frame) const override {
    const DType index_type = job().index_type();
    const int digits = 1 << job().bits;
    const LocalArray places(index_type, digits, "places");
    const Unit unit = own_unit(frame);
    const auto for_each_digit = [&](FunctionRef<void(Expr)> visit) {
      lang::for_(frame.index(0), digits, 1, visit);
    };
    // Gives each key its digit's place, and moves that place on.
    const auto for_each_key = [&](FunctionRef<void(Expr, Expr, Expr)> visit) {
      lang::for_(unit.range.begin, unit.range.end, 1, [&](Expr position) {
        const Expr key = key_at(frame, unit.origin, position);
        const Expr own = digit(key, shift(frame), job().bits);
        const Expr place = places.get(own);
        places.set(own, plus(place, 1));
        visit(position, key, place);
      });
    };

    if (job().kind == SortJob::Kind::Count || job().table == -1) {
      for_each_digit([&](Expr own) { places.set(own, 0); });
      for_each_key([](Expr, Expr, Expr) {});
    }
    if (job().kind == SortJob::Kind::Count) {
      for_each_digit([&](Expr own) { store(table_entry(frame, unit, own), places.get(own)); });
      return;
    }
    const lang::Var start(unit.origin);
    for_each_digit([&](Expr own) {
      if (job().table == -1) {
        const Expr count = places.get(own);
        places.set(own, start.get());
        start.set(plus(start.get(), count));
        return;
      }
      lang::if_((own | unit.chunk) != 0, [&] {
        const Expr previous = advance(table_entry(frame, unit, own), frame.index(-1), index_type);
        start.set(plus(unit.origin, load(index_type, previous)));
      });
      places.set(own, start.get());
    });
    for_each_key([&](Expr position, Expr key, Expr place) {
      put(frame, place, key, order_at(frame, unit.origin, position));
    });
  }
};

}  // namespace

Instance item_by_item(const SortJob& job, const backend::Traits& traits) {
  return launch_of(std::make_shared<SortSerial>(job), job, traits, 1, job.rows * job.chunks());
}

}  // namespace lanefuse::templates
