#include "devices/vc4/compiler/lowering/steps.hpp"
#include "devices/vc4/compiler/lowering/tested_loop.hpp"
#include "devices/vc4/compiler/lowering/transform.hpp"

namespace lanefuse::vc4::compiler {

using namespace lang;
using ir::Instruction;

namespace {

/// The header is recorded three times.
constexpr std::size_t max_header = 16;

class Rotator {
 public:
  explicit Rotator(const ir::Function& kernel) : definitions_(kernel) {}

  bool operator()(const Instruction& instruction) {
    const std::optional<TestedLoop> loop = TestedLoop::match(instruction);
    if (!loop || loop->header.size() > max_header) return false;
    block_for(instruction, [&] {
      test(*loop, instruction.operands);
      const ir::Label label = builder().function().new_label();
      Instruction rotated = {ir::Op::Loop, {}, instruction.operands, {.label = label}};
      rotated.regions.push_back(builder().region(loop->arguments(), [&] {
        transform(loop->header, *this);
        transform(loop->body, *this);
        test(*loop, loop->repeat->operands);
        builder().repeat(label, loop->repeat->operands);
      }));
      builder().append(std::move(rotated));
      // Never reached, but a region must end with a jump.
      Trip(*loop, definitions_, instruction.operands).leave();
    });
    return true;
  }

 private:
  void test(const TestedLoop& loop, std::span<const ir::Value> arguments) {
    Trip trip(loop, definitions_, arguments);
    for (const Instruction& each : loop.header) trip.copy(each);
    if_(trip.is_done(), [&] { trip.leave(); });
  }

  Definitions definitions_;
};

}  // namespace

void rotate_loops(ir::Function& kernel) { transform(kernel, Rotator(kernel)); }

}  // namespace lanefuse::vc4::compiler
