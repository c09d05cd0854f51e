#include "devices/opencl/survey.hpp"

#include <algorithm>
#include <cctype>
#include <csignal>

#include <fmt/core.h>

#include "support/integers.hpp"

namespace lanefuse::opencl {

namespace {

using Kind = Hardware::Kind;

/// From cl_nv_device_attribute_query.
constexpr cl_device_info nvidia_major_version = 0x4000;
constexpr int warp_size = 32;
/// Processors offer more, to no gain.
constexpr std::size_t largest_useful_group = 1024;
/// NVIDIA's and AMD's drivers keep a few bytes for themselves.
constexpr std::int64_t local_memory_headroom = 64;

class Questioner {
 public:
  explicit Questioner(cl_device_id device) : device_(device) {}

  /// Zero if the driver does not answer.
  template <class T>
  [[nodiscard]] T number(cl_device_info what) const {
    T answer = {};
    Api::get().device_info(device_, what, sizeof answer, &answer, nullptr);
    return answer;
  }

  [[nodiscard]] std::int64_t bytes(cl_device_info what) const {
    return static_cast<std::int64_t>(number<cl_ulong>(what));
  }

  [[nodiscard]] std::string text(cl_device_info what) const {
    return ask_for_text(
        [&](auto... rest) { return Api::get().device_info(device_, what, rest...); });
  }

  [[nodiscard]] bool offers(std::string_view extension) const {
    return (" " + text(CL_DEVICE_EXTENSIONS) + " ").find(fmt::format(" {} ", extension)) !=
           std::string::npos;
  }

  /// 120 for "OpenCL C 1.2 ...".
  [[nodiscard]] int version(cl_device_info what) const {
    const std::string said = text(what);
    const std::size_t dot = said.find('.');
    if (dot == 0 || dot == std::string::npos || std::isdigit(said[dot + 1]) == 0) return 100;
    return 100 * (said[dot - 1] - '0') + 10 * (said[dot + 1] - '0');
  }

