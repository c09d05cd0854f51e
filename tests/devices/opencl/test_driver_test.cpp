// The other tests trust the test driver to be strict; these call it directly to show that it is.

#include <array>
#include <functional>
#include <numeric>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "harness/environment.hpp"
#include "icd/api.hpp"
#include "icd/control.hpp"

namespace lanefuse::test {
namespace {

using testing::Each;
using testing::HasSubstr;
using Sizes = std::vector<std::size_t>;

const cl_icd_dispatch& api() { return icd::entry_points(icd::platform()); }

/// One device, with a context and a queue. It releases all that it makes.
class RawDevice {
 public:
  struct Built {
    cl_program program = nullptr;
    cl_int build_code = CL_SUCCESS;
    std::string log;
    /// The one named `k`.
    cl_kernel kernel = nullptr;
    cl_int kernel_code = CL_SUCCESS;
  };

  explicit RawDevice(int index) {
    std::array<cl_device_id, 2> all{};
    api().clGetDeviceIDs(icd::platform(), CL_DEVICE_TYPE_GPU, 2, all.data(), nullptr);
    id = all.at(index);
    context = own(api().clCreateContext(nullptr, 1, &id, nullptr, nullptr, nullptr),
                  api().clReleaseContext);
    queue = own(api().clCreateCommandQueue(context, id, 0, nullptr), api().clReleaseCommandQueue);
  }

  template <class T>
  [[nodiscard]] T info(cl_device_info name) const {
    T value{};
    EXPECT_EQ(api().clGetDeviceInfo(id, name, sizeof value, &value, nullptr), CL_SUCCESS);
    return value;
  }

  [[nodiscard]] std::string text(cl_device_info name) const {
    return info<std::array<char, 512>>(name).data();
  }

  cl_mem buffer(std::size_t bytes, cl_int* code = nullptr) {
    return own(api().clCreateBuffer(context, 0, bytes, nullptr, code), api().clReleaseMemObject);
  }

  cl_int allocation_code(std::size_t bytes) {
    cl_int code = CL_SUCCESS;
    buffer(bytes, &code);
    return code;
  }

  Built build(const std::string& source, const char* options = "") {
    const char* first = source.c_str();
    return finish(api().clCreateProgramWithSource(context, 1, &first, nullptr, nullptr), options);
  }

  /// `build_code` also tells of a binary that is refused at once.
  Built load(const std::vector<unsigned char>& binary) {
    const unsigned char* first = binary.data();
    const std::size_t size = binary.size();
    cl_int code = CL_SUCCESS;
    const cl_program program =
        api().clCreateProgramWithBinary(context, 1, &id, &size, &first, nullptr, &code);
    return program == nullptr ? Built{.build_code = code} : finish(program, "");
  }

  /// A kernel whose first argument is set to `out`, which holds 512 ints.
  cl_kernel kernel(const std::string& source) { return with_output(build(source)); }

  cl_kernel with_output(const Built& built) {
    if (built.kernel == nullptr) throw std::runtime_error("no kernel: " + built.log);
    if (out_ == nullptr) out_ = buffer(512 * sizeof(int));
    set_buffer(built.kernel, 0, out_);
    return built.kernel;
  }

  static cl_int set_buffer(cl_kernel kernel, int index, cl_mem buffer) {
    return api().clSetKernelArg(kernel, index, sizeof(cl_mem), static_cast<void*>(&buffer));
  }

  cl_int launch(cl_kernel kernel, const Sizes& global = {1}, const Sizes& local = {}) const {
    const cl_int code =
        api().clEnqueueNDRangeKernel(queue, kernel, global.size(), nullptr, global.data(),
                                     local.empty() ? nullptr : local.data(), 0, nullptr, nullptr);
    api().clFinish(queue);
    return code;
  }

  [[nodiscard]] std::vector<int> output(std::size_t count) const {
    std::vector<int> values(count);
    EXPECT_EQ(api().clEnqueueReadBuffer(queue, out_, CL_TRUE, 0, count * sizeof(int), values.data(),
                                        0, nullptr, nullptr),
              CL_SUCCESS);
    return values;
  }

