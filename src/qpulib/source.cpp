#include "qpulib/source.hpp"

#include <algorithm>
#include <atomic>
#include <set>
#include <utility>

namespace lanefuse::detail::qpu {

using ir::Op;
using Kind = Statement::Kind;

namespace {

class Recording;
thread_local Recording* innermost = nullptr;

class Recording {
 public:
  explicit Recording(Place place) : latest_(place), outer_(std::exchange(innermost, this)) {}
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() { innermost = outer_; }

  static Recording& current() {
    if (innermost != nullptr) return *innermost;
    fail<InvalidArgument>(
        "QPULib's variables and statements can be used only in a function passed to compile()");
  }

  Source& source() { return source_; }
  void keep(std::shared_ptr<void> object) { kept_.push_back(std::move(object)); }

  [[nodiscard]] Tree name(Op op, Type type, std::size_t number) const {
    return std::make_shared<Node>(Node{op, type, static_cast<std::uint32_t>(number), id_});
  }

  void add(Statement statement) {
    admit(statement);
    close(std::move(statement));
  }

  void begin(Construct construct, Statement statement) {
    admit(statement);
    open_.push_back({construct, std::move(statement), construct == Construct::For});
  }

  void begin_body() { open_.back().is_in_other_part = false; }

  void begin_else(Place place) {
    if (open_.empty() || open_.back().statement.kind == Kind::While ||
        std::exchange(open_.back().is_in_other_part, true)) {
      refuse(place, "this Else has no If or Where of its own");
    }
  }

  void end(Place place) {
    if (open_.empty()) refuse(place, "this End has nothing to close");
    Open open = std::move(open_.back());
    open_.pop_back();
    if (open.construct == Construct::For) {
      std::ranges::move(std::exchange(open.statement.otherwise, {}),
                        std::back_inserter(open.statement.body));
    }
    close(std::move(open.statement));
  }

  Source finish() {
    if (!open_.empty()) refuse(open_.back().statement.place, "this construct has no End");
    return std::move(source_);
  }

 private:
  struct Open {
    Construct construct;
    Statement statement;
    /// After `Else`, or in the step of a `For`.
    bool is_in_other_part;
  };

  void admit(Statement& statement) {
    if (statement.place.line() == 0) statement.place = latest_;
    latest_ = statement.place;
    statement.stops_before = static_cast<int>(source_.requests.size());
    if (statement.kind == Kind::Semaphore) --statement.stops_before;
    std::set<const Node*> seen;
    for (const Tree& tree : {statement.value, statement.target}) require_own(tree, seen);
    const bool is_in_where = !open_.empty() && open_.back().construct == Construct::Where;
    if (is_in_where && statement.kind != Kind::Assign && statement.kind != Kind::Where) {
      refuse(latest_, "a Where can hold only assignments to variables and other Wheres");
    }
  }

  void require_own(const Tree& tree, std::set<const Node*>& seen) const {
    if (tree == nullptr || !seen.insert(tree.get()).second) return;
    if (tree->op == Op::Get && tree->kernel != id_) {
      refuse(latest_, "this uses a variable of another kernel");
    }
    for (const Tree& operand : tree->operands) require_own(operand, seen);
  }

  void close(Statement statement) {
    statement.last_stop = static_cast<int>(source_.requests.size());
    if (open_.empty()) return source_.body.push_back(std::move(statement));
    Open& open = open_.back();
    (open.is_in_other_part ? open.statement.otherwise : open.statement.body)
        .push_back(std::move(statement));
  }

  static inline std::atomic<std::uint64_t> made = 0;
  std::uint64_t id_ = ++made;
  Source source_;
  std::vector<Open> open_;
  std::vector<std::shared_ptr<void>> kept_;
  Place latest_;
  Recording* outer_;
};

}  // namespace

Source record_source(FunctionRef<void()> body, Place place) {
  Recording recording(place);
  body();
  return recording.finish();
}

Tree constant(Type type, std::uint32_t bits) {
  return std::make_shared<Node>(Node{Op::Const, type, bits});
}

Tree apply(std::string_view op, Type result, std::initializer_list<Tree> operands) {
  const auto known = std::ranges::find(ir::all_ops(), op, &ir::OpInfo::name);
  ensure(known != ir::all_ops().end(), "an operation that does not exist");
  return std::make_shared<Node>(Node{.op = known->op, .type = result, .operands = operands});
}

Tree parameter(Type type) {
  Recording& recording = Recording::current();
  recording.source().parameters.push_back(type);
  return recording.name(Op::Var, type, recording.source().parameters.size() - 1);
}

Tree variable(Type type, const Tree& initial, Place place) {
  Recording& recording = Recording::current();
  recording.source().variables.push_back(type);
  Tree name = recording.name(Op::Get, type, recording.source().variables.size() - 1);
  if (initial) recording.add({Kind::Assign, place, initial, name, {}, true});
  return name;
}

void keep(std::shared_ptr<void> object) { Recording::current().keep(std::move(object)); }

void assign(const Tree& target, const Tree& value, Place place) {
  const bool stores = target->op == Op::Load;
  Recording::current().add(
      {stores ? Kind::Store : Kind::Assign, place, value, stores ? target->operands[0] : target});
}

void gather(const Tree& load, Place place) {
  Recording::current().add({Kind::Gather, place, load});
}

void receive(const Tree& target, Place place) {
  const Tree name = target->op == Op::Get ? target : variable(target->type, nullptr, place);
  Recording::current().add({Kind::Receive, place, nullptr, name});
  if (name != target) assign(target, name, place);
}

void set_stride(bool of_stores, const Tree& gap, Place place) {
  Recording& recording = Recording::current();
  const Tree name =
      recording.name(Op::Get, Type::Int, of_stores ? Source::write_gap : Source::read_gap);
  recording.add({Kind::Assign, place, apply("shuffle", Type::Int, {gap}), name, {}, true});
}

void change_semaphore(int number, int by, Place place) {
  if (number < 0 || number >= semaphore_count) {
    refuse(place, "there is no semaphore {}; they are numbered from 0 to 15", number);
  }
  Recording::current().source().requests.push_back({number, by, place});
  Recording::current().add({Kind::Semaphore, place});
}

void print(std::string_view text, const Tree& value, Place place) {
  Recording::current().add({Kind::Print, place, value, nullptr, std::string(text)});
}

void begin(Construct construct, const Tree& condition, Place place) {
  const Kind kind = construct == Construct::If      ? Kind::If
                    : construct == Construct::Where ? Kind::Where
                                                    : Kind::While;
  Recording::current().begin(construct, {kind, place, condition});
}

void begin_body() { Recording::current().begin_body(); }

void begin_else(Place place) { Recording::current().begin_else(place); }

void end(Place place) { Recording::current().end(place); }

}  // namespace lanefuse::detail::qpu
