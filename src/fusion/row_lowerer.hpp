#pragma once

#include "fusion/lower_rows.hpp"

namespace lanefuse::fusion {

/// Thrown within the lowering of rows, and never out of it.
struct NotByRows {
  std::string reason;
  bool is_full = false;
};

/// Lowers what happens within one row: reductions and scans become steps, or are unrolled.
class RowLowerer : protected NodeLowerer {
 protected:
  /// `widest` is the longest axis along any member's rows.
  RowLowerer(const graph::Topology& graph, Locate locate, templates::FusedKernel& kernel,
             std::int64_t widest, int max_steps, const Cuts* cuts);

  /// How some axes are covered: `swept` by a dimension of the kernel, and `thin` by copies of code.
  struct Cover {
    int dimension = 0;
    std::vector<int> swept;
    std::vector<int> thin;
    /// It covers only a range of one of those axes.
    struct Segment {
      int axis = 0;
      std::int64_t begin = 0;
      std::int64_t extent = 0;
    };
    std::optional<Segment> segment;
  };
  Cover cover(const Shape& shape, graph::AxisSet axes, bool may_sweep);
  /// Visits the cover of the axes, or if one of them is cut, that of each segment in order.
  void for_each_segment(const Shape& shape, graph::AxisSet axes, bool may_sweep,
                        FunctionRef<void(const Cover&)> visit);
  /// Visits `site` with each copy's coordinates filled in, in row-major order.
  void for_each_copy(Shape shape, const Cover& cover, Site site,
                     FunctionRef<void(const Site&)> visit);
  /// Gives `axes` the coordinates of the position along `dimension`.
  void spread(Site& site, const Shape& shape, const std::vector<int>& axes, int dimension);

  /// A step of `kind` whose operands are what a Reduce node combines at a site of its inputs.
  Step terms(Step::Kind kind, int number, const Site& site);
  /// The node's total over `axes` of its inputs, whose other coordinates `site` gives.
  std::vector<Ref> total(int number, Site site, graph::AxisSet axes);

  /// The longest row that is no use to sweep.
  [[nodiscard]] std::int64_t max_for_one_item() const;

  /// Whether the kernel may compute this Reduce or Scan node.
  [[nodiscard]] virtual bool is_own(int number) const = 0;

  templates::FusedKernel& kernel_;

 private:
  Ref combined(int number, int result, const Site& site) override;
  int guard_for(const Site& site, const Shape& shape, int outer, bool swept);
  const std::vector<Ref>& results_at(int number, Site site);
  std::vector<Ref> reduce(int number, const Site& site);
  std::vector<Ref> scan(int number, const Site& site);
  std::vector<Ref> choose_among_copies(int number, const Site& site, int axis);
  std::vector<Ref> join(const graph::ScalarFunctionRef& function, std::vector<Ref> earlier,
                        const std::vector<Ref>& later);

  [[nodiscard]] bool is_wide(std::int64_t extent) const;
  [[nodiscard]] bool can_spare_dimension(std::int64_t extent) const;
  int dimension_of(std::int64_t extent);
  const std::vector<int>& sweeps();
  int sweep_of(const Form& form);

  std::int64_t widest_;
  int max_steps_;
  const Cuts* cuts_;
  std::vector<int> sweeps_;
  std::map<std::pair<int, Site>, std::vector<Ref>> results_;
};

}  // namespace lanefuse::fusion
