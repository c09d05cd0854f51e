#include "qpulib/survey.hpp"

namespace lanefuse::detail::qpu {

using ir::Op;
using Kind = Statement::Kind;

namespace {

void join(Facts& facts, const Facts& more) {
  facts.varies |= more.varies;
  facts.is_loaded |= more.is_loaded;
  facts.parameters.insert(more.parameters.begin(), more.parameters.end());
}

Facts read_from_memory(Type type) { return {.varies = true, .is_loaded = is_address(type)}; }

}  // namespace

std::optional<std::uint32_t> Facts::sole_parameter() const {
  if (is_loaded || parameters.size() != 1) return std::nullopt;
  return *parameters.begin();
}

Survey::Survey(const Source& source) : variables_(source.variables.size()) {
  for (std::vector<Facts> before; before != variables_;) {
    before = variables_;
    nodes_.clear();
    listed_.reset();
    visit(source.body, false);
  }
}

void Survey::visit(const std::vector<Statement>& statements, bool is_masked) {
  for (const Statement& each : statements) {
    if (each.value) visit(each.value);
    if (each.kind == Kind::Assign) {
      Facts& variable = variables_[each.target->number];
      join(variable, of(each.value));
      variable.varies |= is_masked && !each.initialises;
    } else if (each.kind == Kind::Receive) {
      join(variables_[each.target->number], read_from_memory(each.target->type));
    } else if (each.kind == Kind::Store) {
      note_access(visit(each.target));
      join(written_, of(each.target));
    }
    const bool masks = each.kind == Kind::Where && (is_masked || of(each.value).varies);
    visit(each.body, masks);
    visit(each.otherwise, masks);
  }
}

const Facts& Survey::visit(const Tree& tree) {
  if (const auto known = nodes_.find(tree.get()); known != nodes_.end()) return known->second;
  Facts facts;
  for (const Tree& operand : tree->operands) join(facts, visit(operand));
  switch (tree->op) {
    case Op::Get: facts = variables_[tree->number]; break;
    case Op::Var:
      if (is_address(tree->type)) facts.parameters = {tree->number};
      break;
    case Op::Load:
      note_access(facts);
      facts = read_from_memory(tree->type);
      break;
    case Op::LaneId: facts.varies = true; break;
    case Op::Shuffle:
    case Op::SubgroupReduce: facts.varies = false; break;
    default: break;
  }
  return nodes_[tree.get()] = std::move(facts);
}

void Survey::note_access(const Facts& address) {
  if (address.sole_parameter()) return;
  if (!listed_) listed_.emplace();
  join(*listed_, address);
}

}  // namespace lanefuse::detail::qpu
