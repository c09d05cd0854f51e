#include "fuzz/targets.hpp"

#include <algorithm>

#include <lanefuse/exchange.hpp>
#include <lanefuse/io.hpp>
#include <lanefuse/sparse.hpp>

#include "devices/vc4/host/serialise.hpp"
#include "harness/scratch.hpp"
#include "ir/text.hpp"
#include "passes/pipeline.hpp"
#include "runtime/disk_cache.hpp"
#include "support/fail.hpp"

namespace lanefuse::test {

namespace {

const ScratchDirectory& scratch() {
  static const ScratchDirectory directory;
  return directory;
}

std::string file_of(const std::string& name, std::string_view bytes) {
  write_file(scratch().file(name), bytes);
  return scratch().file(name);
}

/// It reports a read of what a loader left unwritten.
Device small_device() {
  const Device checked = device("check");
  set_memory_limit(checked, 16 << 20);
  return checked;
}

template <class Work>
bool succeeds(const Work& work) {
  try {
    work();
    return true;
  } catch (const InternalError&) {
    throw;
  } catch (const KernelFault&) {
    throw;
  } catch (const Error&) {
    return false;
  }
}

std::vector<std::byte> bytes_of(const Array& x) {
  std::vector<std::byte> bytes(x.nbytes());
  read_bytes(x, bytes);
  return bytes;
}

/// What was loaded must come back from its own file unchanged.
void expect_to_survive_saving(const Array& x) {
  if (x.is_sparse()) return expect_to_survive_saving(csr_parts(x).values);
  if (x.size() > 256) return;
  save(scratch().file("again.npy"), x);
  const Array again = load(scratch().file("again.npy"), x.device());
  ensure(again.shape() == x.shape() && bytes_of(again) == bytes_of(x), "saving changed an array");
}

bool loads(const std::string& name, std::string_view bytes, LoadOptions options = {}) {
  options.device = small_device();
  Array x;
  if (!succeeds([&] { x = load(file_of(name, bytes), options); })) return false;
  expect_to_survive_saving(x);
  return true;
}

bool ir_text(std::string_view bytes) {
  ir::Module module;
  if (!succeeds([&] { module = ir::parse_module(bytes, "input"); })) return false;
  const std::string text = ir::print(module);
  ensure(ir::print(ir::parse_module(text, "printed")) == text, "printing changed the IR");
  passes::verify_after_each_pass(true);
  for (ir::Function& function : module.functions) {
    succeeds([&] { passes::run(passes::scalar_passes(), function); });
  }
  return true;
}

bool npy(std::string_view bytes) { return loads("input.npy", bytes); }

bool npz(std::string_view bytes) {
  NamedArrays arrays;
  if (!succeeds([&] { arrays = load_npz(file_of("input.npz", bytes), small_device()); }))
    return false;
  for (const auto& [name, array] : arrays) expect_to_survive_saving(array);
  return true;
}

bool csv(std::string_view bytes) {
  const bool is_whole = loads("input.csv", bytes);
  const bool in_part =
      loads("input.csv", bytes, {.dtype = int16, .columns = {-1, 0}, .rows = {-2, {}, -1}});
  succeeds([&] { column_names(scratch().file("input.csv")); });
  return is_whole || in_part;
}

bool matrix_market(std::string_view bytes) { return loads("input.mtx", bytes); }

/// Fuzzing cannot forge the digest, so the one binary that Lanefuse parses itself is tried bare
/// too.
bool cache_entry(std::string_view bytes) {
  const Digest key = digest("");
  file_of(key.hex() + ".kernel", bytes);
  const std::optional<std::string> binary = runtime::DiskCache(scratch().path()).read(key);
  ensure(!binary || bytes.starts_with("lanefuse kernel " + key.hex() + " " + digest(*binary).hex()),
         "an entry with a wrong digest was read");
  vc4::Compiled compiled;
  if (!succeeds([&] { compiled = vc4::deserialise(bytes); })) return binary.has_value();
  ensure(vc4::serialise(compiled) == bytes, "a compiled kernel changed");
  return true;
}

}  // namespace

std::span<const FuzzTarget> fuzz_targets() {
  static constexpr FuzzTarget all[] = {{"ir_text", ir_text},
                                       {"npy", npy},
                                       {"npz", npz},
                                       {"csv", csv},
                                       {"matrix_market", matrix_market},
                                       {"cache_entry", cache_entry}};
  return all;
}

}  // namespace lanefuse::test
