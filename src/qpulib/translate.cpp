#include "qpulib/translate.hpp"

#include <algorithm>

#include "lang/recorder.hpp"
#include "qpulib/gathers.hpp"

namespace lanefuse::detail::qpu {

using ir::Op;
using lang::builder;
using lang::Expr;
using lang::Var;
using Kind = Statement::Kind;
using Statements = std::vector<Statement>;

namespace {

Expr integer(int number) { return lang::constant(int32, number); }
Expr lane() { return lang::query(Op::LaneId, int32); }
bool stops(const Statement& statement) { return statement.last_stop > statement.stops_before; }

void print_once(const std::string& text, const lang::Exprs& values) {
  lang::if_(lane() == 0,
            [&] { builder().emit_effect(Op::Print, values_of(values), {.text = text}); });
}

class Translator {
 public:
  Translator(const Source& source, const Survey& survey)
      : source_(source),
        survey_(survey),
        // Saving an undefined value would count as a use of it.
        memory_(source, survey, source.requests.empty()),
        gathers_(memory_),
        stop_(integer(0)) {
    for (const Type type : source.variables) {
      Name& name = variables_.emplace_back(Name{Var(lang::constant(dtype_of(type), 0))});
      if (is_address(type)) name.array.emplace(integer(0));
    }
  }

  void run_to_the_end() { run(source_.body); }

  /// Gives the number of vectors that it saves.
  int run_to_a_stop() {
    const Expr qpu = lang::query(Op::GroupId, int32);
    const Expr start = lang::load(int32, advance(buffer_parameter("starts", true), qpu, int32));
    const Expr stops = buffer_parameter("stops", false);
    const Expr saved = buffer_parameter("saved", false);
    std::vector<Var> state = gathers_.state();
    for (const Name& name : variables_) {
      state.push_back(name.value);
      if (name.array) state.push_back(*name.array);
    }
    const int count = static_cast<int>(state.size());
    const auto home = [&](int k) {
      return advance(saved, (qpu * count + k) * lane_count + lane(), int32);
    };

    lang::if_(start != stays_stopped, [&] {
      for (int k = 0; k < count; ++k) state[k].set(lang::load(state[k].get().type(), home(k)));
      stop_.set(start);
      builder().block({}, [&](ir::Label whole) {
        whole_ = whole;
        run(source_.body);
        return std::vector<ir::Value>{};
      });
      for (int k = 0; k < count; ++k) lang::store(home(k), state[k].get());
      lang::if_(lane() == 0, [&] { lang::store(advance(stops, qpu, int32), stop_.get()); });
    });
    return count;
  }

 private:
  struct Name {
    Var value;
    std::optional<Var> array = {};
  };

  [[nodiscard]] Expr resumes_in(std::span<const Statement> statements) const {
    Expr found = lang::constant(bool_, false);
    for (const Statement& each : statements) {
      if (!stops(each)) continue;
      found = found | ((stop_.get() > each.stops_before) & (stop_.get() <= each.last_stop));
    }
    return found;
  }

  /// On the way to where it resumes, a QPU skips every statement that does not hold that place.
  void run(const Statements& statements) {
    for (auto next = statements.begin(); next != statements.end();) {
      const auto stopping = std::find_if(next, statements.end(), stops);
      const auto plain = [&] { std::for_each(next, stopping, [&](auto& each) { run(each); }); };
      if (stopping == statements.end()) return plain();
      lang::if_(stop_.get() == 0, plain);
      lang::if_((stop_.get() == 0) | resumes_in({stopping, 1}), [&] { run(*stopping); });
      next = stopping + 1;
    }
  }

  void run(const Statement& statement) {
    const lang::AtPlace at(statement.place);
    known_.clear();
    switch (statement.kind) {
      case Kind::Assign:
        return assign(statement.target, evaluate(statement.value), !statement.initialises);
      case Kind::Store: return store(statement);
      case Kind::Gather: {
        const Tree& address = statement.value->operands[0];
        return gathers_.push(
            memory_.load(statement.value->type, survey_.of(address), evaluate(address), "gather"),
            statement.place);
      }
      case Kind::Receive:
        return assign(statement.target, gathers_.pop(statement.target->type, statement.place),
                      false);
      case Kind::Print: return print(statement);
      case Kind::Semaphore: return stop_or_resume(statement.last_stop);
      case Kind::If: return branch(statement);
      case Kind::Where: return choose_lanes(statement);
      case Kind::While: return loop(statement);
    }
  }

  void assign(const Tree& target, Words words, bool keeps_other_lanes) const {
    const auto set = [&](const Var& variable, Expr value) {
      const bool is_masked = keeps_other_lanes && chosen_.exists();
      variable.set(is_masked ? select(chosen_, value, variable.get()) : value);
    };
    const Name& name = variables_[target->number];
    set(name.value, words.value);
    if (name.array) set(*name.array, words.array);
  }

  void store(const Statement& statement) {
    if (statement.target->type == Type::Table) {
      refuse(statement.place, "a kernel cannot store pointers; fill the table on the host");
    }
    const Expr value = evaluate(statement.value).value;
    memory_.store(survey_.of(statement.target), spread(statement.target, Source::write_gap), value);
  }

