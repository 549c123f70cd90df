#include "server/frame/bulk_copy.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace pointserve::server {
namespace {

TEST(BulkCopy, CopiesEveryPieceInOrderAndNothingElse) {
  std::mt19937 random(1);
  for (const std::size_t size : {0, 1, 1'048'575, 1'048'576, 3'000'001, 9'000'011}) {
    std::string text(size, '\0');
    std::ranges::generate(text, [&] { return static_cast<char>(random()); });
    wire::Rope rope;
    for (wire::Bytes rest = std::as_bytes(std::span(text)); !rest.empty();) {
      const std::size_t piece = std::min<std::size_t>(random() % 400'000, rest.size());
      rope.append(rest.first(piece));
      rest = rest.subspan(piece);
    }
    std::string copy(size + 2, '#');
    copy_in_parallel(rope, reinterpret_cast<std::byte*>(copy.data()) + 1);
    EXPECT_TRUE(copy == '#' + text + '#') << size << " bytes";
  }
}

}  // namespace
}  // namespace pointserve::server
