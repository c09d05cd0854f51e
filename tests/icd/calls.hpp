#pragma once

// The conventions that OpenCL's entry points share.

#include <cstring>
#include <span>
#include <string>
#include <type_traits>

#include "icd/objects.hpp"
#include "icd/pocl.hpp"

namespace lanefuse::test::icd {

/// Where a clGet*Info call wants its answer.
struct Reply {
  std::size_t capacity;
  void* destination;
  std::size_t* size;

  [[nodiscard]] cl_int bytes(const void* first, std::size_t count) const {
    if (destination != nullptr && capacity < count) return CL_INVALID_VALUE;
    if (destination != nullptr && count != 0) std::memcpy(destination, first, count);
    if (size != nullptr) *size = count;
    return CL_SUCCESS;
  }
  template <class T>
  [[nodiscard]] cl_int value(T answer) const {
    return bytes(&answer, sizeof answer);
  }
  [[nodiscard]] cl_int handle(const void* answer) const {
    return value(reinterpret_cast<std::uintptr_t>(answer));
  }
  [[nodiscard]] cl_int text(const std::string& answer) const {
    return bytes(answer.c_str(), answer.size() + 1);
  }
};

/// The result of a clCreate* call that fails.
inline std::nullptr_t refused(cl_int code, cl_int* error) {
  if (error != nullptr) *error = code;
  return nullptr;
}

/// The result of one that succeeds.
template <class Handle>
Handle created(Counted<Handle>* object, cl_int* error) {
  if (error != nullptr) *error = CL_SUCCESS;
  return reinterpret_cast<Handle>(object);
}

template <class Handle>
void count_references(cl_int (*&retain)(Handle), cl_int (*&let_go)(Handle)) {
  retain = [](Handle handle) {
    ++object(handle)->references;
    return CL_SUCCESS;
  };
  let_go = [](Handle handle) {
    release(object(handle));
    return CL_SUCCESS;
  };
}

template <class Argument>
Argument for_pocl(Argument argument) {
  if constexpr (std::is_same_v<Argument, cl_mem> || std::is_same_v<Argument, cl_command_queue>) {
    return argument == nullptr ? nullptr : object(argument)->inner;
  } else {
    return argument;
  }
}

/// Hands these entry points to PoCL, with its own buffers and queues.
template <auto... entries>
void pass_on(cl_icd_dispatch& table) {
  ((table.*
        entries = [](auto... arguments) { return (pocl().api.*entries)(for_pocl(arguments)...); }),
   ...);
}

}  // namespace lanefuse::test::icd