  void print(const Statement& statement) {
    if (statement.value) {
      const Expr value = evaluate(statement.value).value;
      lang::Exprs lanes;
      std::string holes;
      for (int k = 0; k < lane_count; ++k) {
        lanes.push_back(shuffle(value, integer(k)));
        holes += k == 0 ? "<{}" : ",{}";
      }
      return print_once(holes + ">", lanes);
    }
    // Cut after each brace, which would otherwise open a hole.
    for (std::string_view rest = statement.text; !rest.empty();) {
      const std::size_t length = std::min(rest.find('{'), rest.size() - 1) + 1;
      print_once(std::string(rest.substr(0, length)), {});
      rest.remove_prefix(length);
    }
  }

  void stop_or_resume(int request) {
    lang::if_(stop_.get() == 0, [&] {
      stop_.set(request);
      builder().exit(whole_);
    });
    stop_.set(0);
  }

  /// Whether to run the body. A QPU that is resuming only asks whether its place is in there.
  Expr test(const Statement& statement) {
    if (!stops(statement)) return evaluate(statement.value).value;
    const auto evaluated = [&] { return lang::Exprs{evaluate(statement.value).value}; };
    return lang::if_value(stop_.get() == 0, evaluated, {resumes_in(statement.body)})[0];
  }

  void branch(const Statement& statement) {
    const Gathers::Depth before = gathers_.depth();
    Gathers::Depth after_body;
    lang::if_(
        test(statement),
        [&] {
          run(statement.body);
          after_body = gathers_.depth();
        },
        [&] {
          memory_.forget_order();
          gathers_.set_depth(before);
          run(statement.otherwise);
        });
    memory_.forget_order();
    gathers_.join(after_body);
  }

  void loop(const Statement& statement) {
    memory_.forget_order();
    gathers_.enter_loop(statement.body);
    const Gathers::Depth each_round = gathers_.depth();
    lang::while_([&] { return test(statement); }, [&] { run(statement.body); });
    memory_.forget_order();
    gathers_.join(each_round);
  }

  void choose_lanes(const Statement& statement) {
    const Expr condition = evaluate(statement.value).value;
    const Expr outer = chosen_;
    chosen_ = outer.exists() ? outer & condition : condition;
    run(statement.body);
    chosen_ = outer.exists() ? outer & !condition : !condition;
    run(statement.otherwise);
    chosen_ = outer;
  }

  [[nodiscard]] Expr in_lane_zero(const Tree& tree, Expr word) const {
    return survey_.of(tree).varies ? shuffle(word, integer(0)) : word;
  }

  /// The addresses that `*p` touches.
  Words spread(const Tree& pointer, std::uint32_t gap) {
    const Words address = evaluate(pointer);
    const Expr step = variables_[gap].value.get() + 1;
    const bool is_listed = !survey_.of(pointer).sole_parameter();
    return {in_lane_zero(pointer, address.value) + lane() * step,
            is_listed ? in_lane_zero(pointer, address.array) : address.array};
  }

  Words evaluate(const Tree& tree) {
    if (const auto known = known_.find(tree.get()); known != known_.end()) return known->second;
    const Words words = work_out(*tree);
    return known_[tree.get()] = words;
  }

  Words work_out(const Node& node) {
    const DType type = dtype_of(node.type);
    const std::vector<Tree>& in = node.operands;
    const auto operand = [&](int k) { return evaluate(in[k]).value; };
    switch (node.op) {
      case Op::Const: return {lang::from_bits(type, node.number), integer(0)};
      case Op::Var: return memory_.argument(node.number);
      case Op::Get: {
        const Name& name = variables_[node.number];
        return {name.value.get(), name.array ? name.array->get() : Expr()};
      }
      case Op::PtrAdd: return {operand(0) + operand(1), evaluate(in[0]).array};
      case Op::Load:
        return memory_.load(node.type, survey_.of(in[0]), spread(in[0], Source::read_gap), "read");
      case Op::Cast: return {cast(type, operand(0))};
      case Op::Shuffle: return {in_lane_zero(in[0], operand(0))};
      case Op::Rotate: {
        const Expr above = -in_lane_zero(in[1], operand(1)) & (lane_count - 1);
        return {builder().emit(Op::Rotate, type, {operand(0).value(), above.value()})};
      }
      case Op::SubgroupReduce:
        return {survey_.of(in[0]).varies ? subgroup_reduce(ir::Combine::Or, operand(0))
                                         : operand(0)};
      default: break;
    }
    if (in.empty()) return {lang::query(node.op, type)};
    return {in.size() == 1 ? lang::apply(node.op, {operand(0)})
                           : lang::apply(node.op, {operand(0), operand(1)})};
  }

  const Source& source_;
  const Survey& survey_;
  Memory memory_;
  Gathers gathers_;
  std::vector<Name> variables_;
  /// The request that the QPU is on its way to, or has stopped at; 0 while it runs.
  Var stop_;
  ir::Label whole_ = 0;
  /// The lanes that the enclosing Wheres chose, if there are any.
  Expr chosen_;
  /// What this statement has worked out already.
  std::map<const Node*, Words> known_;
};

}  // namespace

Translation translate(const Source& source, const Survey& survey) {
  Translation made;
  made.kernel = lang::record("qpulib", [&] {
    Translator translator(source, survey);
    if (source.requests.empty()) {
      translator.run_to_the_end();
    } else {
      made.saved_vectors = translator.run_to_a_stop();
    }
    return std::vector<ir::Value>{};
  });
  made.kernel.subgroup_size = lane_count;
  made.kernel.group_size = {lane_count, 1, 1};
  made.kernel.whole_groups = true;
  return made;
}

}  // namespace lanefuse::detail::qpu