  /// What one item leaves in `out[0]`.
  int result(cl_kernel kernel) const {
    EXPECT_EQ(launch(kernel), CL_SUCCESS);
    return output(1)[0];
  }

  cl_device_id id = nullptr;
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;

 private:
  template <class Handle>
  Handle own(Handle handle, cl_int (*release)(Handle)) {
    if (handle != nullptr) owned_.emplace_back(handle, release);
    return handle;
  }

  Built finish(cl_program program, const char* options) {
    Built built = {.program = own(program, api().clReleaseProgram)};
    built.build_code = api().clBuildProgram(program, 1, &id, options, nullptr, nullptr);
    std::vector<char> log(1 << 20);
    api().clGetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, log.size(), log.data(), nullptr);
    built.log = log.data();
    built.kernel =
        own(api().clCreateKernel(program, "k", &built.kernel_code), api().clReleaseKernel);
    return built;
  }

  std::vector<std::shared_ptr<void>> owned_;
  cl_mem out_ = nullptr;
};

std::string kernel_with(const std::string& body, const std::string& parameters = "") {
  return fmt::format("kernel void k(global int* out{}) {{ {} }}", parameters, body);
}

std::string group_size_kernel() {
  return kernel_with("out[get_global_id(0)] = get_local_size(0);");
}

std::size_t group_limit(cl_kernel kernel) {
  std::size_t limit = 0;
  api().clGetKernelWorkGroupInfo(kernel, nullptr, CL_KERNEL_WORK_GROUP_SIZE, sizeof limit, &limit,
                                 nullptr);
  return limit;
}

void expect_build_error(const RawDevice::Built& built, const std::string& part) {
  EXPECT_EQ(built.build_code, CL_BUILD_PROGRAM_FAILURE);
  EXPECT_THAT(built.log, HasSubstr(part));
}

void expect_unsupported_call(const RawDevice::Built& built, const std::string& function) {
  EXPECT_EQ(built.build_code, CL_SUCCESS) << built.log;
  EXPECT_EQ(built.kernel_code, CL_INVALID_PROGRAM_EXECUTABLE);
  EXPECT_THAT(built.log, HasSubstr("unsupported call to function " + function));
}

class TestDriver : public testing::Test {
 protected:
  void SetUp() override {
    if (icd::platform() == nullptr) GTEST_SKIP() << "the test driver needs PoCL";
    old.emplace(0);
    small.emplace(1);
  }

  ScopedVariable nothing_else_missing{"LANEFUSE_TEST_ICD_MISSING", ""};
  std::optional<RawDevice> old;
  std::optional<RawDevice> small;
};

TEST_F(TestDriver, DescribesTwoOldGpus) {
  EXPECT_EQ(old->text(CL_DEVICE_NAME), "Lanefuse test driver: old");
  EXPECT_EQ(small->text(CL_DEVICE_NAME), "Lanefuse test driver: small");
  EXPECT_EQ(old->info<std::size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE), 256);
  EXPECT_EQ(small->info<std::size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE), 12);
  EXPECT_THAT(old->text(CL_DEVICE_EXTENSIONS), HasSubstr("cl_khr_fp64"));
  EXPECT_THAT(small->text(CL_DEVICE_EXTENSIONS), Not(HasSubstr("64")));
  EXPECT_THAT(old->text(CL_DEVICE_OPENCL_C_VERSION), testing::StartsWith("OpenCL C 1.1 "));
  EXPECT_EQ(old->info<cl_uint>(CL_DEVICE_ADDRESS_BITS), 32);
  EXPECT_EQ(old->info<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE), 32 << 10);
  EXPECT_EQ(old->info<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE), 256 << 20);
  EXPECT_EQ(old->info<std::size_t>(CL_DEVICE_MAX_PARAMETER_SIZE), 1024);
}

