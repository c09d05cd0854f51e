#include "devices/vc4/sim/bench.hpp"

#include <cstring>
#include <numeric>

#include <fmt/format.h>

#include "harness/qpu_assembler.hpp"

namespace lanefuse::test {

using fmt::format;

std::uint32_t Bench::buffer(const Words& words, vc4::Region::Use use) {
  const std::uint32_t bytes = 4 * words.size();
  const vc4::Block block = emulator_.allocate(bytes).value();
  std::ranges::copy(std::as_bytes(std::span(words)), block.data);
  regions.push_back({block.address, bytes, use, format("'{:c}'", 'a' + regions.size() % 26)});
  blocks_[block.address] = block;
  return block.address;
}

Words Bench::contents(std::uint32_t buffer) const {
  const vc4::Block& block = blocks_.at(buffer);
  Words words(block.bytes / 4);
  std::memcpy(words.data(), block.data, block.bytes);
  return words;
}

QpuStats Bench::run(const vc4::Binary& binary, const Words& uniforms, int qpus) {
  // The emulator takes the code from the binary, and needs its address only for branches.
  vc4::Job job = {"test", std::make_shared<vc4::Binary>(binary), 0x1000};
  job.uniforms.assign(qpus, buffer(uniforms, vc4::Region::Use::ReadOnly));
  job.regions = regions;
  regions.pop_back();
  const QpuStats before = emulator_.stats().value();
  emulator_.run(job);
  const QpuStats after = emulator_.stats().value();
  return {after.instructions - before.instructions, after.cycles - before.cycles,
          after.dma_loads - before.dma_loads, after.dma_stores - before.dma_stores,
          after.tmu_loads - before.tmu_loads};
}

QpuStats Bench::run(const std::string& text, const Words& uniforms, int qpus) {
  // The last QPU interrupts the host, after all have raised semaphore 15.
  std::string end = format("\nldi r0, {}\nsrel 15\nsub.setf -, qpu_num, r0\n", qpus - 1);
  end += "brr.anynz @end\nnop\nnop\nnop\n";
  for (int qpu = 0; qpu < qpus; ++qpu) end += "sacq 15\n";
  end += "mov interrupt, 1\nend: nop; thrend\nnop\nnop";
  return run(assemble(text + end), uniforms, qpus);
}

std::string Bench::report(const std::string& text, const Words& uniforms, int qpus) {
  try {
    run(text, uniforms, qpus);
    return "";
  } catch (const KernelFault& fault) {
    return fault.what();
  }
}

std::string reads(const VpmSetup& setup) { return format("\nldi vr_setup, {}\n", setup.word()); }
std::string writes(const VpmSetup& setup) { return format("\nldi vw_setup, {}\n", setup.word()); }

std::string load(const LoadSetup& setup) {
  return format("\nldi vr_setup, {}\nmov vr_addr, unif\nread vr_wait\n", setup.word());
}

std::string store(const StoreSetup& setup, std::uint32_t gap) {
  return format("\nldi vw_setup, {}\nldi vw_setup, {}\nmov vw_addr, unif\nread vw_wait\n",
                setup.word(), 3U << 30 | gap);
}

std::string save(const std::string& name) { return writes() + "mov vpm, " + name + store(); }

std::string gather() { return "\nshl r3, elem_num, 2\nadd t0s, r3, unif\nldtmu0\n"; }

Words counting(std::uint32_t first, int count) {
  Words words(count);
  std::iota(words.begin(), words.end(), first);
  return words;
}

}  // namespace lanefuse::test
