#include "lang/recorder.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "ir/verify.hpp"

namespace lanefuse::lang {

using ir::Op;

namespace {

thread_local Recorder* current_recorder = nullptr;
std::atomic<std::uint64_t> regions_opened = 0;

/// Keeps a stack right even when the user's body throws and the user catches it.
template <class T>
void while_pushed(std::vector<T>& stack, T top, FunctionRef<void()> body) {
  stack.push_back(top);
  try {
    body();
  } catch (...) {
    stack.pop_back();
    throw;
  }
  stack.pop_back();
}

void erase_if(ir::Region& region, FunctionRef<bool(const ir::Instruction&)> unwanted) {
  std::erase_if(region.body, unwanted);
  for (ir::Instruction& instruction : region.body) {
    for (ir::Region& nested : instruction.regions) erase_if(nested, unwanted);
  }
}

}  // namespace

Recorder::Recorder(Kind kind, const std::string& name, Place place)
    : kind_(kind),
      subject_(fmt::format("{}:{}: {}", place.file_name(), place.line(),
                           kind == Kind::Kernel ? fmt::format("kernel '{}'", name) : name)),
      outer_(std::exchange(current_recorder, this)) {}

Recorder::~Recorder() { current_recorder = outer_; }

ir::Function Recorder::record(Kind kind, const std::string& name, Place place,
                              FunctionRef<std::vector<ir::Value>()> body) {
  Recorder recorder(kind, name, place);
  ir::Function function = lang::record(name, [&] {
    const AtPlace at(place);
    std::vector<ir::Value> results;
    recorder.in_region([&] { results = body(); });
    return results;
  });
  recorder.tidy(function);
  return function;
}

Recorder& Recorder::current() {
  if (current_recorder == nullptr) {
    builder();  // Throws the user's message, unless Lanefuse is recording a kernel of its own.
    bug("a Val was used in one of Lanefuse's own kernels");
  }
  return *current_recorder;
}

Variable Recorder::declare(Expr initial) {
  variables_.push_back(
      {builder().emit(Op::Var, initial.type(), {initial.value()}), initial.value()});
  return {open_regions_.back(), static_cast<std::uint32_t>(variables_.size() - 1)};
}

Recorder::Declared& Recorder::find(Variable variable) {
  if (!std::ranges::binary_search(open_regions_, variable.region)) {
    refuse<InvalidArgument>(
        "a Val or Ptr was used outside the region that made it, which is the body of an if_, a "
        "loop "
        "or another kernel; declare it before that body, and assign to it inside");
  }
  return variables_[variable.index];
}

Expr Recorder::read(Variable variable) {
  const ir::Value name = find(variable).name;
  return builder().emit(Op::Get, name.type, {name});
}

void Recorder::write(Variable variable, Expr value) {
  Declared& declared = find(variable);
  if (declared.name.type != value.type()) {
    refuse<TypeError>(
        "a Ptr into {} memory cannot be assigned one into {} memory; use another variable",
        to_string(declared.name.type.space), to_string(value.type().space));
  }
  declared.assigned = true;
  builder().emit_effect(Op::Set, {declared.name, value.value()});
}

void Recorder::retract_load(Variable loaded) { find(loaded).retracted = true; }

void Recorder::in_region(FunctionRef<void()> body) {
  // The verifier would come too late for a function that calls itself within a branch.
  if (std::ssize(open_regions_) > ir::max_nesting) {
    refuse<CompileError>(
        "branches and loops nest more than {} deep, which is the limit; recursion is expanded "
        "while recording, so a Val cannot end it",
        ir::max_nesting);
  }
  while_pushed(open_regions_, ++regions_opened, body);
}

void Recorder::in_loop(Loop loop, FunctionRef<void()> body) {
  while_pushed(loops_, loop, [&] { in_region(body); });
}

Recorder::Loop Recorder::innermost_loop(std::string_view operation) const {
  if (loops_.empty()) {
    refuse<InvalidArgument>("{} was used outside the body of a for_ or while_", operation);
  }
  return loops_.back();
}

void Recorder::require_kernel(std::string_view operation) const {
  if (kind_ == Kind::Kernel) return;
  refuse<InvalidArgument>(
      "{} cannot be used in a function of elements, which must return a value that depends only on "
      "its arguments; choose with lf::if_ or lf::select, or write an lf::Kernel",
      operation);
}

/// Every temporary was recorded as a variable, and every element that was only assigned as a load.
/// This takes out those that never varied, and the loads that nothing uses.
void Recorder::tidy(ir::Function& function) const {
  std::vector<bool> constant(function.value_count);
  for (const Declared& variable : variables_) constant[variable.name.id] = !variable.assigned;
  const auto is_redundant = [&](const ir::Instruction& instruction) {
    return (instruction.op == Op::Var && constant[instruction.result().id]) ||
           (instruction.op == Op::Get && constant[instruction.operands[0].id]);
  };

  std::vector<ir::Value> replacement(function.value_count);
  std::vector<bool> unwanted(function.value_count);
  for (const Declared& variable : variables_) {
    if (variable.retracted) unwanted[variable.initial.id] = true;
  }
  ir::walk(function.body, [&](ir::Instruction& instruction) {
    const bool redundant = is_redundant(instruction);
    for (ir::Value& operand : instruction.operands) {
      if (replacement[operand.id].exists()) operand = replacement[operand.id];
      if (!redundant) unwanted[operand.id] = false;
    }
    if (!redundant) return;
    replacement[instruction.result().id] = instruction.operands[0];
    unwanted[instruction.result().id] = true;
  });
  erase_if(function.body, [&](const ir::Instruction& instruction) {
    return !instruction.results.empty() && unwanted[instruction.result().id];
  });
}

AtPlace::AtPlace(Place place) : builder_(builder()), before_(builder_.location()) {
  builder_.set_location({place.file_name(), place.line(), place.column()});
}

}  // namespace lanefuse::lang
