#include <algorithm>

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/ScopedNoAliasAA.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/Transforms/Scalar.h>

#include "devices/cpu/compiler.hpp"
#include "devices/cpu/llvm_lower.hpp"
#include "devices/cpu/pipeline.hpp"
#include "support/fail.hpp"
#include "support/settings.hpp"

namespace lanefuse::cpu {

namespace {

void register_targets() {
  static std::once_flag once;
  std::call_once(once, [] {
#ifdef LANEFUSE_LLVM_X86
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
#endif
#ifdef LANEFUSE_LLVM_AARCH64
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
#endif
  });
}

/// The IR arrives vectorised and optimised, so LLVM has only to tidy up after lowering.
void add_optimisations(llvm::legacy::PassManager& manager) {
  manager.add(llvm::createScopedNoAliasAAWrapperPass());
  manager.add(llvm::createSROAPass());
  manager.add(llvm::createEarlyCSEPass(/*UseMemorySSA=*/true));
  manager.add(llvm::createCFGSimplificationPass());
}

}  // namespace

Target host_target() {
  const llvm::Triple triple(llvm::sys::getProcessTriple());
  if (triple.getArch() != llvm::Triple::x86_64 && triple.getArch() != llvm::Triple::aarch64) {
    fail<DeviceUnavailable>("it needs an x86-64 or AArch64 processor, not {}", triple.str());
  }
  const llvm::StringMap<bool> has = llvm::sys::getHostCPUFeatures();
  std::vector<std::string> features;
  for (const auto& each : has) features.push_back((each.second ? "+" : "-") + each.first().str());
  std::ranges::sort(features);

  Simd simd = triple.isX86() ? Simd::Sse : Simd::Neon;
  if (has.lookup("avx2") && has.lookup("fma")) simd = Simd::Avx2;
  if (has.lookup("avx512bw") && has.lookup("avx512dq") && has.lookup("avx512vl")) {
    simd = Simd::Avx512;
  }
  return {simd, triple.str(), llvm::sys::getHostCPUName().str(), llvm::join(features, ",")};
}

Target generic_target(Simd simd) {
  if (simd == Simd::Neon) return {simd, "aarch64-unknown-linux-gnu", "generic", "+neon"};
  const int level = simd == Simd::Avx512 ? 4 : simd == Simd::Avx2 ? 3 : 2;
  return {simd, "x86_64-unknown-linux-gnu", fmt::format("x86-64-v{}", level), ""};
}

Compiler::Compiler(Target target) : target_(std::move(target)) {
  register_targets();
  idle_machines_.push_back(take_machine());
}

Compiler::~Compiler() = default;

std::string Compiler::identity() const {
  return fmt::format("LLVM {} {} {} {} {} lanes", LLVM_VERSION_STRING, target_.triple, target_.cpu,
                     target_.features, target_.float_lanes());
}

MachineCode Compiler::compile(ir::Function kernel, const backend::CompileOptions& options,
                              Output output) {
  if (kernel.address_bits != 64) {
    fail<CompileError>("kernel '{}' was made for {}-bit addresses, and the cpu device has 64",
                       kernel.name, kernel.address_bits);
  }
  // Set now, so that loops over a subgroup can unroll.
  if (kernel.subgroup_size == 0) kernel.subgroup_size = target_.float_lanes();
  passes::run(pipeline(target_, options.prescheduled), kernel, options.disabled_passes);
  if (settings::debug(DebugLevel::Source)) {
    fmt::print(stderr, "{}\n", generate(kernel, options.fast_math, Output::Assembly).bytes);
  }
  return generate(kernel, options.fast_math, output);
}

Compiler::Machine Compiler::take_machine() {
  const std::scoped_lock lock(mutex_);
  if (!idle_machines_.empty()) {
    Machine machine = std::move(idle_machines_.back());
    idle_machines_.pop_back();
    return machine;
  }
  std::string reason;
  const llvm::Target* family = llvm::TargetRegistry::lookupTarget(target_.triple, reason);
  if (family == nullptr) throw DeviceUnavailable(reason);
  return Machine(family->createTargetMachine(target_.triple, target_.cpu, target_.features, {},
                                             llvm::Reloc::PIC_, llvm::CodeModel::Small,
                                             llvm::CodeGenOptLevel::Less));
}

MachineCode Compiler::generate(const ir::Function& kernel, bool fast_math, Output output) {
  Machine machine = take_machine();
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  llvm::Module module("kernel", context);
  module.setTargetTriple(target_.triple);
  module.setDataLayout(machine->createDataLayout());
  const ScratchNeeds scratch = lower(kernel, target_, fast_math, module);

  llvm::SmallString<0> bytes;
  if (llvm::raw_svector_ostream stream(bytes); output == Output::LlvmIr) {
    module.print(stream, nullptr);
  } else {
    llvm::legacy::PassManager manager;
    manager.add(llvm::createTargetTransformInfoWrapperPass(machine->getTargetIRAnalysis()));
    add_optimisations(manager);
    const auto type = output == Output::Object ? llvm::CodeGenFileType::ObjectFile
                                               : llvm::CodeGenFileType::AssemblyFile;
    ensure(!machine->addPassesToEmitFile(manager, stream, nullptr, type), "LLVM cannot emit code");
    manager.run(module);
  }
  const std::scoped_lock lock(mutex_);
  idle_machines_.push_back(std::move(machine));
  return {scratch, std::string(bytes)};
}

}  // namespace lanefuse::cpu
