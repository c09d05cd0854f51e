#include "qpulib/arguments.hpp"

#include "qpulib/storage.hpp"

namespace lanefuse::detail::qpu {

using WordBuffer = Buffer<std::int32_t>;

Arguments::Arguments(const Device& device, const Source& source, const Survey& survey,
                     std::span<const Argument> given)
    : device_(device),
      survey_(survey),
      given_(given),
      shares_memory_(device.context().traits().host_memory),
      nothing_{WordBuffer(device, 1).handle()},
      list_(given.size() + 1, nothing_.buffer),
      lengths_(list_.size()) {
  for (std::uint32_t k = 0; k < given.size(); ++k) {
    if (!is_address(source.parameters[k])) continue;
    if (given[k].array == nullptr) {
      fail<InvalidArgument>(
          "argument {} of a QPULib kernel is null, or a SharedArray that has no "
          "memory; call alloc() first",
          k);
    }
    const Array array = source.parameters[k] == Type::Table
                            ? table(*given[k].array)
                            : numbers(*given[k].array, survey.written().parameters.contains(k));
    arguments_.emplace(k, array);
    if (!survey.listed() || !survey.listed()->parameters.contains(k)) continue;
    list_[k + 1] = array.buffer;
    lengths_[k + 1] = array.length;
  }
  if (survey.listed()) lengths_on_device_.emplace(device, lengths_);
}

const Arguments::Array& Arguments::numbers(const Storage& array, bool is_written) {
  if (array.size() == 0) return nothing_;
  auto known = numbers_.find(&array);
  if (known == numbers_.end()) {
    const std::span words(static_cast<std::int32_t*>(array.data()),
                          static_cast<std::size_t>(array.size()));
    const WordBuffer buffer = shares_memory_
                                  ? WordBuffer::borrow(device_, words.data(), words.size())
                                  : WordBuffer(device_, words);
    known = numbers_.emplace(&array, Array{buffer.handle(), static_cast<int>(words.size())}).first;
  }
  known->second.is_written |= is_written;
  return known->second;
}

Arguments::Array Arguments::table(const Storage& entries) {
  const auto count = static_cast<std::int32_t>(entries.size());
  if (count == 0) return nothing_;
  std::vector<std::int32_t> halves(2 * static_cast<std::size_t>(count));
  for (int k = 0; k < count; ++k) {
    const Element element = find_element(static_cast<const void* const*>(entries.data())[k]);
    if (element.array == nullptr) continue;
    const auto [place, is_new] = places_in_list_.try_emplace(element.array, list_.size());
    if (is_new) {
      const Array& array = numbers(*element.array, survey_.written().is_loaded);
      list_.push_back(array.buffer);
      lengths_.push_back(array.length);
    }
    halves[k] = element.index;
    halves[count + k] = place->second;
  }
  return {WordBuffer(device_, halves).handle(), count};
}

void Arguments::bind(api::BoundArguments& bound) const {
  for (std::size_t k = 0; k < given_.size(); ++k) {
    const auto array = arguments_.find(k);
    if (array != arguments_.end()) bound.add_buffer(array->second.buffer);
    bound.add_bits(array != arguments_.end() ? array->second.length : given_[k].bits);
  }
  if (!lengths_on_device_) return;
  bound.add_table(list_);
  bound.add_buffer(lengths_on_device_->handle());
}

void Arguments::finish() const {
  device_.synchronize();
  for (const auto& [host, array] : numbers_) {
    if (array.is_written && !shares_memory_) array.buffer.read(host->data(), array.length);
  }
}

}  // namespace lanefuse::detail::qpu
