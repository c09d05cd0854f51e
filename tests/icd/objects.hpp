#pragma once

// What the driver's handles point at. Most hold a handle of PoCL's, `inner`. Events are PoCL's own.

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "icd/api.hpp"

namespace lanefuse::test::icd {

namespace limits {
inline constexpr cl_uint address_bits = 32;
inline constexpr cl_ulong local_bytes = 32 << 10;
inline constexpr cl_ulong constant_bytes = 64 << 10;
inline constexpr cl_uint constant_arguments = 8;
inline constexpr std::size_t argument_bytes = 1024;
inline constexpr cl_ulong buffer_bytes = 256 << 20;
inline constexpr cl_ulong global_bytes = cl_ulong{2} << 30;
}  // namespace limits

const cl_icd_dispatch* dispatch_table();

// Each enters the entry points of the file of its name.
void enter_platform(cl_icd_dispatch& table);
void enter_contexts(cl_icd_dispatch& table);
void enter_buffers(cl_icd_dispatch& table);
void enter_programs(cl_icd_dispatch& table);
void enter_kernels(cl_icd_dispatch& table);

struct Device {
  const cl_icd_dispatch* dispatch = dispatch_table();
  const char* name;
  std::size_t group_size;
  std::size_t wavefront;
  bool has_double;
};

template <class Handle>
struct Counted {
  const cl_icd_dispatch* dispatch = dispatch_table();
  std::atomic<cl_uint> references = 1;
  Handle inner = nullptr;
};

template <class Object>
void release(Object* object) {
  if (--object->references == 0) delete object;
}

/// Keeps a parent alive for as long as its child.
template <class Object>
class Held {
 public:
  explicit Held(Object* object) : object_(object) { ++object->references; }
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;
  ~Held() { release(object_); }

  Object* operator->() const { return object_; }
  [[nodiscard]] Object* get() const { return object_; }

 private:
  Object* object_;
};

/// Of one device.
struct Context : Counted<cl_context> {
  const Device* device = nullptr;
};

struct Queue : Counted<cl_command_queue> {
  explicit Queue(Context* context) : context(context) {}
  ~Queue();
  Held<Context> context;
};

struct Buffer : Counted<cl_mem> {
  Buffer(Context* context, cl_mem inner, std::size_t bytes, Buffer* parent);
  ~Buffer();
  static bool is_live(cl_mem handle);

  Held<Context> context;
  std::size_t bytes;
  std::optional<Held<Buffer>> whole;
};

/// What a build hands to PoCL. It also serves as the program's binary: PoCL's own cache makes it
/// quick to build again, while asking PoCL for a binary compiles every kernel once more.
struct Recipe {
  std::string options;
  std::string prelude;
  std::string source;
};

struct Program : Counted<cl_program> {
  explicit Program(Context* context) : context(context) {}
  ~Program();

  Held<Context> context;
  Recipe recipe;
  bool is_from_binary = false;
  /// A success with no `inner` has left a call that the device cannot make.
  cl_build_status status = CL_BUILD_NONE;
  std::string log;
};

struct Kernel : Counted<cl_kernel> {
  struct Argument {
    cl_kernel_arg_address_qualifier space = CL_KERNEL_ARG_ADDRESS_PRIVATE;
    /// Of the value, the buffer or the local memory that it was last set to.
    std::size_t bytes = 0;
  };

  explicit Kernel(Program* program) : program(program) {}
  ~Kernel();

  Held<Program> program;
  std::vector<Argument> arguments;
  bool has_barriers = false;
};

inline const Device* object(cl_device_id handle) { return reinterpret_cast<Device*>(handle); }
inline Context* object(cl_context handle) { return reinterpret_cast<Context*>(handle); }
inline Queue* object(cl_command_queue handle) { return reinterpret_cast<Queue*>(handle); }
inline Buffer* object(cl_mem handle) { return reinterpret_cast<Buffer*>(handle); }
inline Program* object(cl_program handle) { return reinterpret_cast<Program*>(handle); }
inline Kernel* object(cl_kernel handle) { return reinterpret_cast<Kernel*>(handle); }

/// The devices of a type, in order.
std::vector<const Device*> devices(cl_device_type type);

}  // namespace lanefuse::test::icd
