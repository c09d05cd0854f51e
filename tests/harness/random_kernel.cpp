#include "harness/random_kernel.hpp"

#include <optional>

#include "harness/launch.hpp"
#include "harness/random_values.hpp"
#include "lang/flow.hpp"
#include "support/integers.hpp"

namespace lanefuse::test {

using namespace lang;
using ir::Op;
using ir::Type;
using Values = std::vector<ir::Value>;

namespace {

constexpr int max_depth = 4;
constexpr int private_words = 8;
/// Loads reach at most this many elements for each item, and this many more.
constexpr int input_stride = 20;
constexpr int input_margin = 300;

backend::Grid random_grid(Dice& dice, bool whole_groups) {
  backend::Grid grid = {.dimensions = dice.pick({1, 1, 1, 2, 3})};
  grid.local[0] = dice.pick({1, 3, 4, 7, 8, 9, 16, 16, 17, 32, 40});
  grid.global[0] = dice.pick({1, 2, 3, 5, 7, 9, 15, 16, 17, 31, 33, 67});
  for (int d = 0; d < grid.dimensions; ++d) {
    if (d > 0) grid.local[d] = 1 + dice.below(3);
    if (d > 0) grid.global[d] = 1 + dice.below(3);
    if (whole_groups) grid.global[d] = round_up(grid.global[d], grid.local[d]);
    if (!whole_groups && dice.one_in(4)) grid.offset[d] = dice.below(300);
  }
  return grid;
}

class Generator {
 public:
  Generator(std::uint64_t seed, const backend::Traits& traits)
      : has_wide_atomics_(traits.max_atomic_bytes >= 8),
        dice_(seed),
        values_(dice_, traits),
        whole_groups_(dice_.one_in(3)),
        uses_subgroups_(dice_.one_in(3)),
        uses_barriers_(dice_.one_in(2)),
        grid_(random_grid(dice_, whole_groups_)),
        items_(grid_.global[0] * grid_.global[1] * grid_.global[2]),
        group_items_(grid_.local[0] * grid_.local[1] * grid_.local[2]) {}

  Trial run() {
    ir::Function kernel = record("random", [&] {
      begin();
      while (budget_ > 0) statement();
      finish();
      return Values{};
    });
    kernel.whole_groups = whole_groups_;
    if (dice_.one_in(2)) std::ranges::copy(grid_.local, kernel.group_size.begin());
    if (uses_subgroups_ && dice_.one_in(3)) kernel.subgroup_size = 1 << dice_.below(7);
    std::vector<std::uint64_t> input(items_ * input_stride + input_margin);
    for (std::uint64_t& word : input) word = dice_.bits();
    const int count = dice_.pick({0, 1, 3, 7, 15, 17, 1000});
    return {kernel, grid_, {to_bytes(input), Bytes(output_bytes_, 0x55), to_bytes<int>({count})}};
  }

 private:
  /// An open construct.
  struct Scope {
    ir::Label label;
    std::vector<Type> results;
    /// The whole group goes through it together, except for items that return.
    bool together;
    /// For a loop: the next value of its counter, and the type of its other argument.
    Expr next_count;
    Type carried;
  };

  static Expr exactly(Op op, Term a, Term b) { return apply(op, {a, b}, ir::NoWrap); }
  [[nodiscard]] bool together() const { return scopes_.empty() || scopes_.back().together; }

