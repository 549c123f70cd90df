#include "common/wire/error.hpp"
#include "gpu/runtime/error.hpp"
#include "server/core/text.hpp"
#include "tests/server/refusal.hpp"

namespace pointserve::server {
namespace {

TEST(Printable, KeepsTextInAnyScript) {
  EXPECT_EQ(printable("größe 点群 🚗", 100), "größe 点群 🚗");
}

TEST(Printable, EscapesControlsAndWhatIsNotUtf8) {
  EXPECT_EQ(printable("a\n\x1b[0m", 100), R"(a\x0a\x1b[0m)");
  EXPECT_EQ(printable("\xc2\x9b", 100), R"(\xc2\x9b)") << "a C1 control";
  EXPECT_EQ(printable("\xe7\x82'", 100), R"(\xe7\x82')") << "cut short";
  EXPECT_EQ(printable("\xc0\xaf", 100), R"(\xc0\xaf)") << "overlong";
  EXPECT_EQ(printable("\xed\xa0\x80", 100), R"(\xed\xa0\x80)") << "a surrogate";
}

TEST(Printable, CutsBetweenCharacters) {
  EXPECT_EQ(printable("点群点群", 4), "点群...");
}

TEST(Errors, EachKindOfExceptionHasItsCodeAndKeepsItsField) {
  const auto raise = [](const auto& exception) { within("leaf", [&] { throw exception; }); };
  EXPECT_REFUSED(raise(gpu::InvalidArgument("is 0")), Code::kInvalidArgument, "leaf: is 0");
  EXPECT_REFUSED(raise(gpu::LimitExceeded("")), Code::kResourceExhausted);
  EXPECT_REFUSED(raise(wire::Error("")), Code::kInvalidArgument);
  EXPECT_REFUSED(raise(wire::TooLarge("")), Code::kResourceExhausted);
  EXPECT_REFUSED(raise(std::bad_alloc()), Code::kResourceExhausted);
  EXPECT_REFUSED(raise(std::logic_error("")), Code::kInternal);
  EXPECT_THROW(raise(gpu::DeviceFailure("")), gpu::DeviceFailure);
}

}  // namespace
}  // namespace pointserve::server
