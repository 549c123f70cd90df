#include "common/wire/codec.hpp"

#include <gmock/gmock.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/util/message_differencer.h>

#include <random>

#include "common/wire/byte_buffer.hpp"
#include "pointserve/v1/stream.pb.h"

namespace pointserve::wire {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::util::MessageDifferencer;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Random = std::mt19937_64;

std::string random_bytes(Random& random) {
  // Around the sizes at which a length takes another byte.
  constexpr std::array kSizes = {0, 1, 120, 16380};
  std::string bytes(kSizes[random() % kSizes.size()] + random() % 2 * (random() % 12), '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

void fill(Message& message, Random& random);

void add_value(Message& message, const FieldDescriptor* field, Random& random) {
  const auto& access = *message.GetReflection();
  if (field->message_type() != nullptr) {
    return fill(*(field->is_repeated() ? access.AddMessage(&message, field)
                                       : access.MutableMessage(&message, field)),
                random);
  }
  if (field->type() == FieldDescriptor::TYPE_BYTES) {
    return access.SetString(&message, field, random_bytes(random));
  }
  std::string text = std::to_string(random() % 100000);
  if (field->type() == FieldDescriptor::TYPE_BOOL) text = "true";
  if (field->type() == FieldDescriptor::TYPE_STRING) text = '"' + text + '"';
  ASSERT_TRUE(google::protobuf::TextFormat::ParseFieldValueFromString(text, field, &message));
}

void fill(Message& message, Random& random) {
  const auto& type = *message.GetDescriptor();
  for (int i = 0; i < type.field_count(); ++i) {
    if (type.field(i)->name() == "attachment") continue;
    for (auto n = random() % 3; n > 0; --n) add_value(message, type.field(i), random);
  }
  if (&type == v1::Buffer::descriptor() && random() % 4 != 0) {
    static_cast<v1::Buffer&>(message).set_data(random_bytes(random));
  }
}

// Puts the bytes of each attachment back into its buffer.
void inline_attachments(Message& message, const Attachments& attachments) {
  if (auto* buffer = dynamic_cast<v1::Buffer*>(&message)) {
    EXPECT_FALSE(buffer->has_data());
    if (buffer->has_attachment())
      buffer->set_data(attachments.at(buffer->attachment()).to_string());
    return;
  }
  const auto& access = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  access.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    if (field->message_type() == nullptr) continue;
    if (!field->is_repeated()) {
      inline_attachments(*access.MutableMessage(&message, field), attachments);
      continue;
    }
    for (int i = 0; i < access.FieldSize(message, field); ++i) {
      inline_attachments(*access.MutableRepeatedMessage(&message, field, i), attachments);
    }
  }
}

Rope split(const std::string& text, Random& random) {
  const std::size_t longest = std::size_t{2} << random() % 14;
  Rope rope;
  for (Bytes left = std::as_bytes(std::span(text)); !left.empty();) {
    const std::size_t size = std::min(random() % longest, left.size());
    rope.append(left.first(size));
    left = left.subspan(size);
  }
  return rope;
}

template <class Type>
class CodecProperties : public testing::Test {};
using Messages =
    testing::Types<v1::StreamRequest, v1::StreamResponse, v1::InferRequest, v1::Buffer>;
TYPED_TEST_SUITE(CodecProperties, Messages);

TYPED_TEST(CodecProperties, AgreeWithProtobufWhereverTheBytesAreSplit) {
  Random random(1);
  for (int round = 0; round < 300; ++round) {
    TypeParam original;
    fill(original, random);
    ASSERT_TRUE(original.ParseFromString(original.SerializeAsString()));  // Merges equal map keys.
    const std::string bytes = original.SerializeAsString();
    ASSERT_EQ(encode(original).to_string(), bytes);

    TypeParam decoded;
    const Attachments attachments = decode(split(bytes, random), decoded);
    const Rope encoded = encode(decoded, attachments);
    ASSERT_EQ(encoded.size(), bytes.size());
    TypeParam parsed;
    ASSERT_TRUE(parsed.ParseFromString(encoded.to_string()));
    ASSERT_TRUE(MessageDifferencer::Equals(parsed, original));

    inline_attachments(decoded, attachments);
    ASSERT_TRUE(MessageDifferencer::Equals(decoded, original));
  }
}

TEST(Codec, DamagedBytesAreRefusedOrMeanWhatTheyDoToProtobuf) {
  const google::protobuf::LogSilencer invalid_utf8;
  Random random(2);
  int accepted = 0;
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    v1::StreamRequest original;
    original.set_sequence(1);
    fill(*original.mutable_frame(), random);
    std::string bytes = original.SerializeAsString();
    bytes[random() % std::min<std::size_t>(bytes.size(), 200)] = static_cast<char>(random());
    if (round % 8 == 0) bytes.resize(random() % bytes.size());
    if (round % 8 == 1) bytes += original.SerializeAsString();

    v1::StreamRequest decoded;
    try {
      inline_attachments(decoded, decode(split(bytes, random), decoded));
    } catch (const Error&) {
      ++refused;
      continue;
    }
    ++accepted;
    v1::StreamRequest parsed;
    ASSERT_TRUE(parsed.ParseFromString(bytes)) << round;
    ASSERT_EQ(decoded.SerializeAsString(), parsed.SerializeAsString()) << round;
  }
  EXPECT_GT(accepted, 300);
  EXPECT_GT(refused, 300);
}

TEST(Codec, PointsAreNeverCopiedAndTheirOwnerIsHeldToTheEnd) {
  auto points = std::make_shared<std::vector<std::byte>>(100000);
  const std::weak_ptr<const void> alive = points;
  const std::byte* const address = points->data();
  v1::PointCloud cloud;
  cloud.mutable_buffer()->set_attachment(0);
  cloud.set_frame_id("lidar");

  Attachments received =
      decode(to_rope(to_byte_buffer(encode(cloud, {Rope(*points, points)}))), cloud);
  points.reset();

  ASSERT_EQ(received.size(), 1);
  EXPECT_EQ(received[0].size(), 100000);
  EXPECT_EQ(received[0].join().data(), address);
  EXPECT_FALSE(alive.expired());
  received.clear();
  EXPECT_TRUE(alive.expired());
}

TEST(Codec, RefusesAnAttachmentOnTheWireHoweverItsTagIsSpelt) {
  using namespace std::string_literals;
  for (const std::string& bytes : {"\x78\x00"s, "\xf8\x00\x00"s, "\xf8\x80\x80\x80\x10\x00"s}) {
    v1::Buffer buffer;
    ASSERT_TRUE(buffer.ParseFromString(bytes) && buffer.has_attachment());
    EXPECT_THROW(decode(Rope(bytes), buffer), Error);
  }
}

TEST(Codec, RefusesToEncodeAnAttachmentThatIsNotThere) {
  v1::Buffer buffer;
  buffer.set_attachment(1);
  EXPECT_THAT([&] { encode(buffer, {Rope()}); },
              ThrowsMessage<Error>(HasSubstr("attachment is 1")));
}

TEST(Codec, RefusesLengthsBeyondTheBytes) {
  v1::PointCloud cloud;
  EXPECT_THROW(decode(Rope("\x32\x0b\x0a\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"), cloud), Error);
  // The data would fit in the message, but not in the buffer around it.
  EXPECT_THROW(decode(Rope("\x32\x02\x0a\x02\x10\x01"), cloud), Error);
}

TEST(Codec, LimitsTheStructureButNotTheData) {
  v1::PointCloud cloud;
  cloud.mutable_buffer()->set_data(std::string(2 * kMaxStructureBytes, 'x'));
  EXPECT_EQ(decode(encode(cloud), cloud).at(0).size(), 2 * kMaxStructureBytes);

  cloud.clear_buffer();
  cloud.set_frame_id(std::string(kMaxStructureBytes, 'x'));
  EXPECT_THROW(decode(encode(cloud), cloud), TooLarge);
}

TEST(Codec, LimitsTheDepthOfARecursiveMessage) {
  // The codec remembers a type by its address, so this one is never freed.
  static auto& pool =
      *new google::protobuf::DescriptorPool(google::protobuf::DescriptorPool::generated_pool());
  google::protobuf::FileDescriptorProto file;
  ASSERT_TRUE(google::protobuf::TextFormat::ParseFromString(R"(
      name: "tree.proto" dependency: "pointserve/v1/buffer.proto"
      message_type { name: "Tree"
        field { name: "child" number: 1 type_name: ".Tree" }
        field { name: "leaf" number: 2 type_name: ".pointserve.v1.Buffer" } })",
                                                            &file));
  google::protobuf::DynamicMessageFactory factory;
  const std::unique_ptr<Message> tree(
      factory.GetPrototype(pool.BuildFile(file)->message_type(0))->New());

  const auto nested = [](int depth) {
    std::string bytes = "\x12\x03\x0a\x01x";
    while (depth-- > 0) bytes.insert(0, {'\x0a', static_cast<char>(bytes.size())});
    return Rope(bytes);
  };
  EXPECT_EQ(decode(nested(10), *tree).at(0).to_string(), "x");
  EXPECT_THROW(decode(nested(50), *tree), TooLarge);
}

TEST(Rope, APartHasTheBytesOfASubstring) {
  Random random(7);
  for (int round = 0; round < 200; ++round) {
    const std::string text = random_bytes(random);
    const std::size_t end = random() % (text.size() + 1);
    const std::size_t begin = random() % (end + 1);
    EXPECT_EQ(split(text, random).part(begin, end).to_string(), text.substr(begin, end - begin));
  }
}

}  // namespace
}  // namespace pointserve::wire
