#include "icd/pocl.hpp"

#include <filesystem>

#include <dlfcn.h>
#include <pthread.h>

namespace lanefuse::test::icd {

namespace {

/// Without optimisation, PoCL keeps every value of every item of a group on a thread's stack.
void enlarge_new_stacks() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, std::size_t{256} << 20);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
}

Pocl open_pocl() {
  enlarge_new_stacks();
  void* library = dlopen("libpocl.so.2", RTLD_NOW | RTLD_LOCAL);
  void* entry = library == nullptr ? nullptr : dlsym(library, "clGetExtensionFunctionAddress");
  if (entry == nullptr) return {};
  const auto get_platforms = reinterpret_cast<clIcdGetPlatformIDsKHR_fn>(
      reinterpret_cast<void* (*)(const char*)>(entry)("clIcdGetPlatformIDsKHR"));
  cl_platform_id platform = nullptr;
  if (get_platforms == nullptr || get_platforms(1, &platform, nullptr) != CL_SUCCESS) return {};

  Pocl opened = {.api = entry_points(platform)};
  opened.api.clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &opened.device, nullptr);
  if (opened.device == nullptr) return {};
  opened.context =
      opened.api.clCreateContext(nullptr, 1, &opened.device, nullptr, nullptr, nullptr);
  if (Dl_info where; dladdr(entry, &where) != 0) {
    const auto folder = std::filesystem::path(where.dli_fname).parent_path();
    opened.header = folder / "../../share/pocl/include/opencl-c.h";
  }
  return opened;
}

}  // namespace

const Pocl& pocl() {
  static const auto* const only = new Pocl(open_pocl());
  return *only;
}

}  // namespace lanefuse::test::icd
