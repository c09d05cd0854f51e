#include "fusion/executor.hpp"
#include "runtime/context.hpp"
#include "templates/matmul.hpp"

namespace lanefuse::fusion {

namespace {

using Matrices = ProductTask::Three<backend::Argument>;

/// Calls `visit` for each position along the outer batch axes.
void for_each_batch(const ProductTask& task, const std::vector<Binding>& bindings,
                    FunctionRef<void(const Matrices&)> visit) {
  std::int64_t count = 1;
  for (const ProductTask::Axis& axis : task.outer_axes) count *= axis.extent;
  const std::array types = {task.gemm.type, task.gemm.type, task.gemm.result_type};
  for (std::int64_t batch = 0; batch < count; ++batch) {
    Matrices matrices;
    for (std::size_t k = 0; k < matrices.size(); ++k) {
      std::int64_t offset = task.offsets[k];
      std::int64_t rest = batch;
      for (const ProductTask::Axis& axis : task.outer_axes) {
        offset += rest % axis.extent * axis.strides[k];
        rest /= axis.extent;
      }
      const Binding& binding = bindings[task.slots[k]];
      matrices[k].range = binding.memory->range;
      matrices[k].start = binding.offset + offset * itemsize(types[k]);
    }
    visit(matrices);
  }
}

}  // namespace

void run_product(const Plan& plan, const ProductTask& task, const std::vector<Binding>& bindings) {
  runtime::Context& context = *plan.context;
  if (!task.library.empty()) {
    for_each_batch(task, bindings,
                   [&](const Matrices& matrices) { context.gemm(task.gemm, matrices); });
    return;
  }
  const templates::Matmul matmul(task.gemm, context.traits());
  const auto executable =
      executable_for(context, matmul.key(), [&] { return matmul.generate(); }, plan.options);
  for_each_batch(task, bindings, [&](const Matrices& matrices) {
    context.launch("matmul", *executable, matmul.grid(), matmul.arguments(matrices));
  });
}

}  // namespace lanefuse::fusion
