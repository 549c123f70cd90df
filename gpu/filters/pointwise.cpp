#include "gpu/filters/pointwise.hpp"

#include <algorithm>
#include <numeric>

#include "gpu/cloud/subset.hpp"
#include "gpu/filters/host/move_all.hpp"
#include "gpu/filters/point_steps.hpp"
#include "gpu/primitives/select.hpp"

namespace pointserve::gpu {
namespace {

constexpr uint32_t kNonFinite = 1;
constexpr uint32_t kFirstRule = 2;

struct NormalColumns {
  bool present = false;
  Column x, y, z;
};

constexpr uint32_t kAllVerdicts = kFirstRule + PointwisePass::kMaxRules;

struct RuleList {
  const PointRule* rules;
  uint32_t count;

  POINTSERVE_HD uint32_t operator()(PassingPoint& point) const {
    for (uint32_t r = 0; r < count; ++r) {
      if (!passes(rules[r], point)) return kFirstRule + r;
    }
    return kKeep;
  }
};

// Interpreting hides behind a GPU's memory, but is half of a CPU's time for one simple rule.
template <class Rule>
struct LoneRule {
  Rule rule;

  POINTSERVE_HD uint32_t operator()(PassingPoint& point) const {
    return rule(point) ? kKeep : kFirstRule;
  }
};

template <class Judge>
struct ApplyRules {
  static constexpr uint32_t kVerdicts = kAllVerdicts;

  PointCopier copy;
  Judge rules;
  bool moves;
  NormalColumns normals;

  POINTSERVE_HD PassingPoint load(uint32_t i) const {
    return {copy.rows.row(i), copy.rows.stored(i), {}, copy.rows.float64};
  }

  POINTSERVE_HD uint32_t judge(PassingPoint& point) const {
    return is_finite(point.position) ? rules(point) : kNonFinite;
  }

  POINTSERVE_HD uint32_t verdict(uint32_t i) const {
    PassingPoint point = load(i);
    return judge(point);
  }

  // Moving a point again costs less than storing where it went.
  POINTSERVE_HD void emit(uint32_t i, uint32_t rank) const {
    std::byte* row = copy(i, rank);
    if (!moves) return;
    PassingPoint point = load(i);
    if (normals.present) {
      point.normal = {normals.x.get(point.row), normals.y.get(point.row), normals.z.get(point.row)};
    }
    rules(point);
    copy.rows.store(row, point.position);
    if (normals.present && norm(point.normal) > 0) {
      const Vec3d normal = point.normal / norm(point.normal);
      normals.x.set(row, normal.x);
      normals.y.set(row, normal.y);
      normals.z.set(row, normal.z);
    }
  }
};

using Tallies = std::array<uint32_t, kAllVerdicts>;

void run_alone_on_host(Executor& executor, uint32_t count, const PointRule& rule,
                       const ApplyRules<RuleList>& pass, Tallies& tallies) {
  const PointCopier& copy = pass.copy;
  const auto* move = std::get_if<MoveRule>(&rule);
  const bool only_positions =
      !pass.normals.present && copy.input_index.to == nullptr && copy.curve_rank.to == nullptr;
  if (move != nullptr && only_positions && !copy.rows.float64 &&
      host::move_all(copy.rows, count, *move, copy.output)) {
    tallies[kKeep] = count;
    return;
  }
  const Scratch scratch(executor);
  std::visit(
      [&]<class Rule>(const Rule& own) {
        host::select(executor, count,
                     ApplyRules<LoneRule<Rule>>{copy, {own}, pass.moves, pass.normals},
                     tallies.data());
      },
      rule);
}

NormalColumns find_normals(const Layout& layout) {
  for (const std::string prefix : {"normal_", "n"}) {  // As PCD and PLY files name them.
    const Field* fields[] = {layout.find(prefix + "x"), layout.find(prefix + "y"),
                             layout.find(prefix + "z")};
    const auto usable = [](const Field* field) {
      return field != nullptr && is_floating(field->type);
    };
    if (std::ranges::all_of(fields, usable)) {
      return {true, fields[0]->column(), fields[1]->column(), fields[2]->column()};
    }
  }
  return {};
}

// The points that reach a rule.
uint32_t reaching(const Tallies& tallies, size_t rule) {
  return std::accumulate(tallies.begin() + kFirstRule + rule, tallies.end(), tallies[kKeep]);
}

}  // namespace

bool PointwisePass::takes(const Cloud& cloud, const Step& step) const {
  constexpr size_t kMostRulesOfAStep = 2;
  if (rules_.size() + kMostRulesOfAStep > kMaxRules) return false;
  // A test of a field reads the row, in which a normal has not turned yet.
  return step.as<PassThrough>() == nullptr || !moves_points() ||
         !find_normals(cloud.layout).present;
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
  const NormalColumns normals = moves ? find_normals(cloud.layout) : NormalColumns{};
  if (executor.program() == nullptr && rules_.size() == 1) {
    run_alone_on_host(executor, cloud.size.get(), rules_[0], {subset.copier(), {}, moves, normals},
                      *tallies);
  } else {
    const RuleList list{executor.variables(std::span(rules_)),
                        static_cast<uint32_t>(rules_.size())};
    select(executor, cloud.size, ApplyRules<RuleList>{subset.copier(), list, moves, normals},
           tallies->data());
  }

  Filtered result{subset.cloud(Count(tallies->data() + kKeep, cloud.size.capacity()))};
  size_t begin = 0;
  for (const size_t end : ends_) {
    const bool first = result.reports.empty();
    const bool drops_no_returns =
        begin < end && std::holds_alternative<NoReturnRule>(rules_[begin]);
    result.reports.emplace_back([=](const Executor& done) {
      const Tallies& counts = done.read(tallies);
      const uint32_t non_finite = first ? counts[kNonFinite] : 0;
      return StepReport{reaching(counts, begin) + non_finite, reaching(counts, end), non_finite,
                        drops_no_returns ? counts[kFirstRule + begin] : 0};
    });
    begin = end;
  }
  return result;
}

}  // namespace pointserve::gpu
