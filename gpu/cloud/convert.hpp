#pragma once

#include "gpu/cloud/cloud.hpp"

namespace pointserve::gpu {

// Fills one value of a row of another layout.
struct Conversion {
  enum class Kind : uint32_t { kBits, kScaled, kConstant };

  Column to;
  Kind kind = Kind::kConstant;
  Column from = {};
  double scale = 1;
  double offset = 0;  // Or the constant.
};

// Writes the cloud's points to `output`, from row `*first_row` on, or from the first if that is
// null. The conversions must fill every byte of a row.
void convert_rows(Executor& executor, const Cloud& cloud, std::span<const Conversion> conversions,
                  std::byte* output, uint32_t stride, const uint32_t* first_row = nullptr);

// The cloud with only the named fields, packed in that order.
Cloud select_fields(Executor& executor, const Cloud& cloud, std::span<const std::string> names);

// For each point, its Lineage::input_index.
const uint32_t* input_indices(Executor& executor, const Cloud& cloud);

}  // namespace pointserve::gpu
