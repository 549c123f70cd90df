#include "gpu/filters/host/rule_blocks.hpp"

#include <algorithm>
#include <utility>

#include "gpu/filters/host/axis_arrays.hpp"
#include "gpu/runtime/atomics.hpp"
#include "gpu/runtime/host/parallel.hpp"
#include "gpu/runtime/host/vectorised.hpp"

namespace pointserve::gpu::host {
namespace {

constexpr uint32_t kBlockSize = 256;

// Neighbouring points, and which of them are left.
template <class Real>
class PointBlock {
 public:
  PointBlock(const Rows& rows, uint32_t begin, uint32_t size)
      : rows_(rows), begin_(begin), size_(size), left_(size) {
    positions_.load(rows, begin, size);
    std::fill_n(alive_, kBlockSize, 1);
  }

  uint32_t left() const { return left_; }

  // Returns how many more points it dropped.
  template <class Rule>
  uint32_t apply(const Rule rule) {
    uint32_t left = 0;
    for (size_t i = 0; i < size_; ++i) {
      // The other rules cost less than asking.
      if (std::is_same_v<Rule, DeskewRule> && alive_[i] == 0) continue;
      PassingPoint<Real> point{rows_.row(begin_) + i * rows_.stride, positions_[i]};
      alive_[i] &= rule(point) ? 1 : 0;
      positions_.set(i, point.position);
      left += alive_[i];
    }
    return std::exchange(left_, left) - left;
  }

  void write(const PointByPoint<Real> pass, uint32_t rank) const {
    const PointCopier& copy = pass.copy;
    std::byte* output = copy.output + size_t{rank} * rows_.stride;
    if (pass.normals.present || copy.input_index.to != nullptr || copy.curve_rank.to != nullptr) {
      return for_each_left([&](uint32_t i, uint32_t nth) { pass.emit(begin_ + i, rank + nth); });
    }
    const Rows rows = rows_;
    if (left_ == size_) {
      memcpy(output, rows.row(begin_), size_t{size_} * rows.stride);
      if (pass.moves) positions_.store(rows, output, size_);
      return;
    }
    for_each_left([&](uint32_t i, uint32_t nth) {
      std::byte* row = rows.copy_row(begin_ + i, output, nth);
      if (pass.moves) rows.store_as(row, positions_[i]);
    });
  }

 private:
  // They are listed first, since a branch on each point would be mispredicted.
  template <class Visit>
  void for_each_left(Visit visit) const {
    if (left_ == 0) return;
    uint32_t list[kBlockSize];
    for (uint32_t i = 0, nth = 0; i < size_; nth += alive_[i++]) list[nth] = i;
    for (uint32_t nth = 0; nth < left_; ++nth) visit(list[nth], nth);
  }

  const Rows rows_;
  const uint32_t begin_;
  const uint32_t size_;
  uint32_t left_;
  AxisArrays<Real, kBlockSize> positions_;
  alignas(32) uint32_t alive_[kBlockSize];
};

// std::visit may call through a table, which would leave the vectorised function.
template <class Real, class... Kinds>
uint32_t apply(const std::variant<Kinds...>& rule, PointBlock<Real>& block) {
  return ((std::holds_alternative<Kinds>(rule) ? block.apply(std::get<Kinds>(rule)) : 0) + ...);
}

// Writes the points kept from `rank` on, if that is known.
template <class Real>
POINTSERVE_VECTORISED RulePass::Tallies run_range(const RulePass& pass, uint32_t begin,
                                                  uint32_t end, std::optional<uint32_t> rank) {
  RulePass::Tallies tallies{};
  for (; begin < end; begin += kBlockSize) {
    PointBlock<Real> block(pass.copy.rows, begin, lesser(kBlockSize, end - begin));
    tallies[RulePass::kNonFinite] +=
        block.apply([](const PassingPoint<Real>& point) { return is_finite(point.position); });
    for (uint32_t r = 0; r < pass.rule_count && block.left() > 0; ++r) {
      tallies[RulePass::kFirstRule + r] += apply(pass.rules[r], block);
    }
    if (rank) block.write({pass}, *rank + tallies[RulePass::kKept]);
    tallies[RulePass::kKept] += block.left();
  }
  return tallies;
}

}  // namespace

void run_in_blocks(const RulePass& pass, uint32_t count, RulePass::Tallies& tallies) {
  const auto run = pass.copy.rows.float64 ? run_range<double> : run_range<float>;
  const bool slow = std::ranges::any_of(
      std::span(pass.rules, pass.rule_count),
      [](const auto& rule) { return std::holds_alternative<DeskewRule>(rule); });
  const uint32_t worth_a_thread = (slow ? 4 : 64) * kBlockSize;
  parallel_scan(count, worth_a_thread,
                [&](uint32_t begin, uint32_t end, std::optional<uint32_t> rank) {
                  const RulePass::Tallies own = run(pass, begin, end, rank);
                  for (uint32_t v = 0; rank && v < own.size(); ++v) atomic_add(&tallies[v], own[v]);
                  return own[RulePass::kKept];
                });
}

}  // namespace pointserve::gpu::host
