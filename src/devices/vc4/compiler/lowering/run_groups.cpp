// A kernel that can tell how it is grouped runs group by group. Any other is vectorised for groups
// of one vector, and a loop of our own takes those along a row, with a copy for the interior.

#include <array>

#include "devices/vc4/compiler/compiler.hpp"
#include "devices/vc4/compiler/lowering/interior.hpp"
#include "devices/vc4/compiler/lowering/steps.hpp"
#include "devices/vc4/compiler/lowering/transform.hpp"
#include "devices/vc4/compiler/ports.hpp"
#include "devices/vc4/isa/instruction.hpp"
#include "passes/grouping.hpp"
#include "passes/passes.hpp"
#include "passes/vectorize.hpp"

namespace lanefuse::vc4::compiler {

using namespace lang;
using ir::Function;
using ir::Instruction;
using ir::Op;
using Kind = Uniform::Kind;

namespace {

/// A larger kernel gains little from a second copy, and would crowd the instruction cache.
constexpr int max_copied_size = 400;

using Point = std::array<Expr, 3>;

int dimension_of(const Instruction& query) { return static_cast<int>(query.attributes.imm); }

bool answer(const Instruction& query, Expr value) {
  define(query.result(), cast(query.result().type, value));
  return true;
}

/// The vectoriser divides only numbers as small as a group's size. Half a unit more than those is
/// further from a multiple of the divisor than the SFU is wrong.
bool divide_places(const Instruction& division) {
  const Expr a = division.operands[0];
  const Expr b = division.operands[1];
  const Expr inverse = apply(Op::Pow, {cast_lanes(float32, b), -1.0});
  const Expr quotient = cast(a.type(), (cast_lanes(float32, a) + 0.5) * inverse);
  return answer(division,
                division.op == Op::Div ? quotient : a - (quotient & 0xffff) * (b & 0xffff));
}

/// Answers the queries that are the same for the whole launch, but for those of the groups' shape.
bool answer_from_uniforms(const Instruction& each, Resources& resources) {
  switch (each.op) {
    case Op::GlobalSize:
      return answer(each, resources.uniform(Kind::GlobalSize, dimension_of(each)));
    case Op::GlobalOffset:
      return answer(each, resources.uniform(Kind::GlobalOffset, dimension_of(each)));
    case Op::GroupCount:
      return answer(each, resources.uniform(Kind::GroupCount, dimension_of(each)));
    case Op::Dimensions: return answer(each, resources.uniform(Kind::Dimensions));
    default: return false;
  }
}

class GroupRunner {
 public:
  GroupRunner(bool keeps_vectors, Resources& resources)
      : options_{.width = keeps_vectors ? 1 : lane_count,
                 .max_group_size = chip_traits().max_group_size,
                 .prefers_gathers = true,
                 .keeps_vectors = keeps_vectors},
        resources_(resources) {}

  void run_as_grouped(Function& kernel) {
    Function group = kernel;
    if (options_.keeps_vectors) group.subgroup_size = 1;
    passes::vectorize(group, options_);
    passes::fold(group);
    replace_body(kernel, [&] { for_each_group([&](const Point& id) { run(group, id, false); }); });
  }

  void run_in_rows(Function& kernel, bool spares_interior) {
    resources_.binary.takes_rows = true;
    transform(kernel,
              [&](const Instruction& each) { return answer_from_uniforms(each, resources_); });
    std::optional<Function> interior;
    std::vector<Edge> edges;
    if (spares_interior && options_.width > 1 && size_of(kernel.body) <= max_copied_size) {
      edges = assume_interior(interior.emplace(kernel));
      vectorize_for_rows(*interior, true);
    }
    Function general = kernel;
    vectorize_for_rows(general, false);
    replace_body(kernel, [&] {
      for_each_group([&](const Point& id) { run_row(general, interior, edges, id); });
    });
  }

 private:
  Expr uniform(Kind kind, int index = 0) { return cast(int32, resources_.uniform(kind, index)); }

  void vectorize_for_rows(Function& kernel, bool is_whole) const {
    kernel.group_size = {options_.width, 1, 1};
    kernel.subgroup_size = options_.width;
    kernel.whole_groups = is_whole;
    // The vectoriser takes whole groups to start from 0, so the offset joins the ids here.
    const std::size_t first = kernel.parameters.size();
    for (int d = 0; d < 3; ++d) kernel.parameters.push_back({.value = kernel.new_value(uint32)});
    const std::vector<ir::Parameter> offsets(kernel.parameters.begin() + std::ptrdiff_t(first),
                                             kernel.parameters.end());
    transform(kernel, [&](const Instruction& each) {
      if (each.op != Op::GlobalId) return false;
      return answer(each, query(Op::GlobalId, uint32, dimension_of(each)) +
                              Expr(offsets[dimension_of(each)].value));
    });
    passes::fold(kernel);
    passes::remove_dead_code(kernel);
    passes::vectorize(kernel, options_);
  }

  void replace_body(Function& kernel, FunctionRef<void()> fill) {
    shared_parameters_ = kernel.parameters.size();
    kernel.group_size = {};
    kernel.whole_groups = false;
    kernel.per_group = true;
    passes::rebuild(kernel, [&](ir::Region&) {
      fill();
      finish();
    });
  }

