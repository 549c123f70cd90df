#include "gpu/filters/pointwise.hpp"

#include "gpu/primitives/select.hpp"
#include "gpu/runtime/error.hpp"

namespace pointserve::gpu {
namespace {

constexpr uint32_t kNonFinite = 1;
constexpr uint32_t kFirstRule = 2;

POINTSERVE_HD bool passes(const PointRule& rule, const std::byte* row) {
  const double value = rule.column.get(row);
  return std::isfinite(value) && (value >= rule.min && value <= rule.max) != rule.invert;
}

struct ApplyRules {
  static constexpr uint32_t kVerdicts = kFirstRule + kMaxFusedRules;

  Rows rows;
  const PointRule* rules;
  uint32_t rule_count;
  std::byte* output;

  POINTSERVE_HD uint32_t verdict(uint32_t i) const {
    if (!is_finite(rows.stored(i))) return kNonFinite;
    for (uint32_t r = 0; r < rule_count; ++r) {
      if (!passes(rules[r], rows.row(i))) return kFirstRule + r;
    }
    return kKeep;
  }

  POINTSERVE_HD void emit(uint32_t i, uint32_t rank) const { rows.copy_row(i, output, rank); }
};

using Tallies = std::array<uint32_t, ApplyRules::kVerdicts>;

StepReport report_of(const Tallies& tallies, size_t rule) {
  uint32_t survivors = tallies[kKeep];
  for (size_t later = kFirstRule + rule + 1; later < tallies.size(); ++later) {
    survivors += tallies[later];
  }
  const uint32_t non_finite = rule == 0 ? tallies[kNonFinite] : 0;
  return {survivors + tallies[kFirstRule + rule] + non_finite, survivors, non_finite};
}

}  // namespace

PointRule rule_for(const Cloud& cloud, const PassThrough& step) {
  const Field& field = cloud.layout.require(step.field);
  if (!(step.min <= step.max)) {
    throw InvalidArgument("min " + show(step.min) + " must not be above max " + show(step.max));
  }
  const std::optional<uint32_t> axis = cloud.layout.axis_of(field);
  // A float32 field meets float32 bounds, as in PCL, so that a maximum of 0.1 keeps 0.1f.
  const auto stored = [&](double bound) -> double {
    bound -= axis ? cloud.origin[*axis] : 0;
    return field.type == ScalarType::kFloat32 ? static_cast<float>(bound) : bound;
  };
  return {field.column(), stored(step.min), stored(step.max), step.invert};
}

Filtered apply_rules(Executor& executor, const Cloud& cloud, std::span<const PointRule> rules) {
  auto* output = executor.allocate<std::byte>(cloud.capacity_bytes());
  auto* tallies = executor.variable<Tallies>();
  select(executor, cloud.size,
         ApplyRules{cloud.rows(), executor.variables(rules), static_cast<uint32_t>(rules.size()),
                    output},
         tallies->data());

  Filtered result{cloud.with(output, Count(tallies->data() + kKeep, cloud.size.capacity()))};
  result.cloud.finite = true;
  for (size_t rule = 0; rule < rules.size(); ++rule) {
    result.reports.emplace_back(
        [=](const Executor& done) { return report_of(done.read(tallies), rule); });
  }
  return result;
}

}  // namespace pointserve::gpu