  void begin() {
    const Type pointer = Type::pointer(ir::Space::Global);
    const auto buffer = ir::Parameter::Kind::Buffer;
    input_ =
        parameter(pointer, {.name = "in", .kind = buffer, .read_only = true, .no_alias = true});
    output_ = parameter(pointer, {.name = "out", .kind = buffer, .no_alias = true});
    count_ = parameter(int32, {.name = "count"});
    item_ = item_in_group_ = constant(int32, 0);
    for (int d = 2; d >= 0; --d) {
      const Expr id =
          exactly(Op::Sub, query(Op::GlobalId, int32, d), query(Op::GlobalOffset, int32, d));
      item_ = exactly(Op::Add, item_ * query(Op::GlobalSize, int32, d), id);
      item_in_group_ = exactly(Op::Add, item_in_group_ * query(Op::LocalSize, int32, d),
                               query(Op::LocalId, int32, d));
    }
    for (const Expr each : {count_, query(Op::GroupId, int64), item_in_group_, item_}) {
      values_.offer(each);
    }
    hash_.emplace(constant(uint32, 1));
    hashes_ = reserve(4 * items_);
    for (int i = 0; i < 3; ++i) variables_.emplace_back(values_.value(values_.any_type()));
    private_ = allocate(ir::Space::Private, uint32, private_words, "own");
    for_(constant(int32, 0), private_words, 1,
         [&](Expr i) { store(advance(private_, i, uint32), cast(uint32, i + item_)); });
    if (uses_barriers_) clear_local_memory();
  }

  void clear_local_memory() {
    local_ = allocate(ir::Space::Local, uint32, group_items_, "shared");
    if_(item_in_group_ == 0, [&] {
      for_(constant(int32, 0), group_items_, 1,
           [&](Expr i) { store(advance(local_, i, uint32), constant(uint32, 0)); });
    });
    plain_barrier();
  }

  void finish() {
    for (const Var& variable : variables_) observe(variable.get());
    store(advance(hashes_, item_, uint32), hash_->get());
    builder().emit_effect(Op::Return, {});
  }

  /// A part of the output that nothing else writes.
  Expr reserve(std::int64_t bytes) {
    const Expr start = advance(output_, constant(int32, output_bytes_), uint8);
    output_bytes_ += round_up(bytes, 8);
    return start;
  }

  void observe(Expr value) {
    hash_->set(hash_->get() * 0x01000193 + fingerprint(value));
    values_.offer(value);
  }

  /// One value for the whole group, though a compiler may not be able to tell.
  Expr agreed_value() {
    Expr value = dice_.one_in(2) ? count_ : query(Op::GroupId, int32);
    for (const Scope& scope : scopes_) {
      if (scope.together && scope.next_count.exists()) value = value + scope.next_count;
    }
    return dice_.one_in(3) ? value + item_in_group_ / 1000 : value;
  }

  Expr below(int limit) { return cast(int32, values_.value(uint32) % limit); }

  /// Gives each item `width` elements of its own, among the first `items_ * input_stride`.
  Expr own_index(int width) {
    const int stride = std::min(input_stride, width + dice_.pick({0, 0, 0, 1, 2, 5, 19}));
    const Expr item = cast(dice_.pick(std::array{int32, int32, uint32, int64}), item_);
    const std::uint8_t flags = dice_.one_in(4) ? 0 : ir::NoWrap;
    Expr place = item;
    if (dice_.one_in(4)) place = apply(Op::Sub, {items_ - 1, item}, flags);
    if (dice_.one_in(6)) place = (place + dice_.below(9)) % items_;
    return apply(Op::Mul, {place, stride}, flags);
  }

  Type storable_type() {
    const Type type = values_.any_type();
    return type.is_bool() ? uint8 : type;
  }

  void load_input() {
    const Type type = storable_type();
    Expr index = exactly(Op::Add, own_index(dice_.one_in(5) ? 1 : type.lanes), dice_.below(9));
    if (dice_.one_in(6)) index = below(input_margin - 16);
    if (dice_.one_in(8)) index = agreed_value() & 63;
    // It wraps within some subgroups.
    if (dice_.one_in(8)) index = cast(uint8, item_) + 250;
    observe(load(type, advance(input_, index, type.element)));
  }

  void store_output() {
    const Type type = values_.any_type();
    const Expr start = reserve(items_ * input_stride * itemsize(type.element));
    const Expr pointer = advance(start, own_index(type.lanes), type.element);
    store(pointer, without_nan(values_.value(type)));
    if (dice_.one_in(4)) observe(load(type, pointer));
  }

