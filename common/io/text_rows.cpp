#include "common/io/text_rows.hpp"

#include <fmt/compile.h>

#include <algorithm>

#include "common/io/bulk.hpp"
#include "common/io/cloud.hpp"
#include "common/io/scalar.hpp"

namespace pointserve::io {

std::string parse_rows(const TextReader& text, size_t point_bytes, const RowParser& parse) {
  std::vector<TextReader> pieces = text.split();
  return parallel_join(pieces.size(), [&](size_t i) {
    TextReader piece = pieces[i];
    const RowParser own = parse;  // NOLINT(performance-unnecessary-copy-initialization)
    std::string points;
    std::string point(point_bytes, '\0');
    while (own(piece, point.data())) points += point;
    return points;
  });
}

std::string format_rows(const v1::PointCloud& packed, char separator) {
  constexpr size_t kRowsInPiece = 4096;
  const size_t rows = point_count(packed);
  return parallel_join((rows + kRowsInPiece - 1) / kRowsInPiece, [&](size_t piece) {
    const size_t first = piece * kRowsInPiece;
    const char* in = &packed.buffer().data()[first * packed.point_step()];
    std::string text;
    for (size_t i = first; i < std::min(first + kRowsInPiece, rows); ++i) {
      for (const v1::PointField& field : packed.fields()) {
        visit_scalar(field.type(), [&]<typename T>(T) {
          for (uint32_t k = 0; k < field.count(); ++k, in += sizeof(T)) {
            std::array<char, 32> digits;
            text.append(digits.data(),
                        fmt::format_to(digits.data(), FMT_COMPILE("{}"), load<T>(in)));
            text += separator;
          }
        });
      }
      text.back() = '\n';
    }
    return text;
  });
}

}  // namespace pointserve::io
