#include "gpu/filters/pointwise.hpp"

#include <algorithm>
#include <numeric>

#include "gpu/filters/host/rule_blocks.hpp"
#include "gpu/filters/point_steps.hpp"
#include "gpu/primitives/select.hpp"

namespace pointserve::gpu {
namespace {

using Tallies = RulePass::Tallies;

void run_pass(Executor& executor, Count count, const RulePass& pass, Tallies* tallies) {
  const Scratch scratch(executor);
  POINTSERVE_RETURN_IF_CUDA(
      executor, pass.copy.rows.float64
                    ? cuda::select(executor, count, PointByPoint<double>{pass}, tallies->data())
                    : cuda::select(executor, count, PointByPoint<float>{pass}, tallies->data()));
  host::run_in_blocks(pass, count.get(), *tallies);
}

// The points that reach a rule.
uint32_t reaching(const Tallies& tallies, size_t rule) {
  return std::accumulate(tallies.begin() + RulePass::kFirstRule + rule, tallies.end(),
                         tallies[RulePass::kKept]);
}

}  // namespace

bool PointwisePass::takes(const Cloud& cloud, const Step& step) const {
  constexpr size_t kMostRulesOfAStep = 2;
  if (rules_.size() + kMostRulesOfAStep > RulePass::kMaxRules) return false;
  // A test of a field reads the row, in which a normal has not turned yet.
  return step.as<PassThrough>() == nullptr || !moves_points() ||
         !NormalColumns::of(cloud.layout).present;
}

void PointwisePass::add_step(const Rules& rules) {
  rules_.insert(rules_.end(), rules.begin(), rules.end());
  ends_.push_back(rules_.size());
}

bool PointwisePass::moves_points() const {
  return std::ranges::any_of(rules_, [](const PointRule& rule) {
    return std::holds_alternative<MoveRule>(rule) || std::holds_alternative<DeskewRule>(rule);
  });
}

Filtered PointwisePass::run(Executor& executor, const Cloud& cloud) const {
  const Subset subset(executor, cloud);
  const bool moves = moves_points();
  auto* tallies = executor.variable<Tallies>();
  const NormalColumns normals = moves ? NormalColumns::of(cloud.layout) : NormalColumns{};
  run_pass(executor, cloud.size,
           {subset.copier(), executor.variables(std::span(rules_)),
            static_cast<uint32_t>(rules_.size()), moves, normals},
           tallies);

  Filtered result{subset.cloud(Count(tallies->data() + RulePass::kKept, cloud.size.capacity()))};
  size_t begin = 0;
  for (const size_t end : ends_) {
    const bool first = result.reports.empty();
    const bool drops_no_returns =
        begin < end && std::holds_alternative<NoReturnRule>(rules_[begin]);
    result.reports.emplace_back([=](const Executor& done) {
      const Tallies& counts = done.read(tallies);
      const uint32_t non_finite = first ? counts[RulePass::kNonFinite] : 0;
      return StepReport{reaching(counts, begin) + non_finite, reaching(counts, end), non_finite,
                        drops_no_returns ? counts[RulePass::kFirstRule + begin] : 0};
    });
    begin = end;
  }
  return result;
}

}  // namespace pointserve::gpu
