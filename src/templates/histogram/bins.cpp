#include "templates/histogram/bins.hpp"

#include "support/bit_types.hpp"

namespace lanefuse::templates::histogram {

namespace {

using ir::Order;

constexpr int see_field = 0xffff;

Expr bits_of(Expr value) {
  return value.dtype() == bool_ ? cast(uint8, value)
                                : bitcast(unsigned_of_size(itemsize(value.dtype())), value);
}

Expr packed(const Field& field, const Totals& totals) {
  if (!field.is_packed()) return totals[field.parts.front()];
  const DType word = field.word.element;
  Exprs words(field.word.lanes, lang::constant(word, 0));
  int offset = 0;
  for (const int part : field.parts) {
    Expr& own = words[offset / 8];
    own = own | (cast(word, bits_of(totals[part])) << (offset % 8 * 8));
    offset += itemsize(totals[part].dtype());
  }
  return pack(words);
}

void unpack(const Field& field, Expr word, const std::vector<DType>& types, Totals& totals) {
  if (!field.is_packed()) {
    totals[field.parts.front()] = word;
    return;
  }
  int offset = 0;
  for (const int part : field.parts) {
    const DType type = types[part];
    const Expr bits =
        cast(unsigned_of_size(itemsize(type)), extract(word, offset / 8) >> (offset % 8 * 8));
    totals[part] = type == bool_ ? bits != 0 : bitcast(type, bits);
    offset += itemsize(type);
  }
}

Expr differ(Expr a, Expr b) {
  const Expr first = extract(a, 0) != extract(b, 0);
  return a.type().lanes == 1 ? first : first | (extract(a, 1) != extract(b, 1));
}

/// The subgroup leaves the loop as one: on a GPU, lanes that leave a spinning loop apart stay
/// apart, and run several times slower.
void retry_together(FunctionRef<Expr()> is_pending, FunctionRef<void()> attempt) {
  lang::while_([&] { return subgroup_reduce(ir::Combine::Or, is_pending()); },
               [&] { lang::if_(is_pending(), attempt); });
}

Expr if_active(Expr active, Expr value, Expr otherwise) {
  return active.exists() ? lang::select(active, value, otherwise) : value;
}

int size_of(ir::Type word) { return itemsize(word.element) * word.lanes; }

}  // namespace

Table Table::make(const BinFormat& format, std::int64_t count, Temporary temporary) {
  Table table;
  for (const Field& field : format.fields)
    table.slots.push_back(temporary(field.word.element, count * field.word.lanes));
  return table;
}

void Table::bind(Bindings& bindings, const BinFormat& format, bool is_written) {
  for (std::size_t field = 0; field < slots.size(); ++field) {
    pointers.push_back(
        bindings.pointer(slots[field], format.fields[field].word.element, is_written));
  }
  bindings.note(brief >= 0);
  if (brief >= 0) brief_pointer = bindings.pointer(brief, uint16, is_written);
  if (locks < 0 || !is_written) return;
  locks_pointer = bindings.pointer(locks, uint32, true);
  lock_mask = bindings.variable(lock_count - 1);
}

Bins::Bins(const BinFormat& format, std::int64_t count) : format_(format) {
  for (const Field& field : format.fields) {
    fields_.push_back(
        lang::allocate(ir::Space::Local, field.word.element, count * field.word.lanes, "bins"));
  }
  if (format.is_locked()) locks_ = lang::allocate(ir::Space::Local, uint32, count, "locks");
}

Bins::Bins(const BinFormat& format, const Frame& frame, const Table& table) : format_(format) {
  for (const int pointer : table.pointers) fields_.push_back(frame.parameter(pointer));
  if (table.brief_pointer >= 0) brief_ = frame.parameter(table.brief_pointer);
  if (table.locks_pointer < 0) return;
  locks_ = frame.parameter(table.locks_pointer);
  lock_mask_ = frame[table.lock_mask];
}

Expr Bins::address(std::size_t field, Expr index) const {
  return lang::builder().ptr_add(fields_[field].value(), index.value(),
                                 size_of(format_.fields[field].word));
}

Totals Bins::get(Expr index) const {
  Totals totals(format_.reducer->types.size());
  for (std::size_t k = 0; k < fields_.size(); ++k) {
    const Field& field = format_.fields[k];
    unpack(field, load(field.word, address(k, index), size_of(field.word)), format_.reducer->types,
           totals);
  }
  return totals;
}

std::vector<Totals> Bins::get_all(const Exprs& indices) const {
  std::vector<Totals> all;
  for (const Expr index : indices)
    all.push_back(brief_.exists()
                      ? Totals{cast(int32, load(uint16, advance(brief_, index, uint16)))}
                      : get(index));
  for (std::size_t k = 0; brief_.exists() && k < all.size(); ++k)
    all[k] = if_value(all[k].front() == see_field, [&] { return get(indices[k]); }, all[k]);
  return all;
}

void Bins::set(Expr index, const Totals& totals) const {
  for (std::size_t k = 0; k < fields_.size(); ++k) {
    const Field& field = format_.fields[k];
    store(address(k, index), packed(field, totals), size_of(field.word));
  }
}

void Bins::set_all(const Frame& frame, Expr first, Expr count,
                   FunctionRef<Totals(Expr)> totals) const {
  constexpr int in_flight = 8;
  if (!brief_.exists()) {
    for_each_shared(frame, count, [&](Expr k) { set(plus(first, k), totals(k)); }, in_flight);
    return;
  }
  const lang::Var greatest(lang::constant(int32, 0));
  const auto set_brief = [&](Expr k) {
    const Expr own = totals(k).front();
    store(advance(brief_, plus(first, k), uint16), cast(uint16, min(own, see_field)));
    greatest.set(max(greatest.get(), own));
  };
  for_each_shared(frame, count, set_brief, in_flight);
  lang::if_(greatest.get() >= see_field, [&] {
    for_each_shared(frame, count, [&](Expr k) {
      const Totals own = totals(k);
      lang::if_(own.front() >= see_field, [&] { set(plus(first, k), own); });
    });
  });
}

void Bins::clear(Expr index) const {
  set(index, neutral(*format_.reducer));
  if (locks_.exists() && !lock_mask_.exists())
    store(advance(locks_, index, uint32), lang::constant(uint32, 0));
}

void Bins::update(Expr index, const Totals& values, Expr active) const {
  if (format_.is_locked()) {
    update_under_lock(index, values, active);
    return;
  }
  if (format_.update() == Update::Plain) {
    when(active, [&] { set(index, combine(format_, get(index), values)); });
    return;
  }
  for (std::size_t k = 0; k < fields_.size(); ++k) {
    const Field& field = format_.fields[k];
    const int part = field.parts.front();
    if (field.update == Update::Hardware) {
      when(active, [&] { atomic(format_.separate[part], address(k, index), values[part]); });
    } else if (field.update == Update::Exchange) {
      exchange(field, address(k, index), values, active);
    } else {
      swap(field, address(k, index), values, active);
    }
  }
}

Expr Bins::combined(const Field& field, Expr word, const Totals& values) const {
  // The parts of other fields are separate, so what stands in for them is dead code.
  Totals totals = values;
  unpack(field, word, format_.reducer->types, totals);
  return packed(field, combine(format_, totals, values));
}

/// An update that changes nothing, as most do for a maximum, writes nothing.
void Bins::swap(const Field& field, Expr place, const Totals& values, Expr active) const {
  const auto read = [&] { return Exprs{atomic_load(field.word, place)}; };
  const Exprs first =
      active.exists() ? if_value(active, read, {lang::from_bits(field.word, 0)}) : read();
  const lang::Var expected(first.front());
  const lang::Var wanted(if_active(active, combined(field, first.front(), values), first.front()));
  retry_together(
      [&] { return differ(wanted.get(), expected.get()); },
      [&] {
        const Expr seen = atomic_cas(place, expected.get(), wanted.get());
        wanted.set(lang::select(differ(seen, expected.get()), combined(field, seen, values), seen));
        expected.set(seen);
      });
}

/// An item leaves the bin neutral while it works. If another has filled it meanwhile, the item gets
/// that total back and carries on with it. So contending items combine their values in parallel,
/// where with compare-and-swap all but one would start again.
void Bins::exchange(const Field& field, Expr place, const Totals& values, Expr active) const {
  const Expr empty = packed(field, neutral(*format_.reducer));
  const lang::Var carried(if_active(active, packed(field, values), empty));
  retry_together([&] { return carried.get() != empty; },
                 [&] {
                   Totals held = values;
                   unpack(field, carried.get(), format_.reducer->types, held);
                   const Expr sum =
                       combined(field, atomic(ir::Combine::Exchange, place, empty), held);
                   carried.set(atomic(ir::Combine::Exchange, place, sum));
                 });
}

/// The lock is taken and released within one attempt. A lane that left the loop holding it would
/// wait for its neighbours, which wait for the lock.
void Bins::update_under_lock(Expr index, const Totals& values, Expr active) const {
  const Expr lock = advance(locks_, lock_mask_.exists() ? index & lock_mask_ : index, uint32);
  const Expr open = lang::constant(uint32, 0);
  const Expr taken = lang::constant(uint32, 1);
  const lang::Var found(if_active(active, taken, open));
  retry_together([&] { return found.get() != open; },
                 [&] {
                   found.set(atomic_cas(lock, open, taken, Order::Acquire));
                   lang::if_(found.get() == open, [&] {
                     set(index, combine(format_, get(index), values));
                     atomic(ir::Combine::Exchange, lock, open, Order::Release);
                   });
                 });
}

Totals combine(const BinFormat& format, const Totals& a, const Totals& b) {
  Exprs arguments = a;
  arguments.insert(arguments.end(), b.begin(), b.end());
  return lang::call(format.reducer->combine->code, arguments);
}

Totals as_bin(const BinFormat& format, const Exprs& values) {
  const std::vector<DType>& types = format.reducer->types;
  if (values.empty()) return {lang::constant(types.front(), 1)};
  Totals totals;
  for (const Expr value : values) totals.push_back(cast(types[totals.size()], value));
  return totals;
}

Expr is_neutral(const BinFormat& format, const Totals& totals) {
  const Totals neutrals = neutral(*format.reducer);
  Expr all;
  for (std::size_t part = 0; part < totals.size(); ++part)
    all = both(all, bits_of(totals[part]) == bits_of(neutrals[part]));
  return all;
}

void for_each_shared(const Frame& frame, Expr count, FunctionRef<void(Expr)> body, int unroll) {
  const int size = frame.structure().group_size;
  const Expr item = frame.query(ir::Op::LocalId);
  const Expr whole = unroll > 1 ? count & (-size * unroll) : frame.index(0);
  // Loops that are the same for all items keep their accesses consecutive on SIMD cores.
  if (unroll > 1) {
    lang::for_(frame.index(0), whole, size * unroll, [&](Expr first) {
      for (int k = 0; k < unroll; ++k) body(plus(plus(first, item), k * size));
    });
  }
  lang::for_(whole, count, size, [&](Expr first) {
    const Expr own = plus(first, item);
    lang::if_(own < count, [&] { body(own); });
  });
}

}  // namespace lanefuse::templates::histogram
