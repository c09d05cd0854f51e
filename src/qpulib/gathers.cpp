#include "qpulib/gathers.hpp"

#include <algorithm>

namespace lanefuse::detail::qpu {

using lang::Expr;
using Kind = Statement::Kind;

namespace {

constexpr int capacity = 8;

/// How many more wait after the statements than before, if every way through them agrees.
std::optional<int> growth(const std::vector<Statement>& statements) {
  int total = 0;
  for (const Statement& each : statements) {
    const std::optional<int> within = growth(each.body);
    if (!within || within != growth(each.otherwise)) return std::nullopt;
    total += *within + (each.kind == Kind::Gather ? 1 : each.kind == Kind::Receive ? -1 : 0);
  }
  return total;
}

}  // namespace

Gathers::Gathers(const Memory& memory) : memory_(memory) {
  for (int k = 0; k <= 2 * capacity; ++k) state_.emplace_back(lang::constant(int32, 0));
}

void Gathers::push(Words words, Place place) {
  if (depth_.least == capacity) {
    refuse(place, "{} gathers are already waiting for a receive, and no more can", capacity);
  }
  const std::array<Expr, 2> parts = {bitcast(int32, words.value),
                                     words.array.exists() ? words.array : lang::constant(int32, 0)};
  const bool is_known = depth_.least == depth_.most;
  for (int at = depth_.least; at <= std::min(depth_.most, capacity - 1); ++at) {
    for (const int k : {0, 1}) {
      word(at, k).set(is_known ? parts[k]
                               : select(count().get() == at, parts[k], word(at, k).get()));
    }
  }
  count().set(min(count().get() + 1, capacity));
  depth_ = {depth_.least + 1, std::min(depth_.most + 1, capacity)};
}

Words Gathers::pop(Type type, Place place) {
  if (type == Type::Table)
    refuse(place, "a table's address cannot be gathered, so none is received");
  if (depth_.most == 0) refuse(place, "no gather is waiting for this receive");
  const auto oldest = [&](int k) {
    if (depth_.least > 0) return word(0, k).get();
    return select(count().get() > 0, word(0, k).get(),
                  memory_.undefined(int32, "this receive, for which no gather was waiting"));
  };
  const Words words = {bitcast(dtype_of(type), oldest(0)), is_address(type) ? oldest(1) : Expr()};
  for (int at = 1; at < depth_.most; ++at) {
    for (const int k : {0, 1}) word(at - 1, k).set(word(at, k).get());
  }
  count().set(max(count().get() - 1, 0));
  depth_ = {std::max(depth_.least - 1, 0), depth_.most - 1};
  return words;
}

void Gathers::join(Depth other) {
  depth_ = {std::min(depth_.least, other.least), std::max(depth_.most, other.most)};
}

void Gathers::enter_loop(const std::vector<Statement>& body) {
  if (growth(body) != 0 || depth_.least != depth_.most) depth_ = {0, capacity};
}

}  // namespace lanefuse::detail::qpu
