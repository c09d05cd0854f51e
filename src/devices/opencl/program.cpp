#include "devices/opencl/program.hpp"

#include <algorithm>
#include <filesystem>

#include "backend/c_emitter.hpp"
#include "support/atomic_file.hpp"
#include "support/fail.hpp"
#include "support/hash.hpp"

namespace lanefuse::opencl {

namespace {

/// Some drivers make file names of it.
constexpr std::size_t longest_name = 60;

/// Says where the source went. If it cannot be saved, the message carries it.
std::string save(std::string_view name, const std::string& source) {
  try {
    const std::filesystem::path path =
        std::filesystem::temp_directory_path() /
        fmt::format("{}_{}.cl", entry_name(name), digest(source).hex().substr(0, 12));
    AtomicFile file(path);
    file.write(source);
    file.commit(AtomicFile::Durability::Buffered);
    return fmt::format("The source is saved in {}", path.string());
  } catch (const std::runtime_error& reason) {
    return fmt::format("The source could not be saved ({}), so here it is:\n{}", reason.what(),
                       source);
  }
}

}  // namespace

std::string entry_name(std::string_view name) {
  return "lf_" + backend::c_identifier(name.substr(0, longest_name));
}

Program::Failure Program::from_source(Queue& queue, std::string_view name,
                                      const std::string& source, const std::string& options) {
  const char* text = source.c_str();
  cl_int status = CL_SUCCESS;
  program_.reset(Api::get().program_from_source(queue.context(), 1, &text, nullptr, &status));
  if (status != CL_SUCCESS) return {"clCreateProgramWithSource", status};
  return finish(queue, name, options);
}

/// Some drivers find out only at the kernel's creation that they cannot make its code.
Program::Failure Program::finish(Queue& queue, std::string_view name, const std::string& options) {
  const Api& api = Api::get();
  cl_device_id device = queue.device();
  cl_int status = api.build_program(program_.get(), 1, &device, options.c_str(), nullptr, nullptr);
  if (status == CL_OUT_OF_HOST_MEMORY) queue.check(status, fmt::format("build kernel '{}'", name));
  if (status != CL_SUCCESS) return {"clBuildProgram", status};
  kernel_.reset(api.create_kernel(program_.get(), entry_name(name).c_str(), &status));
  if (status != CL_SUCCESS) return {"clCreateKernel", status};
  std::size_t items = 0;
  status =
      api.kernel_info(kernel(), device, CL_KERNEL_WORK_GROUP_SIZE, sizeof items, &items, nullptr);
  const int most = queue.hardware().traits.max_group_size;
  max_group_size_ =
      queue.hardware().is_nvidia ? most : static_cast<int>(std::clamp<std::size_t>(items, 1, most));
  return {"clGetKernelWorkGroupInfo", status};
}

Program Program::build(Queue& queue, std::string_view name, const std::string& source,
                       const std::string& options) {
  if (std::optional<Program> quiet = try_build(queue, name, source, options))
    return std::move(*quiet);
  // A warning may be the only clue to the cause.
  Program built;
  const Failure failure = built.from_source(queue, name, source, options);
  if (failure.status == CL_SUCCESS) return built;
  const std::string log = !built.program_ ? "" : ask_for_text([&](auto... rest) {
    return Api::get().build_info(built.program_.get(), queue.device(), CL_PROGRAM_BUILD_LOG,
                                 rest...);
  });
  fail<CompileError>(
      "cannot compile kernel '{}' for {} ({}): {} gave {} with the options \"{}\".\n{}\n{}", name,
      queue.name(), queue.hardware().name, failure.step, error_name(failure.status), options,
      log.empty() ? "The driver left no log." : "The driver's log:\n" + log, save(name, source));
}

std::optional<Program> Program::try_build(Queue& queue, std::string_view name,
                                          const std::string& source, const std::string& options) {
  Program built;
  // Some drivers count their warnings on standard error.
  if (built.from_source(queue, name, source, "-w " + options).status != CL_SUCCESS)
    return std::nullopt;
  return built;
}

Program Program::load(Queue& queue, std::string_view name, std::string_view binary,
                      const std::string& options) {
  cl_device_id device = queue.device();
  const std::size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  cl_int status = CL_SUCCESS;
  Program loaded;
  loaded.program_.reset(
      Api::get().program_from_binary(queue.context(), 1, &device, &size, &bytes, nullptr, &status));
  if (status == CL_SUCCESS) status = loaded.finish(queue, name, options).status;
  if (status != CL_SUCCESS) {
    fail<CompileError>("{} refuses the binary of kernel '{}': {}", queue.name(), name,
                       error_name(status));
  }
  return loaded;
}

std::string Program::binary() const {
  const auto ask = [&](cl_program_info what, auto& answer) {
    return Api::get().program_info(program_.get(), what, sizeof answer, static_cast<void*>(&answer),
                                   nullptr) == CL_SUCCESS;
  };
  std::size_t size = 0;
  if (!ask(CL_PROGRAM_BINARY_SIZES, size) || size == 0) return {};
  std::string binary(size, '\0');
  char* place = binary.data();
  return ask(CL_PROGRAM_BINARIES, place) ? binary : std::string();
}

}  // namespace lanefuse::opencl