  void use_private_memory() {
    const auto word = [&] { return advance(private_, below(private_words), uint32); };
    const Expr pointer = word();
    store(pointer, values_.value(dice_.one_in(6) ? uint8 : uint32));
    observe(load(uint32, word()));
  }

  Expr atomic(Expr pointer, Expr value, ir::Combine combine) {
    return builder().emit(Op::Atomic, value.type(), {pointer.value(), value.value()},
                          {.combine = combine});
  }

  void use_atomics() {
    const DType type = dice_.pick(has_wide_atomics_ ? std::array{int32, uint32, int64, uint64}
                                                    : std::array{int32, uint32, int32, uint32});
    const Expr value = values_.value(type);
    if (dice_.one_in(2)) {
      const Expr counters = reserve(3 * 8);
      const Expr counter = advance(counters, below(3), type);
      atomic(counter, value, any_combine(dice_, type));
      return;
    }
    const Expr own = advance(reserve(items_ * 8), item_, type);
    observe(atomic(own, value, dice_.one_in(4) ? ir::Combine::Exchange : any_combine(dice_, type)));
    if (!dice_.one_in(4)) return;
    observe(builder().emit(Op::AtomicCas, type, {own.value(), value.value(), (~value).value()}));
  }

  void exchange_through_local_memory() {
    const auto word = [&](Expr index) { return advance(local_, index, uint32); };
    const Expr value = values_.value(uint32);
    if (dice_.one_in(4)) {
      atomic(word(below(group_items_)), value, ir::Combine::Add);
    } else {
      store(word(item_in_group_), value);
    }
    plain_barrier();
    const Expr mirrored = exactly(Op::Sub, group_items_ - 1, item_in_group_);
    observe(load(uint32, word(dice_.one_in(2) ? mirrored : below(group_items_))));
    plain_barrier();
  }

  void use_subgroup() {
    const Expr value = values_.value(values_.any_type().scalar());
    const Expr lane = query(Op::LaneId, int32);
    if (dice_.one_in(3)) return observe(subgroup_reduce(any_combine(dice_, value.type()), value));
    if (dice_.one_in(6)) return observe(query(Op::SubgroupId, int32) * 64 + lane);
    const bool rotates = dice_.one_in(3);
    const Expr operand = dice_.one_in(2) ? lane ^ dice_.below(8) : values_.value(int32);
    const Expr got = builder().emit(rotates ? Op::Rotate : Op::Shuffle, value.type(),
                                    {value.value(), operand.value()});
    const Expr source = (rotates ? lane + operand : operand) & (query(Op::SubgroupSize, int32) - 1);
    const Expr present = subgroup_reduce(ir::Combine::Or, 1 << cast(uint64, lane));
    observe(select((present >> cast(uint64, source) & 1) != 0, got, value));
  }

  std::vector<Type> result_types() {
    std::vector<Type> types(dice_.below(3));
    for (Type& type : types) type = values_.any_type();
    return types;
  }

  Values values_for(const std::vector<Type>& types) {
    Values values;
    for (const Type type : types) {
      // Strides must survive, or be seen not to survive, their way through a construct.
      const bool strided = type == int32 && dice_.one_in(2);
      values.push_back((strided ? item_ + dice_.below(3) : values_.value(type)).value());
    }
    return values;
  }

  /// Items that are apart may not leave a construct that the group goes through together.
  void jump() {
    int reach = 0;
    while (reach < std::ssize(scopes_) && (together() || !scopes_.rbegin()[reach].together))
      ++reach;
    if (dice_.one_in(5)) return finish();
    const Scope& target = scopes_.rbegin()[dice_.below(reach)];
    if (target.next_count.exists() && dice_.one_in(2)) {
      return builder().repeat(target.label,
                              {target.next_count.value(), values_for({target.carried})[0]});
    }
    builder().exit(target.label, values_for(target.results));
  }