TEST_F(TestDriver, RunsAKernelWithBarriersAndAtomics) {
  const cl_kernel kernel = small->kernel(kernel_with(R"(
    local int ids[12], total;
    if (get_local_id(0) == 0) total = 0;
    ids[get_local_id(0)] = get_global_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&total, 100);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = (total + ((long)ids[11 - get_local_id(0)] << 40 >> 40));)"));
  ASSERT_EQ(small->launch(kernel, {24}, {12}), CL_SUCCESS);
  const std::vector<int> out = small->output(24);
  for (int i = 0; i < 24; ++i) EXPECT_EQ(out[i], 1200 + i / 12 * 12 + 11 - i % 12);
}

TEST_F(TestDriver, HasNothingOfLaterVersions) {
  const int zero = 0;
  EXPECT_EQ(
      api().clEnqueueFillBuffer(old->queue, old->buffer(4), &zero, 4, 0, 4, 0, nullptr, nullptr),
      CL_INVALID_OPERATION);
  cl_int code = CL_SUCCESS;
  EXPECT_EQ(api().clCreateCommandQueueWithProperties(old->context, old->id, nullptr, &code),
            nullptr);
  EXPECT_EQ(code, CL_INVALID_OPERATION);
  EXPECT_EQ(api().clGetDeviceInfo(old->id, CL_DEVICE_SVM_CAPABILITIES, 0, nullptr, nullptr),
            CL_INVALID_VALUE);
  EXPECT_EQ(old->build(group_size_kernel(), "-cl-std=CL1.2").build_code, CL_INVALID_BUILD_OPTIONS);
  EXPECT_EQ(old->build(group_size_kernel(), "-cl-std=CL1.1").kernel_code, CL_SUCCESS);
  expect_build_error(old->build(kernel_with("printf(\"hello\");")), "printf");
  expect_build_error(old->build(kernel_with("*out = popcount(*out);")), "popcount");
  expect_build_error(old->build(kernel_with("*out = get_sub_group_size();")), "get_sub_group_size");
  expect_build_error(old->build(kernel_with("half h = *out; *out = h * h;")), "half");
  expect_build_error(old->build(kernel_with("atom_add((global long*)out, 1L);")), "32-bit atomics");
}

TEST_F(TestDriver, RejectsStaticAtItsLine) {
  const auto built =
      old->build("\nstatic int two(void) { return 2; }" + kernel_with("*out = two();"));
  expect_build_error(built, "'static'");
  EXPECT_THAT(built.log, HasSubstr("input.cl:2:"));
}

TEST_F(TestDriver, CannotCallAnInlineFunctionOrTanh) {
  const std::string two = "int two(void) { return 2; }\n";
  expect_unsupported_call(old->build("inline " + two + kernel_with("*out = two();")), "two");
  expect_unsupported_call(old->build(kernel_with("*out = tanh((float)*out);")), "tanh");
  EXPECT_EQ(
      old->result(old->kernel("// static inline tanh(x)\n" + two + kernel_with("*out = two();"))),
      2);
}

