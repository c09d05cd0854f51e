#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <initializer_list>
#include <span>
#include <vector>

namespace lanefuse {

/// A vector of plain values that allocates only beyond `N` of them. The planner copies index forms
/// by the thousand, and would otherwise spend a third of its time in malloc.
template <class T, std::size_t N>
class SmallVector {
 public:
  SmallVector() = default;
  explicit SmallVector(std::size_t size) { resize(size); }
  SmallVector(std::initializer_list<T> values) : SmallVector(std::span(values)) {}
  SmallVector(const std::vector<T>& values) : SmallVector(std::span(values)) {}

  [[nodiscard]] std::size_t size() const { return large_.empty() ? small_size_ : large_.size(); }
  [[nodiscard]] bool empty() const { return size() == 0; }
  T* begin() { return large_.empty() ? small_.data() : large_.data(); }
  T* end() { return begin() + size(); }
  [[nodiscard]] const T* begin() const { return large_.empty() ? small_.data() : large_.data(); }
  [[nodiscard]] const T* end() const { return begin() + size(); }
  T& operator[](std::size_t at) { return begin()[at]; }
  const T& operator[](std::size_t at) const { return begin()[at]; }
  [[nodiscard]] const T& front() const { return *begin(); }
  [[nodiscard]] const T& back() const { return end()[-1]; }

  void resize(std::size_t count) {
    if (large_.empty() && count <= N) {
      for (std::size_t at = small_size_; at < count; ++at) small_[at] = T{};
      small_size_ = count;
      return;
    }
    if (large_.empty()) large_.assign(begin(), end());
    large_.resize(count);
    small_size_ = 0;
  }

  void push_back(T value) {
    resize(size() + 1);
    end()[-1] = value;
  }

  friend bool operator==(const SmallVector& a, const SmallVector& b) {
    return std::ranges::equal(a, b);
  }
  friend auto operator<=>(const SmallVector& a, const SmallVector& b) {
    return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  explicit SmallVector(std::span<const T> values) : SmallVector(values.size()) {
    std::ranges::copy(values, begin());
  }

  std::array<T, N> small_ = {};
  std::size_t small_size_ = 0;
  /// Holds them all, unless it is empty.
  std::vector<T> large_;
};

}  // namespace lanefuse