  /// Gives values of `ending` for the region to end with.
  Values fill_region(Scope scope, const std::vector<Type>& ending, bool may_jump) {
    Values values;
    scopes_.push_back(std::move(scope));
    values_.scoped([&] {
      for (int count = dice_.below(5); count > 0; --count) statement();
      if (may_jump && dice_.one_in(3)) jump();
      values = values_for(ending);
    });
    scopes_.pop_back();
    return values;
  }

  void branch(bool stays_together) {
    const std::vector<Type> types = result_types();
    Expr condition = dice_.one_in(5) ? item_ < count_ : values_.value(bool_);
    if (stays_together || dice_.one_in(4)) condition = (agreed_value() & 1) == dice_.below(2);
    const auto fill = [&](ir::Label label) {
      return fill_region({label, types, stays_together}, types, true);
    };
    for (const ir::Value result : builder().if_(condition.value(), types, fill, fill))
      observe(result);
  }

  void block(bool stays_together) {
    const std::vector<Type> types = result_types();
    const auto fill = [&](ir::Label label) {
      return fill_region({label, types, stays_together}, types, false);
    };
    for (const ir::Value result : builder().block(types, fill)) observe(result);
  }

  void loop(bool stays_together) {
    const std::vector<Type> types = result_types();
    const Type carried = values_.any_type();
    Expr trips = stays_together || dice_.one_in(2) ? agreed_value() & 3 : below(4);
    if (dice_.one_in(4)) trips = constant(int32, dice_.below(4));
    const auto fill = [&](ir::Label label, std::span<const ir::Value> arguments) {
      const Expr count = arguments[0];
      Values next = {(count + 1).value()};
      values_.scoped([&] {
        values_.offer(count);
        observe(arguments[1]);
        const Values results = values_for(types);
        if_(count >= trips, [&] { builder().exit(label, results); });
        if (carried == int32)
          observe(load(uint8, advance(input_, cast(uint8, arguments[1]), uint8)));
        next.push_back(
            fill_region({label, types, stays_together, next[0], carried}, {carried}, false)[0]);
      });
      return next;
    };
    const Values initial = {constant(int32, 0).value(), values_for({carried})[0]};
    for (const ir::Value result : builder().loop(initial, types, fill)) observe(result);
  }

  void control_flow() {
    if (std::ssize(scopes_) == max_depth) return;
    const bool stays_together =
        together() && (uses_barriers_ || uses_subgroups_) && dice_.one_in(2);
    if (dice_.one_in(3)) return loop(stays_together);
    return dice_.one_in(6) ? block(stays_together) : branch(stays_together);
  }

  void statement() {
    if (--budget_ < 0) return;
    switch (dice_.below(16)) {
      case 0: return load_input();
      case 1: return store_output();
      case 2: return dice_.one_in(2) ? use_private_memory() : use_atomics();
      case 3: return values_.offer(dice_.pick(variables_).get());
      case 4: {
        const Var variable = dice_.pick(variables_);
        return variable.set(values_.value(variable.get().type()));
      }
      case 5: return together() && uses_barriers_ ? exchange_through_local_memory() : load_input();
      case 6:
      case 7: return together() && uses_subgroups_ ? use_subgroup() : observe(values_.compute());
      case 8:
      case 9:
      case 10: return observe(values_.compute());
      default: return control_flow();
    }
  }

  bool has_wide_atomics_;
  Dice dice_;
  RandomValues values_;
  bool whole_groups_;
  bool uses_subgroups_;
  bool uses_barriers_;
  backend::Grid grid_;
  int items_;
  int group_items_;
  int budget_ = 30;
  std::int64_t output_bytes_ = 0;

  Expr input_, output_, count_, hashes_, private_, local_;
  /// Numbered with dimension 0 fastest.
  Expr item_, item_in_group_;
  std::optional<Var> hash_;
  std::vector<Var> variables_;
  std::vector<Scope> scopes_;
};

}  // namespace

Trial random_kernel(std::uint64_t seed, const backend::Traits& traits) {
  return Generator(seed, traits).run();
}

}  // namespace lanefuse::test