TEST_F(TestDriver, HasDoubleOnOneDeviceAfterThePragma) {
  const std::string uses_double = kernel_with("double third = 1.0 / 3; *out = 3e9 * third;");
  const std::string pragma = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n";
  EXPECT_EQ(old->result(old->kernel(pragma + uses_double)), 1'000'000'000);
  expect_build_error(old->build(uses_double), "cl_khr_fp64");
  expect_build_error(small->build(pragma + uses_double), "cl_khr_fp64");
}

TEST_F(TestDriver, FindsBuiltInsWhoseNamesArePasted) {
  const std::string source =
      "#define TO(type) convert_##type\n" + kernel_with("*out = TO(int)(7.5f);");
  EXPECT_EQ(old->result(old->kernel(source)), 7);
}

TEST_F(TestDriver, EnforcesTheShapeOfALaunch) {
  const cl_kernel kernel = old->kernel(group_size_kernel());
  EXPECT_EQ(old->launch(kernel, {512}, {256}), CL_SUCCESS);
  EXPECT_EQ(old->launch(kernel, {512}, {512}), CL_INVALID_WORK_ITEM_SIZE);
  EXPECT_EQ(old->launch(kernel, {32, 16}, {32, 16}), CL_INVALID_WORK_GROUP_SIZE);
  EXPECT_EQ(old->launch(kernel, {500}, {256}), CL_INVALID_WORK_GROUP_SIZE);
  EXPECT_EQ(old->launch(kernel, {0}), CL_INVALID_GLOBAL_WORK_SIZE);
  EXPECT_EQ(old->launch(kernel, {1, 1UL << 32}), CL_INVALID_GLOBAL_WORK_SIZE);

  const cl_kernel on_small = small->kernel(group_size_kernel());
  EXPECT_EQ(small->launch(on_small, {4, 4}, {4, 4}), CL_INVALID_WORK_GROUP_SIZE);
  ASSERT_EQ(small->launch(on_small, {64}), CL_SUCCESS);
  EXPECT_THAT(small->output(64), Each(8));
}

TEST_F(TestDriver, CountsDeclaredAndPassedLocalMemoryTogether) {
  const cl_kernel kernel = old->kernel(
      kernel_with("local int own[4096]; own[*out & 7] = 1; more[0] = 2; *out = own[0] + more[0];",
                  ", local int* more"));
  api().clSetKernelArg(kernel, 1, 16 << 10, nullptr);
  EXPECT_EQ(old->launch(kernel), CL_SUCCESS);
  api().clSetKernelArg(kernel, 1, (16 << 10) + 4, nullptr);
  EXPECT_EQ(old->launch(kernel), CL_OUT_OF_RESOURCES);
}

TEST_F(TestDriver, EnforcesTheSizesOfArguments) {
  for (const int count : {255, 256}) {
    const cl_kernel kernel =
        old->kernel(fmt::format("typedef struct {{ int v[{}]; }} Block;", count) +
                    kernel_with("*out = block.v[254];", ", Block block"));
    const std::vector<int> block(count, 9);
    ASSERT_EQ(api().clSetKernelArg(kernel, 1, count * sizeof(int), block.data()), CL_SUCCESS);
    EXPECT_EQ(old->launch(kernel), count == 255 ? CL_SUCCESS : CL_OUT_OF_RESOURCES);
  }
  const cl_kernel kernel = old->kernel(kernel_with("*out = *table;", ", constant int* table"));
  RawDevice::set_buffer(kernel, 1, old->buffer(64 << 10));
  EXPECT_EQ(old->launch(kernel), CL_SUCCESS);
  RawDevice::set_buffer(kernel, 1, old->buffer(65 << 10));
  EXPECT_EQ(old->launch(kernel), CL_OUT_OF_RESOURCES);
  EXPECT_EQ(RawDevice::set_buffer(kernel, 1, reinterpret_cast<cl_mem>(kernel)),
            CL_INVALID_MEM_OBJECT);
}

TEST_F(TestDriver, EnforcesAndCountsGlobalMemory) {
  const icd::Counters before = icd::counters();
  EXPECT_EQ(old->allocation_code((256 << 20) + 1), CL_INVALID_BUFFER_SIZE);
  int made = 0;
  while (made < 9 && old->allocation_code(256 << 20) == CL_SUCCESS) ++made;
  EXPECT_EQ(made, ((std::int64_t{2} << 30) - before.live_bytes) / (256 << 20));
  EXPECT_EQ(old->allocation_code(256 << 20), CL_MEM_OBJECT_ALLOCATION_FAILURE);
  EXPECT_EQ(icd::counters().live_buffers, before.live_buffers + made);
  old.reset();
  EXPECT_EQ(icd::counters().live_buffers, before.live_buffers);
  EXPECT_EQ(icd::counters().live_bytes, before.live_bytes);
}

TEST_F(TestDriver, LoadsOnlyItsOwnIntactBinaries) {
  const cl_program program = old->build(kernel_with("*out = ANSWER;"), "-DANSWER=42").program;
  std::size_t size = 0;
  api().clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr);
  std::vector<unsigned char> binary(size);
  unsigned char* first = binary.data();
  ASSERT_EQ(api().clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof first,
                                   static_cast<void*>(&first), nullptr),
            CL_SUCCESS);

  const icd::Counters before = icd::counters();
  EXPECT_EQ(old->result(old->with_output(old->load(binary))), 42);
  EXPECT_EQ(icd::counters().builds_from_binary, before.builds_from_binary + 1);
  EXPECT_EQ(icd::counters().builds_from_source, before.builds_from_source);

  EXPECT_EQ(small->load(binary).build_code, CL_INVALID_BINARY);
  {
    const icd::ScopedQuirks updated({.refuses_binaries = true});
    EXPECT_EQ(old->load(binary).build_code, CL_INVALID_BINARY);
  }
  binary[size / 2] ^= 1;
  EXPECT_EQ(old->load(binary).build_code, CL_INVALID_BINARY);
}

