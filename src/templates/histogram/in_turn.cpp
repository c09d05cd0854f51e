#include "templates/histogram/in_turn.hpp"

namespace lanefuse::templates::histogram {

namespace {

/// One value for each entry of each lane.
class Staged {
 public:
  Staged(const Frame& frame, const Exprs& values) : type_(values.front().dtype()) {
    const int lanes = frame.structure().subgroup_size;
    memory_ = lang::allocate(ir::Space::Local, type_, lanes * std::ssize(values), "staged");
    for (int k = 0; k < std::ssize(values); ++k)
      store(advance(memory_, plus(frame.query(ir::Op::LocalId), k * lanes), type_), values[k]);
  }

  Expr operator[](Expr at) const { return load(type_, advance(memory_, at, type_)); }

 private:
  DType type_;
  Expr memory_;
};

}  // namespace

void update_in_turn(const Frame& frame, const BinFormat& format, const Bins& bins,
                    const std::vector<Entry>& entries) {
  const int lanes = frame.structure().subgroup_size;
  const int count = lanes * static_cast<int>(entries.size());
  Exprs own_places;
  std::vector<Exprs> own_values(entries.front().values.size());
  Expr all_valid;
  for (const Entry& entry : entries) {
    own_places.push_back(entry.valid.exists() ? select(entry.valid, entry.bin, -1) : entry.bin);
    const Totals parts = as_bin(format, entry.values);
    for (std::size_t part = 0; part < own_values.size(); ++part)
      own_values[part].push_back(parts[part]);
    all_valid = both(all_valid, entry.valid);
  }
  const Staged places(frame, own_places);
  std::vector<Staged> values;
  values.reserve(own_values.size());
  for (const Exprs& part : own_values) values.emplace_back(frame, part);
  if (all_valid.exists()) all_valid = subgroup_reduce(ir::Combine::And, all_valid);

  const auto for_each_entry = [&](FunctionRef<void(Expr)> visit) {
    lang::for_(frame.index(0), count, lanes, [&](Expr first) {
      for (int k = 0; k < lanes; ++k) visit(plus(first, k));
    });
  };
  const auto update = [&](Expr at) {
    Exprs parts;
    for (const Staged& part : values) parts.push_back(part[at]);
    bins.update(places[at], as_bin(format, parts));
  };
  // Listing the inputs to keep takes no branch, so misses in the cache can still overlap.
  const auto update_some = [&] {
    const DType index = frame.instance().index_type();
    const Expr list = lang::allocate(ir::Space::Local, index, count, "kept");
    const lang::Var kept(frame.index(0));
    for_each_entry([&](Expr at) {
      store(advance(list, kept.get(), index), at);
      kept.set(plus(kept.get(), cast(index, places[at] >= 0)));
    });
    lang::for_(frame.index(0), kept.get(), 1,
               [&](Expr at) { update(load(index, advance(list, at, index))); });
  };
  lang::barrier();
  lang::if_(frame.query(ir::Op::LocalId) == 0, [&] {
    if (all_valid.exists()) {
      lang::if_(all_valid, [&] { for_each_entry(update); }, update_some);
    } else {
      for_each_entry(update);
    }
  });
  lang::barrier();
}

}  // namespace lanefuse::templates::histogram
