#include "templates/histogram/bins.hpp"

#include "ir/evaluate.hpp"

namespace lanefuse::templates::histogram {

namespace {

using ir::Order;

DType unsigned_like(DType type) {
  const int bytes = itemsize(type);
  return bytes == 1 ? uint8 : bytes == 2 ? uint16 : bytes == 4 ? uint32 : uint64;
}

Expr bits_of(Expr value) {
  return value.dtype() == bool_ ? cast(uint8, value) : bitcast(unsigned_like(value.dtype()), value);
}

Expr packed(const Field& field, const Totals& totals) {
  if (field.update != Update::Swap) return totals[field.parts.front()];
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
  if (field.update != Update::Swap) {
    totals[field.parts.front()] = word;
    return;
  }
  int offset = 0;
  for (const int part : field.parts) {
    const DType type = types[part];
    const Expr bits = cast(unsigned_like(type), extract(word, offset / 8) >> (offset % 8 * 8));
    totals[part] = type == bool_ ? bits != 0 : bitcast(type, bits);
    offset += itemsize(type);
  }
}

Expr differ(Expr a, Expr b) {
  const Expr first = extract(a, 0) != extract(b, 0);
  return a.type().lanes == 1 ? first : first | (extract(a, 1) != extract(b, 1));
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

void Bins::set(Expr index, const Totals& totals) const {
  for (std::size_t k = 0; k < fields_.size(); ++k) {
    const Field& field = format_.fields[k];
    store(address(k, index), packed(field, totals), size_of(field.word));
  }
}

void Bins::clear(Expr index) const {
  set(index, neutral(*format_.reducer));
  if (locks_.exists() && !lock_mask_.exists())
    store(advance(locks_, index, uint32), lang::constant(uint32, 0));
}

void Bins::update(Expr index, const Totals& values) const {
  if (format_.update() == Update::Plain) {
    set(index, combine(format_, get(index), values));
  } else if (format_.is_locked()) {
    update_under_lock(index, values);
  } else {
    for (std::size_t k = 0; k < fields_.size(); ++k) {
      const Field& field = format_.fields[k];
      const int part = field.parts.front();
      if (field.update == Update::Hardware) {
        atomic(format_.separate[part], address(k, index), values[part]);
      } else {
        swap(k, index, values);
      }
    }
  }
}

/// An update that changes nothing, as most do for a maximum, writes nothing.
void Bins::swap(std::size_t field, Expr index, const Totals& values) const {
  const Field& own = format_.fields[field];
  const Expr place = address(field, index);
  const lang::Var known(atomic_load(own.word, place));
  const auto attempt = [&] {
    const Expr old = known.get();
    // The parts of other fields are separate, so what stands in for them is dead code.
    Totals totals = values;
    unpack(own, old, format_.reducer->types, totals);
    const Expr wanted = packed(own, combine(format_, totals, values));
    const auto fails = [&] {
      const Expr seen = atomic_cas(place, old, wanted);
      known.set(seen);
      return Exprs{differ(seen, old)};
    };
    return if_value(differ(wanted, old), fails, {lang::constant(bool_, 0)}).front();
  };
  lang::while_(attempt, [] {});
}

/// The lock is taken and released within one turn of the loop. A lane that left the loop holding it
/// would wait for its neighbours, which wait for the lock.
void Bins::update_under_lock(Expr index, const Totals& values) const {
  const Expr lock = advance(locks_, lock_mask_.exists() ? index & lock_mask_ : index, uint32);
  const Expr open = lang::constant(uint32, 0);
  const auto must_retry = [&] {
    const Expr is_mine = atomic_cas(lock, open, lang::constant(uint32, 1), Order::Acquire) == open;
    lang::if_(is_mine, [&] {
      set(index, combine(format_, get(index), values));
      atomic(ir::Combine::Exchange, lock, open, Order::Release);
    });
    return !is_mine;
  };
  lang::while_(must_retry, [] {});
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

void for_each_shared(const Frame& frame, Expr count, FunctionRef<void(Expr)> body) {
  const Expr item = frame.query(ir::Op::LocalId);
  // A loop that is the same for all items keeps their accesses consecutive on SIMD cores.
  lang::for_(frame.index(0), count, frame.structure().group_size, [&](Expr first) {
    const Expr own = plus(first, item);
    lang::if_(own < count, [&] { body(own); });
  });
}

}  // namespace lanefuse::templates::histogram
