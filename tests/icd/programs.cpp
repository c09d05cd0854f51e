#include <cstdlib>
#include <sstream>
#include <utility>

#include <fmt/core.h>

#include "icd/calls.hpp"
#include "icd/declarations.hpp"
#include "icd/dialect.hpp"
#include "icd/state.hpp"

namespace lanefuse::test::icd {

namespace {

std::string binary_of(const Recipe& recipe, const Device& device) {
  const std::string body = recipe.options + '\0' + recipe.prelude + '\0' + recipe.source;
  return fmt::format("{} {:x}", device.name, std::hash<std::string>()(body)) + '\0' + body;
}

/// Nothing if it is damaged, or another device's.
std::optional<Recipe> recipe_in(const std::string& binary, const Device& device) {
  std::istringstream fields(binary);
  std::string heading;
  Recipe recipe;
  for (std::string* field : {&heading, &recipe.options, &recipe.prelude, &recipe.source}) {
    std::getline(fields, *field, '\0');
  }
  return binary_of(recipe, device) == binary ? std::optional(recipe) : std::nullopt;
}

cl_program create_from_source(cl_context context, cl_uint count, const char** parts,
                              const std::size_t* lengths, cl_int* error) {
  if (count == 0 || parts == nullptr) return refused(CL_INVALID_VALUE, error);
  auto* program = new Program(object(context));
  for (cl_uint i = 0; i < count; ++i) {
    const bool has_length = lengths != nullptr && lengths[i] != 0;
    program->recipe.source.append(parts[i],
                                  strnlen(parts[i], has_length ? lengths[i] : SIZE_MAX / 2));
  }
  return created(program, error);
}

cl_program create_from_binary(cl_context context, cl_uint count, const cl_device_id* handles,
                              const std::size_t* lengths, const unsigned char** binaries,
                              cl_int* status, cl_int* error) {
  if (count != 1 || handles == nullptr || lengths == nullptr || *lengths == 0) {
    return refused(CL_INVALID_VALUE, error);
  }
  const Device* device = object(context)->device;
  if (object(*handles) != device) return refused(CL_INVALID_DEVICE, error);
  const std::optional<Recipe> recipe = recipe_in({*binaries, *binaries + *lengths}, *device);
  const bool is_valid = recipe && !quirks().refuses_binaries;
  if (status != nullptr) *status = is_valid ? CL_SUCCESS : CL_INVALID_BINARY;
  if (!is_valid) return refused(CL_INVALID_BINARY, error);
  auto* program = new Program(object(context));
  program->recipe = *recipe;
  program->is_from_binary = true;
  return created(program, error);
}

void discard_inner(Program& program) {
  if (program.inner != nullptr) pocl().api.clReleaseProgram(std::exchange(program.inner, nullptr));
}

std::string log_of(cl_program inner) {
  const auto ask = pocl().api.clGetProgramBuildInfo;
  std::size_t size = 0;
  ask(inner, pocl().device, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
  std::vector<char> log(size + 1);
  ask(inner, pocl().device, CL_PROGRAM_BUILD_LOG, size, log.data(), nullptr);
  return log.data();
}

/// With PoCL's whole header, unless there are `declarations`.
cl_int build_on_pocl(Program& program, const std::string& declarations) {
  const char* optimise = std::getenv("LANEFUSE_TEST_ICD_OPTIMISE");
  const std::string options =
      fmt::format("{} -cl-std=CL1.1 -cl-kernel-arg-info {} {} {}", program.recipe.options,
                  program.context->device->has_double ? "" : "-cl-single-precision-constant",
                  optimise != nullptr && std::string_view(optimise) == "1" ? "" : "-cl-opt-disable",
                  declarations.empty() ? "" : skip_header);
  const std::string text = declarations + program.recipe.prelude + program.recipe.source;
  const char* first = text.c_str();
  cl_int code = CL_SUCCESS;
  program.inner =
      pocl().api.clCreateProgramWithSource(program.context->inner, 1, &first, nullptr, &code);
  if (code != CL_SUCCESS) return code;
  code = pocl().api.clBuildProgram(program.inner, 0, nullptr, options.c_str(), nullptr, nullptr);
  program.log = log_of(program.inner);
  if (code == CL_SUCCESS) return code;
  discard_inner(program);
  const std::optional<std::string> calls = unsupported_calls(program.log);
  if (calls) program.log = *calls;
  return calls ? CL_SUCCESS : code;
}

cl_int compile(Program& program, const std::string& options) {
  if (has_later_options(options)) return CL_INVALID_BUILD_OPTIONS;
  if (const cl_int code = planned_failure(&Quirks::build)) {
    program.log = quirks().build_log;
    return code;
  }
  Recipe& recipe = program.recipe;
  if (!program.is_from_binary) {
    recipe.options = options;
    recipe.prelude = prelude(*program.context->device, quirks(), recipe.source);
  }
  // A name that macros paste together is found only in the whole header.
  const bool pastes = recipe.source.find("##") != std::string::npos;
  return build_on_pocl(program,
                       pastes ? "" : declarations_for(recipe.options + ' ' + recipe.source));
}

cl_int build_program(cl_program handle, cl_uint, const cl_device_id*, const char* options,
                     void (*notify)(cl_program, void*), void* user_data) {
  Program& program = *object(handle);
  count(program.is_from_binary ? &Counters::builds_from_binary : &Counters::builds_from_source);
  discard_inner(program);
  program.log.clear();
  const cl_int code = compile(program, options == nullptr ? "" : options);
  program.status = code == CL_SUCCESS ? CL_BUILD_SUCCESS : CL_BUILD_ERROR;
  if (notify != nullptr) notify(handle, user_data);
  return code;
}

cl_int get_program_info(cl_program handle, cl_program_info name, std::size_t capacity, void* value,
                        std::size_t* size) {
  const Program& program = *object(handle);
  const Reply reply = {capacity, value, size};
  const auto binary = [&] {
    const bool has_one = program.status == CL_BUILD_SUCCESS || program.is_from_binary;
    return has_one ? binary_of(program.recipe, *program.context->device) : "";
  };
  switch (name) {
    case CL_PROGRAM_REFERENCE_COUNT: return reply.value(program.references.load());
    case CL_PROGRAM_CONTEXT: return reply.handle(program.context.get());
    case CL_PROGRAM_NUM_DEVICES: return reply.value<cl_uint>(1);
    case CL_PROGRAM_DEVICES: return reply.handle(program.context->device);
    case CL_PROGRAM_SOURCE: return reply.text(program.is_from_binary ? "" : program.recipe.source);
    case CL_PROGRAM_BINARY_SIZES: return reply.value(binary().size());
    case CL_PROGRAM_BINARIES: {
      if (value != nullptr && capacity < sizeof(char*)) return CL_INVALID_VALUE;
      char* destination = value == nullptr ? nullptr : *static_cast<char**>(value);
      if (destination != nullptr) binary().copy(destination, std::string::npos);
      return reply.handle(destination);
    }
    default: return CL_INVALID_VALUE;
  }
}

cl_int get_build_info(cl_program handle, cl_device_id, cl_program_build_info name,
                      std::size_t capacity, void* value, std::size_t* size) {
  const Program& program = *object(handle);
  const Reply reply = {capacity, value, size};
  switch (name) {
    case CL_PROGRAM_BUILD_STATUS: return reply.value(program.status);
    case CL_PROGRAM_BUILD_OPTIONS: return reply.text(program.recipe.options);
    case CL_PROGRAM_BUILD_LOG: return reply.text(program.log);
    default: return CL_INVALID_VALUE;
  }
}

}  // namespace

Program::~Program() { discard_inner(*this); }

void enter_programs(cl_icd_dispatch& table) {
  table.clCreateProgramWithSource = create_from_source;
  table.clCreateProgramWithBinary = create_from_binary;
  table.clBuildProgram = build_program;
  table.clGetProgramInfo = get_program_info;
  table.clGetProgramBuildInfo = get_build_info;
  count_references(table.clRetainProgram, table.clReleaseProgram);
  pass_on<&cl_icd_dispatch::clUnloadCompiler>(table);
}

}  // namespace lanefuse::test::icd
