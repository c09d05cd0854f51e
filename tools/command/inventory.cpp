// The subcommands that describe this machine.

#include <fmt/ranges.h>

#include "commands.hpp"

namespace command {

namespace {

std::string size_in_words(std::int64_t bytes) {
  constexpr std::array units = {"bytes", "KiB", "MiB", "GiB", "TiB"};
  auto amount = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < units.size(); ++unit) amount /= 1024;
  return fmt::format("{:.4g} {}", amount, units.at(unit));
}

template <class Value>
void print_row(std::string_view name, const Value& value) {
  fmt::print("  {:<16}{}\n", name, value);
}

void describe(const lf::Device& device, bool is_default) {
  const lf::DeviceTraits traits = lf::traits(device);
  std::vector<std::string_view> types;
  for (const lf::DType type : {lf::int32, lf::int64, lf::float16, lf::float32, lf::float64}) {
    if (device.supports(type)) types.push_back(to_string(type));
  }
  fmt::print("{}{}: {}\n", device.name(), is_default ? " (default)" : "", device.description());
  print_row("compute units", traits.compute_units);
  print_row("subgroup size", traits.subgroup_size);
  print_row("largest group", traits.max_group_size);
  print_row("local memory", size_in_words(traits.local_memory_bytes));
  print_row("memory", size_in_words(traits.memory_bytes));
  print_row("address bits", traits.address_bits);
  print_row("atomic bits", traits.atomic_bits);
  print_row("types", fmt::to_string(fmt::join(types, ", ")));
  print_row("IEEE floats", traits.has_ieee_floats ? "yes" : "no");
}

}  // namespace

void list_devices() {
  std::optional<lf::Device> chosen;
  try {
    chosen = lf::default_device();
  } catch (const lf::DeviceUnavailable& reason) {
    // This list is what helps to put that right.
    fmt::print(stderr, "lanefuse: warning: {}\n", reason.what());
  }
  for (const lf::Device& device : lf::devices()) describe(device, device == chosen);
  for (const auto& [name, reason] : lf::absent_devices()) {
    fmt::print("{}: absent: {}\n", name, reason);
  }
}

void show_cache() {
  const lf::CacheInfo cache = lf::cache_info();
  if (cache.directory.empty()) return fmt::print("The cache is off; see LANEFUSE_CACHE_DIR.\n");
  fmt::print("folder:  {}\nkernels: {}\nsize:    {} of {}\n", cache.directory, cache.kernels,
             size_in_words(cache.bytes), size_in_words(cache.capacity_bytes));
}

void clear_cache() {
  const lf::CacheInfo before = lf::cache_info();
  if (before.directory.empty()) return show_cache();
  lf::clear_cache();
  fmt::print("Removed {} kernel{} ({}) from {}\n", before.kernels, before.kernels == 1 ? "" : "s",
             size_in_words(before.bytes), before.directory);
}

}  // namespace command