 private:
  cl_device_id device_;
};

/// Oclgrind claims to be of every type.
Kind kind_of(cl_device_type type) {
  const bool is_gpu = (type & CL_DEVICE_TYPE_GPU) != 0;
  if ((type & CL_DEVICE_TYPE_CPU) == 0) return is_gpu ? Kind::Gpu : Kind::Accelerator;
  return is_gpu ? Kind::Simulator : Kind::Processor;
}

void ask_about_memory(const Questioner& ask, Hardware& hardware) {
  backend::Traits& traits = hardware.traits;
  traits.has_addresses = false;
  traits.address_bits = ask.number<cl_uint>(CL_DEVICE_ADDRESS_BITS) == 64 ? 64 : 32;
  traits.memory_bytes = ask.bytes(CL_DEVICE_GLOBAL_MEM_SIZE);
  traits.max_buffer_bytes = ask.bytes(CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  if (traits.address_bits == 32) {
    // Offsets are signed.
    traits.max_buffer_bytes = std::min<std::int64_t>(traits.max_buffer_bytes, (1LL << 31) - 256);
  }
  traits.local_memory_bytes = ask.bytes(CL_DEVICE_LOCAL_MEM_SIZE) -
                              (hardware.kind == Kind::Gpu ? local_memory_headroom : 0);
  hardware.max_parameter_bytes = static_cast<int>(
      std::min<std::size_t>(ask.number<std::size_t>(CL_DEVICE_MAX_PARAMETER_SIZE), 4096));
  // Numbers that do not fit travel in a buffer, which takes a place itself, as do a few more.
  traits.max_argument_bytes = hardware.max_parameter_bytes - 32;
}

void ask_about_numbers(const Questioner& ask, Hardware& hardware) {
  backend::Traits& traits = hardware.traits;
  const auto floats = ask.number<cl_device_fp_config>(CL_DEVICE_SINGLE_FP_CONFIG);
  traits.has_fma = (floats & CL_FP_FMA) != 0;
  traits.has_denormals = (floats & CL_FP_DENORM) != 0;
  traits.has_nan = (floats & CL_FP_INF_NAN) != 0;
  traits.rounds_to_nearest = (floats & CL_FP_ROUND_TO_NEAREST) != 0;
  hardware.can_round_divide_and_sqrt =
      hardware.version >= 120 && (floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
  traits.has_int64 = ask.text(CL_DEVICE_PROFILE) == "FULL_PROFILE" || ask.offers("cles_khr_int64");
  traits.has_float64 = ask.offers("cl_khr_fp64") && traits.has_int64;
  const bool has_wide_atomics =
      ask.offers("cl_khr_int64_base_atomics") && ask.offers("cl_khr_int64_extended_atomics");
  traits.max_atomic_bytes = has_wide_atomics ? 8 : 4;
  traits.has_float_atomics = traits.has_device_fences = traits.has_forward_progress =
      hardware.has_ptx;
}

/// The speeds are rough, and only their proportions count. A GPU's cache size is not asked for,
/// since some give that of the first level.
void ask_about_cores(const Questioner& ask, Hardware& hardware) {
  backend::Traits& traits = hardware.traits;
  const auto extents = ask.number<std::array<std::size_t, 8>>(CL_DEVICE_MAX_WORK_ITEM_SIZES);
  const auto items = ask.number<std::size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE);
  traits.max_group_size = static_cast<int>(
      std::clamp<std::size_t>(std::min(items, extents[0]), 1, largest_useful_group));
  traits.preferred_group_size = floor_power_of_two(std::min(traits.max_group_size, 256));
  traits.subgroup_size = hardware.has_ptx ? warp_size : 1;
  traits.max_subgroup_size = floor_power_of_two(std::min(traits.max_group_size, 64));
  if (hardware.has_ptx) traits.max_subgroup_size = warp_size;

  const int units = std::max(1, static_cast<int>(ask.number<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS)));
  traits.compute_units = units;
  traits.simd_cores = hardware.kind == Kind::Processor;
  if (traits.simd_cores) {
    traits.last_level_cache_bytes = ask.bytes(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE);
    traits.bytes_per_second = 14e9 * std::min(units, 8);
    traits.operations_per_second = 6e9 * units;
    traits.launch_seconds = 1e-5;
  } else {
    traits.resident_items = (hardware.has_ptx ? 2 : 4) * traits.max_group_size;
    traits.last_level_cache_bytes = units * (hardware.has_ptx ? 384LL << 10 : 32LL << 10);
    traits.bytes_per_second = (hardware.has_ptx ? 23e9 : 10e9) * units;
    traits.operations_per_second = (hardware.has_ptx ? 170e9 : 70e9) * units;
    traits.launch_seconds = 4e-6;
  }
}

std::string text_of(cl_platform_id platform, cl_platform_info what) {
  return ask_for_text(
      [&](auto... rest) { return Api::get().platform_info(platform, what, rest...); });
}

bool is_pocl(cl_platform_id platform) {
  return text_of(platform, CL_PLATFORM_NAME) == "Portable Computing Language";
}

Hardware describe(cl_platform_id platform, const Questioner& ask) {
  const bool is_nvidia = ask.offers("cl_nv_device_attribute_query");
  Hardware hardware = {
      .name = ask.text(CL_DEVICE_NAME),
      .driver = fmt::format("{}, {}, {}, {}", text_of(platform, CL_PLATFORM_NAME),
                            text_of(platform, CL_PLATFORM_VERSION), ask.text(CL_DEVICE_VERSION),
                            ask.text(CL_DRIVER_VERSION)),
      .kind = kind_of(ask.number<cl_device_type>(CL_DEVICE_TYPE)),
      .version = ask.version(CL_DEVICE_VERSION),
      .language_version = ask.version(CL_DEVICE_OPENCL_C_VERSION),
      .keeps_binaries = is_pocl(platform),
      .is_nvidia = is_nvidia,
      .has_ptx = is_nvidia && ask.number<cl_uint>(nvidia_major_version) >= 8};
  ask_about_memory(ask, hardware);
  ask_about_numbers(ask, hardware);
  ask_about_cores(ask, hardware);
  return hardware;
}

template <class Handle, class List>
std::vector<Handle> handles(const List& list) {
  cl_uint count = 0;
  if (list(0, nullptr, &count) != CL_SUCCESS) return {};
  std::vector<Handle> listed(count);
  if (count > 0 && list(count, listed.data(), nullptr) != CL_SUCCESS) return {};
  return listed;
}

/// PoCL installs handlers as it starts, after which the host's division by zero would not trap.
class KeepingSignals {
 public:
  KeepingSignals() {
    for (int number = 1; number < count; ++number) sigaction(number, nullptr, &before_[number]);
  }
  KeepingSignals(const KeepingSignals&) = delete;
  KeepingSignals& operator=(const KeepingSignals&) = delete;
  ~KeepingSignals() {
    for (int number = 1; number < count; ++number) sigaction(number, &before_[number], nullptr);
  }

 private:
  static constexpr int count = 32;
  std::array<struct sigaction, count> before_ = {};
};

std::vector<Found> find_all() {
  const KeepingSignals signals;
  const Api& api = Api::get();
  std::vector<Found> found;
  for (cl_platform_id platform : handles<cl_platform_id>(api.platforms)) {
    const auto list = [&](auto... rest) {
      return api.devices(platform, CL_DEVICE_TYPE_ALL, rest...);
    };
    for (cl_device_id device : handles<cl_device_id>(list)) {
      const Questioner ask(device);
      const auto is = [&](cl_device_info what) { return ask.number<cl_bool>(what) != CL_FALSE; };
      if (!is(CL_DEVICE_AVAILABLE) || !is(CL_DEVICE_COMPILER_AVAILABLE)) continue;
      if (!is(CL_DEVICE_ENDIAN_LITTLE) || ask.version(CL_DEVICE_VERSION) < 110) continue;
      Found next = {platform, device, describe(platform, ask)};
      const auto rank = [](const Found& each) {
        return std::pair(each.hardware.kind, !each.hardware.traits.has_float64);
      };
      const auto place = std::ranges::upper_bound(found, rank(next), {}, rank);
      found.insert(place, std::move(next));
    }
  }
  return found;
}

}  // namespace

bool has_only_pocl() {
  return std::ranges::all_of(handles<cl_platform_id>(Api::get().platforms), is_pocl);
}

const std::vector<Found>& survey() {
  static const auto& found = *new std::vector<Found>(find_all());
  return found;
}

}  // namespace lanefuse::opencl
