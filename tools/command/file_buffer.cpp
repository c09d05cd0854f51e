#include "file_buffer.hpp"

#include <limits>

#include <lanefuse/creation.hpp>
#include <lanefuse/interop.hpp>
#include <lanefuse/io.hpp>

#include "archive.hpp"
#include "messages.hpp"
#include "records.hpp"

namespace command {

namespace {

/// The library's messages would otherwise name lines of this file.
constexpr lf::Caller nowhere;

template <class First, class... Rest, class Visit>
auto visit_among(lf::DType type, const Visit& visit) {
  if constexpr (sizeof...(Rest) > 0) {
    if (type != lf::dtype_of<First>) return visit_among<Rest...>(type, visit);
  }
  return visit(First());
}

/// Calls `visit` with a value of the host type for `type`.
template <class Visit>
auto with_host_type(lf::DType type, const Visit& visit) {
  return visit_among<bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                     std::uint16_t, std::uint32_t, std::uint64_t, lf::Half, float, double>(type,
                                                                                           visit);
}

/// Grey is the luma of ITU-R BT.601, and missing alpha is opaque.
template <class Sample>
lf::Array with_channels(const lf::Array& image, int channels) {
  const std::int64_t had = image.ndim() == 2 ? 1 : image.shape(2);
  const std::vector<Sample> from = image.to_vector<Sample>();
  std::vector<Sample> to;
  to.reserve(from.size() / had * channels);
  for (auto pixel = from.begin(); pixel != from.end(); pixel += had) {
    const int step = had < 3 ? 0 : 1;
    const std::array rgba = {pixel[0], pixel[step], pixel[2 * step],
                             had % 2 == 0 ? pixel[had - 1] : std::numeric_limits<Sample>::max()};
    if (channels == 1) {
      to.push_back((299 * rgba[0] + 587 * rgba[1] + 114 * rgba[2] + 500) / 1000);
    } else {
      to.insert(to.end(), rgba.begin(), rgba.begin() + channels);
    }
  }
  lf::Shape shape = {image.shape(0), image.shape(1)};
  if (channels > 1) shape.push_back(channels);
  return lf::asarray(to, shape, image.device());
}

/// Its messages spell the options as the command line does.
lf::Array load_with_options(const std::string& path, const lf::LoadOptions& options) {
  try {
    return lf::load(path, options);
  } catch (const lf::IoError& error) {
    std::string message = replace_all(error.what(), "; choose another .dtype", "");
    message = replace_all(message, "{0, -1}", "0..-1");
    for (const char* name : {"columns", "rows", "delimiter", "decimal", "header"}) {
      message = replace_all(message, fmt::format(" .{}", name), fmt::format(" :{}=", name));
    }
    throw lf::IoError(message, error.code);
  }
}

lf::Array load(const InputFile& file, const lf::KernelParameter& parameter,
               const lf::Device& device) {
  const std::string ending = file.ending();
  if (file.channels != 0 && ending != ".png") wrong_usage("only a .png has channels to convert");
  if (ending == ".npz") return load_member(file.path, file.member, device);
  const bool is_text = ending == ".csv" || ending == ".tsv" || ending == ".txt" ||
                       ending == ".mtx" || file.options.delimiter;
  if (is_text && !parameter.dtype) {
    wrong_usage("a table of text has no layout to give to {}; use a .npy file",
                to_string(parameter));
  }
  lf::LoadOptions options = file.options;
  options.device = device;
  if (is_text) options.dtype = parameter.dtype;
  const lf::Array array = load_with_options(file.path, options);
  if (file.channels == 0) return array.to_dense(nowhere);
  return array.dtype() == lf::uint8 ? with_channels<std::uint8_t>(array, file.channels)
                                    : with_channels<std::uint16_t>(array, file.channels);
}

std::int64_t bytes_of(lf::DType type, const lf::Shape& shape) {
  std::int64_t bytes = itemsize(type);
  for (const std::int64_t extent : shape) {
    if (__builtin_mul_overflow(bytes, extent, &bytes)) wrong_usage("the shape is too large");
  }
  return bytes;
}

}  // namespace

FileBuffer::FileBuffer(const BufferArgument& argument, const lf::KernelParameter& parameter,
                       const lf::Device& device)
    : dtype_(argument.dtype), shape_(argument.shape), bytes_(device, 0) {
  if (const auto records =
          argument.model && !parameter.dtype ? load_records(argument.model->path) : std::nullopt) {
    const lf::LoadOptions& options = argument.model->options;
    if (options.rows.start || options.rows.stop || !options.columns.empty()) {
      wrong_usage("a file of records is read whole");
    }
    dtype_ = lf::uint8;
    records_header_ = records->header;
    bytes_ = lf::Buffer<std::uint8_t>(device, records->bytes.size());
    if (!argument.is_zeroed) bytes_.write(records->bytes);
    return;
  }
  lf::Array model;
  if (argument.model) {
    model = load(*argument.model, parameter, device);
    dtype_ = model.dtype();
    shape_ = model.shape();
  }
  bytes_ = argument.is_zeroed
               ? lf::Buffer<std::uint8_t>(device, bytes_of(dtype_, shape_))
               : with_host_type(dtype_, [&]<class T>(T) {
                   return lf::reinterpret<std::uint8_t>(lf::to_buffer<T>({model, nowhere}));
                 });
}

lf::KernelArgument FileBuffer::as_argument(const lf::KernelParameter& parameter) const {
  if (parameter.kind == lf::KernelParameter::Kind::Struct) {
    const std::vector<std::uint8_t> bytes = bytes_.to_vector();
    return lf::KernelArgument::from_bytes(std::as_bytes(std::span(bytes)));
  }
  return with_host_type(dtype_, [&]<class T>(T) -> lf::KernelArgument {
    const lf::Buffer<T> whole = lf::reinterpret<T>(bytes_);
    if (parameter.kind != lf::KernelParameter::Kind::BufferList) return whole;
    const std::int64_t count = shape_.empty() ? 1 : shape_.front();
    std::vector<lf::Buffer<T>> rows;
    rows.reserve(count);
    for (std::int64_t row = 0; row < count; ++row) {
      rows.push_back(whole.slice(row * (whole.size() / count), whole.size() / count));
    }
    return rows;
  });
}

void FileBuffer::save(const StagedFile& file, const std::string& member) const {
  const std::filesystem::path& path = file.path();
  if (!records_header_.empty()) return save_records(path, {records_header_, bytes_.to_vector()});
  const lf::Array array = with_host_type(
      dtype_, [&]<class T>(T) { return lf::borrow(lf::reinterpret<T>(bytes_), shape_, nowhere); });
  if (member.empty()) return lf::save(path, {array, nowhere});
  save_member(path, exists(path) ? path : file.destination(), member, array);
}

}  // namespace command
