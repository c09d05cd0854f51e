#include <filesystem>

#include "values.hpp"

namespace {

template <class Base, class... Derived>
constexpr bool are_all = (std::derived_from<Derived, Base> && ...);
static_assert(are_all<std::runtime_error, lf::Error>);
static_assert(
    are_all<lf::InvalidArgument, lf::ShapeError, lf::TypeError, lf::OverflowError, lf::IndexError>);
static_assert(
    are_all<lf::Error, lf::InvalidArgument, lf::IoError, lf::CompileError, lf::DeviceUnavailable,
            lf::OutOfMemory, lf::KernelFault, lf::DeviceLost, lf::Interrupted, lf::InternalError>);

TEST(Release, Devices) {
  const lf::Device check = lf::device("check");
  EXPECT_EQ(lf::devices().back(), check);
  EXPECT_TRUE(check.supports(lf::float64) && !check.description().empty());
  for (const lf::AbsentDevice& absent : lf::absent_devices()) {
    EXPECT_THAT([&] { lf::device(absent.name); },
                testing::ThrowsMessage<lf::DeviceUnavailable>(testing::HasSubstr(absent.reason)));
  }
  const lf::DeviceTraits t = lf::traits(check);
  EXPECT_EQ(lf::traits().subgroup_size, lf::traits(lf::default_device()).subgroup_size);
  EXPECT_THAT((std::vector<std::int64_t>{t.compute_units, t.subgroup_size, t.max_group_size,
                                         t.address_bits, t.atomic_bits, t.local_memory_bytes,
                                         t.memory_bytes, t.max_buffer_bytes}),
              testing::Each(testing::Gt(0)));
  EXPECT_TRUE(t.has_ieee_floats && !lf::traits(lf::device("vc4-sim")).shares_host_memory);
  EXPECT_EQ(lf::native_stream(check), nullptr);
  EXPECT_THROW(std::ignore = lf::borrow_stream(check, nullptr), lf::InvalidArgument);

  lf::set_memory_limit(check, 1);
  EXPECT_THROW(lf::Buffer<int>(check, 1), lf::OutOfMemory);
  lf::set_memory_limit(check, 0);
  lf::eval(lf::arange(9, check) + 1);
  check.synchronize();
  check.release_unused_memory();
  lf::reset_peak_bytes(check);
  const lf::Stats s = lf::stats(check);
  EXPECT_TRUE(s.launches > 0 && s.compilations + s.cache_hits > s.disk_cache_hits);
  EXPECT_EQ(s.peak_bytes + s.pooled_bytes, s.bytes_in_use);

  lf::clear_cache();
  const lf::CacheInfo cache = lf::cache_info();
  EXPECT_EQ(cache.kernels + cache.bytes, 0) << cache.directory;
  EXPECT_GT(cache.capacity_bytes, 0);
}

TEST(Release, TheEmulatorCounts) {
  const lf::Device pi = lf::device("vc4-sim");
  EXPECT_VALUES(matrix().to(pi)[0] + 1, 2, 3, 4);
  const lf::QpuStats counts = lf::qpu_stats(pi).value();
  EXPECT_THAT((std::vector{counts.instructions, counts.cycles, counts.dma_loads + counts.tmu_loads,
                           counts.dma_stores}),
              testing::Each(testing::Gt(0)));
}

TEST(Release, Exchange) {
  const lf::Device check = lf::device("check");
  const lf::Buffer<float> own(check, {1, 2, 3});
  const auto lent = lf::Buffer<float>::borrow(check, static_cast<float*>(own.native_handle()), 3);
  const lf::Strided memory{.data = lent.native_handle(),
                           .dtype = lf::float32,
                           .shape = {2},
                           .strides = {2},
                           .owner = {}};
  const lf::Array x = lf::borrow(memory, check);
  EXPECT_EQ(lf::share(x, lf::ShareOptions{.stream = nullptr, .copy = false}).data, memory.data);
  std::vector<float> host(2);
  lf::read_bytes(lf::owned(x), std::as_writable_bytes(std::span(host)));
  EXPECT_VALUES(lf::asarray(lf::Strided{.data = host.data(), .shape = {2}}) +
                    lf::asarray(std::vector<lf::Scalar>{1, 0.5}, {2}),
                2, 3.5);
}

TEST(Release, Files) {
  const std::filesystem::path folder = "release-files";
  create_directories(folder);
  lf::save(folder / "x.csv", matrix(), lf::SaveOptions{.header = {"a", "b", "c"}});
  const lf::LoadOptions options{.device = lf::default_device(),
                                .dtype = lf::int8,
                                .columns = lf::Columns{lf::Column("c"), 0},
                                .rows = lf::Rows(1),
                                .delimiter = ',',
                                .decimal = '.',
                                .header = true,
                                .skip_lines = 0};
  EXPECT_VALUES(lf::load(folder / "x.csv", options), 3, 1);
  EXPECT_THAT(lf::column_names(folder / "x.csv"), testing::ElementsAre("a", "b", "c"));
  EXPECT_THAT([&] { lf::load(folder / "absent.npy"); },
              testing::Throws<lf::IoError>(
                  testing::Field(&lf::IoError::code, std::errc::no_such_file_or_directory)));
  if (LANEFUSE_HAS_ZLIB) {
    lf::save_npz(folder / "x.npz", lf::NamedArrays{{"weight", matrix()}},
                 lf::SaveNpzOptions{.compressed = true});
    lf::nn::save_weights(folder / "w.npz",
                         lf::nn::load_weights(folder / "x.npz", lf::nn::Scale({2, 3})));
    const lf::LoadNpzOptions all{.device = lf::default_device(),
                                 .names = lf::array_names(folder / "w.npz")};
    EXPECT_VALUES(lf::load_npz(folder / "w.npz", all).at("weight")[1], 4, 5, 6);
  }
  remove_all(folder);
}

}  // namespace