TEST_F(TestDriver, FailsTheChosenCalls) {
  const cl_kernel kernel = old->kernel(group_size_kernel());
  const std::string log = std::string(100'000, '.') + " 100%s of i %d";
  const std::int64_t launches = icd::counters().launches;
  const icd::ScopedQuirks failing({.allocation = {.nth = 2, .code = CL_OUT_OF_HOST_MEMORY},
                                   .launch = {.code = CL_OUT_OF_RESOURCES, .times = 2},
                                   .build = {.code = CL_BUILD_PROGRAM_FAILURE},
                                   .build_log = log});
  for (const cl_int due : {CL_SUCCESS, CL_OUT_OF_HOST_MEMORY, CL_SUCCESS}) {
    EXPECT_EQ(old->allocation_code(4), due);
  }
  for (const cl_int due : {CL_OUT_OF_RESOURCES, CL_OUT_OF_RESOURCES, CL_SUCCESS}) {
    EXPECT_EQ(old->launch(kernel), due);
  }
  EXPECT_EQ(icd::counters().launches, launches + 1);
  expect_build_error(old->build(group_size_kernel()), log);
  EXPECT_EQ(old->build(group_size_kernel()).kernel_code, CL_SUCCESS);
}

TEST_F(TestDriver, LosesAndSpoilsBuiltInsOnDemand) {
  const std::string source = kernel_with("*out = sqrt(16.0f * get_global_size(0));");
  {
    const icd::ScopedQuirks lacking({.missing = {"sqrt"}});
    expect_unsupported_call(old->build(source), "sqrt");
  }
  {
    const ScopedVariable lacking("LANEFUSE_TEST_ICD_MISSING", "exp,sqrt");
    expect_unsupported_call(old->build(source), "sqrt");
  }
  {
    const icd::ScopedQuirks spoilt({.wrong = {{"sqrt", "* 2"}}});
    EXPECT_EQ(old->result(old->kernel(source)), 8);
  }
  EXPECT_EQ(old->result(old->kernel(source)), 4);
}

TEST_F(TestDriver, CapsGroupsOnDemand) {
  const cl_kernel plain = old->kernel(group_size_kernel());
  const cl_kernel waiting = old->kernel(kernel_with("barrier(CLK_LOCAL_MEM_FENCE);"));
  const icd::ScopedQuirks capped(
      {.group_limit = 100, .group_limit_with_barriers = 1, .unreported_group_limit = 50});
  EXPECT_EQ(group_limit(plain), 100);
  EXPECT_EQ(group_limit(waiting), 1);
  EXPECT_EQ(old->launch(waiting, {2}, {2}), CL_INVALID_WORK_GROUP_SIZE);
  EXPECT_EQ(old->launch(plain, {101}, {101}), CL_INVALID_WORK_GROUP_SIZE);
  EXPECT_EQ(old->launch(plain, {100}, {100}), CL_OUT_OF_RESOURCES);
  EXPECT_EQ(old->launch(plain, {100}, {50}), CL_SUCCESS);
}

}  // namespace
}  // namespace lanefuse::test