  /// Expands a vectorised kernel for one of its groups.
  void run(const Function& vectorised, const Point& id, bool in_rows) {
    Exprs arguments;
    for (std::size_t i = 0; i < shared_parameters_; ++i)
      arguments.emplace_back(builder().function().parameters[i].value);
    for (int d = 0; in_rows && d < 3; ++d)
      arguments.push_back(resources_.uniform(Kind::GlobalOffset, d));
    const ir::Region expanded = builder().region({}, [&] { call(vectorised, arguments); });
    transform(expanded.body, [&](const Instruction& each) {
      if (each.op == Op::Div || each.op == Op::Rem) return divide_places(each);
      if (each.op == Op::GroupId) return answer(each, id[dimension_of(each)]);
      if (each.op == Op::GlobalOffset && (in_rows || vectorised.whole_groups))
        return answer(each, word(0));
      if (each.op == Op::SubgroupSize) return answer(each, word(vectorised.subgroup_size));
      if (each.op != Op::LocalSize) return answer_from_uniforms(each, resources_);
      const int required = vectorised.group_size[dimension_of(each)];
      // The mask tells the compiler that products with it are cheap.
      return answer(each, required != 0
                              ? word(required)
                              : resources_.uniform(Kind::LocalSize, dimension_of(each)) & 0xffff);
    });
  }

  void for_each_group(FunctionRef<void(const Point&)> body) {
    const std::array ids = {Var(uniform(Kind::FirstGroup, 0)), Var(uniform(Kind::FirstGroup, 1)),
                            Var(uniform(Kind::FirstGroup, 2))};
    builder().loop({uniform(Kind::Groups).value()}, {},
                   [&](ir::Label loop, std::span<const ir::Value> left) {
                     body({ids[0].get(), ids[1].get(), ids[2].get()});
                     Expr carry = constant(int32, 1);
                     for (int d = 0; d < 3; ++d) {
                       const Expr next = ids[d].get() + carry;
                       const Expr wraps = next == uniform(Kind::GroupCount, d);
                       ids[d].set(select(wraps, 0, next));
                       carry = cast(int32, wraps);
                     }
                     const Expr more = Expr(left[0]) - 1;
                     if_(more == 0, [&] { builder().exit(loop); });
                     return std::vector{more.value()};
                   });
  }

  /// Positions along the row are counted in vectors.
  void run_row(const Function& general, const std::optional<Function>& interior,
               std::span<const Edge> edges, const Point& id) {
    const int shift = std::countr_zero<unsigned>(options_.width);
    const Expr size = uniform(Kind::GlobalSize);
    const Expr length = uniform(Kind::LocalSize) >> shift;
    const Expr begin = id[0] * length;
    const Expr end = begin + min(length, ((size - 1) >> shift) + 1 - begin);
    const auto run_at = [&](const Function& code, Expr x) { run(code, {x, id[1], id[2]}, true); };
    if (!interior) return for_(begin, end, 1, [&](Expr x) { run_at(general, x); });

    const auto without_offset = [&](int d) {
      const IdRange ids = record_interior(edges, d);
      const Expr offset = uniform(Kind::GlobalOffset, d);
      return IdRange{max(ids.begin - offset, 0), max(ids.end, 0) - offset};
    };
    const IdRange along = without_offset(0);
    const Expr first = (along.begin + (lane_count - 1)) >> shift;
    Expr last = min(end, min(along.end, size) >> shift);
    for (int d = 1; d < 3; ++d) {
      if (std::ranges::find(edges, d, &Edge::dimension) == edges.end()) continue;
      const IdRange across = without_offset(d);
      last = select((id[d] >= across.begin) & (id[d] < across.end), last, 0);
    }
    const Var x(begin);
    while_([&] { return x.get() < end; },
           [&] {
             if_((x.get() >= first) & (x.get() < last),
                 [&] {
                   for_(x.get(), last, 1, [&](Expr each) { run_at(*interior, each); });
                   x.set(last);
                 },
                 [&] {
                   run_at(general, x.get());
                   x.set(x.get() + 1);
                 });
           });
  }

  /// The first QPU waits for the others, and alone tells the host.
  void finish() {
    wait_for(Port::Store);
    if_(
        uniform(Kind::QpuIndex) == 0,
        [&] {
          for_(1, uniform(Kind::QpuCount), 1, [](Expr) { wait_for(Port::Semaphore); });
          write_port(Port::Interrupt, word(1));
        },
        [] { write_port(Port::Semaphore, word(0)); });
  }

  passes::VectorizeOptions options_;
  Resources& resources_;
  std::size_t shared_parameters_ = 0;
};

}  // namespace

void run_groups(Function& kernel, bool keeps_vectors, bool spares_interior, Resources& resources) {
  GroupRunner runner(keeps_vectors, resources);
  if (passes::sees_groups(kernel)) return runner.run_as_grouped(kernel);
  runner.run_in_rows(kernel, spares_interior);
}

}  // namespace lanefuse::vc4::compiler
