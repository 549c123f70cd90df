#include "client/cli/descriptors.hpp"

#include <google/protobuf/descriptor.pb.h>

#include <algorithm>
#include <cctype>
#include <sstream>

#include "common/io/text.hpp"

// Generated code drops the comments, so protoc's descriptor set is built into the program.
asm(".pushsection .rodata\n"
    "kDescriptorSet: .incbin \"" DESCRIPTOR_SET
    "\"\n"
    "kDescriptorSetEnd:\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const char kDescriptorSet[], kDescriptorSetEnd[];

namespace pointserve::cli {
namespace {

namespace pb = google::protobuf;

struct CommentedPool : pb::DescriptorPool {
  CommentedPool() {
    pb::FileDescriptorSet set;
    set.ParseFromArray(kDescriptorSet, static_cast<int>(kDescriptorSetEnd - kDescriptorSet));
    for (const pb::FileDescriptorProto& file : set.file()) BuildFile(file);
  }
};

const pb::DescriptorPool& pool() {
  static const CommentedPool instance;
  return instance;
}

template <typename Descriptor>
std::string leading_comment(const Descriptor* descriptor) {
  pb::SourceLocation location;
  if (descriptor == nullptr || !descriptor->GetSourceLocation(&location)) return {};
  std::istringstream lines(location.leading_comments);
  std::string text;
  for (std::string line; std::getline(lines, line);) {
    const bool starts_paragraph = text.empty() || text.back() == '\n';
    text += line.empty() ? "\n" : line.substr(starts_paragraph ? 1 : 0);
  }
  return text;
}

}  // namespace

std::string comment(const pb::Descriptor& message) {
  return leading_comment(pool().FindMessageTypeByName(message.full_name()));
}

std::string comment(const pb::FieldDescriptor& field) {
  return leading_comment(pool().FindFieldByName(field.full_name()));
}

std::string short_name(const pb::EnumValueDescriptor& value) {
  // The prefix is the enum's name, with an underscore for each of its words.
  const std::string_view type = value.type()->name();
  const auto words = std::ranges::count_if(type, [](char c) { return std::isupper(c) != 0; });
  return io::lower_case(value.name().substr(type.size() + words));
}

std::string dashed(std::string_view name) {
  std::string result(name);
  std::ranges::replace(result, '_', '-');
  return result;
}

}  // namespace pointserve::cli
