#pragma once

// The part of the CUDA driver API that Lanefuse uses, declared here so that no toolkit is needed to
// build. The numbers are those of cuda.h.

#include <cstddef>
#include <cstdint>
#include <string>

namespace lanefuse::cuda {

enum class Status : int { Success = 0, OutOfMemory = 2, Deinitialized = 4, NotReady = 600 };

enum class DeviceAttribute : int {
  Multiprocessors = 16,
  L2Bytes = 38,
  ThreadsPerMultiprocessor = 39,
  Major = 75,
  Minor = 76,
  SharedMemoryPerBlockOptIn = 97,
  UsesHostPageTables = 100,
};

enum class FunctionAttribute : int {
  MaxThreads = 0,
  StaticSharedBytes = 1,
  MaxDynamicSharedBytes = 8
};
enum class PointerAttribute : int { DevicePointer = 3 };

inline constexpr unsigned event_without_timing = 2;
inline constexpr std::uintptr_t legacy_stream = 1;
inline constexpr std::uintptr_t per_thread_stream = 2;

using Address = std::uint64_t;
using ContextHandle = struct OpaqueContext*;
using Stream = struct OpaqueStream*;
using Event = struct OpaqueEvent*;
using Module = struct OpaqueModule*;
using Function = struct OpaqueFunction*;

inline Address address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

struct Driver {
  /// Loads and starts the driver the first time. Throws DeviceUnavailable.
  static const Driver& get();

  [[nodiscard]] std::string describe(Status status) const;

  Status (*init)(unsigned flags);
  Status (*version)(int*);
  Status (*error_text)(Status, const char**);

  Status (*device_count)(int*);
  Status (*device_get)(int* device, int index);
  Status (*device_name)(char*, int length, int device);
  Status (*device_attribute)(int*, DeviceAttribute, int device);
  Status (*device_memory)(std::size_t*, int device);

  Status (*primary_context_retain)(ContextHandle*, int device);
  Status (*primary_context_release)(int device);
  Status (*context_current)(ContextHandle*);
  Status (*context_push)(ContextHandle);
  Status (*context_pop)(ContextHandle*);
  Status (*context_synchronize)();

  Status (*stream_create)(Stream*, unsigned flags);
  Status (*stream_destroy)(Stream);
  Status (*stream_context)(Stream, ContextHandle*);
  Status (*stream_query)(Stream);
  Status (*stream_synchronize)(Stream);
  Status (*stream_wait)(Stream, Event, unsigned flags);
  Status (*event_create)(Event*, unsigned flags);
  Status (*event_destroy)(Event);
  Status (*event_query)(Event);
  Status (*event_record)(Event, Stream);

  Status (*allocate)(Address*, std::size_t);
  Status (*free)(Address);
  Status (*pointer_attribute)(void* result, PointerAttribute, Address);
  Status (*copy_to_device)(Address, const void*, std::size_t, Stream);
  Status (*copy_to_host)(void*, Address, std::size_t, Stream);
  Status (*copy_on_device)(Address to, Address from, std::size_t, Stream);
  Status (*fill)(Address, unsigned char, std::size_t, Stream);

  Status (*module_load)(Module*, const void* image);
  Status (*module_unload)(Module);
  Status (*module_function)(Function*, Module, const char* name);
  Status (*function_attribute)(int*, FunctionAttribute, Function);
  Status (*function_set_attribute)(Function, FunctionAttribute, int);
  Status (*launch)(Function, unsigned groups_x, unsigned groups_y, unsigned groups_z,
                   unsigned items_x, unsigned items_y, unsigned items_z, unsigned shared_bytes,
                   Stream, void** parameters, void** extra);
};

}  // namespace lanefuse::cuda
