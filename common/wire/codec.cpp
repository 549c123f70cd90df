#include "common/wire/codec.hpp"

#include <fmt/core.h>
#include <google/protobuf/io/coded_stream.h>

#include <array>
#include <limits>

#include "common/wire/reader.hpp"
#include "common/wire/routes.hpp"
#include "pointserve/v1/buffer.pb.h"

// Both directions rewrite serialised bytes, and leave parsing and serialising to protobuf, which so
// sees only a message's structure: what is left of it without the data of its buffers.
namespace pointserve::wire {
namespace {

constexpr int kMaxDepth = 32;

enum WireType : std::uint32_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

constexpr std::uint32_t kDataTag = v1::Buffer::kDataFieldNumber << 3 | kDelimited;
constexpr std::uint32_t kAttachmentTag = v1::Buffer::kAttachmentFieldNumber << 3 | kVarint;

// Serialised structure, and the ropes that belong between its bytes.
class Writer {
 public:
  struct Mark {
    std::size_t structure_size;
    std::size_t splices;
  };

  explicit Writer(std::size_t max_structure_bytes) : limit_(max_structure_bytes) {}

  void varint(std::uint64_t value) { insert_varint(structure_.size(), value); }

  void copy(Reader& from, std::size_t size) {
    require_room(size);
    from.read(size, [&](Bytes piece) {
      structure_.append(reinterpret_cast<const char*>(piece.data()), piece.size());
    });
  }

  void splice(Rope rope) { splices_.push_back({structure_.size(), std::move(rope)}); }

  Mark mark() const { return {structure_.size(), splices_.size()}; }

  // Puts the length of all that was written since the mark in front of it.
  void insert_length(Mark mark) {
    const auto inner = std::span(splices_).subspan(mark.splices);
    std::size_t length = structure_.size() - mark.structure_size;
    for (const Splice& splice : inner) length += splice.rope.size();
    const std::size_t inserted = insert_varint(mark.structure_size, length);
    for (Splice& splice : inner) splice.position += inserted;
  }

  const std::string& structure() const { return structure_; }

  // Everything in order, pointing into this writer.
  Rope rope() const {
    const Bytes structure = std::as_bytes(std::span(structure_));
    Rope rope;
    std::size_t position = 0;
    for (const Splice& splice : splices_) {
      rope.append(structure.subspan(position, splice.position - position));
      for (Bytes piece : splice.rope.pieces()) rope.append(piece);
      position = splice.position;
    }
    rope.append(structure.subspan(position));
    return rope;
  }

 private:
  struct Splice {
    std::size_t position;
    Rope rope;
  };

  void require_room(std::size_t size) const {
    if (size <= limit_ - structure_.size()) return;
    throw TooLarge(fmt::format(
        "the message holds more than the limit of {} bytes besides the data of its buffers",
        limit_));
  }

  std::size_t insert_varint(std::size_t position, std::uint64_t value) {
    std::array<std::uint8_t, 10> bytes;
    const std::size_t size =
        google::protobuf::io::CodedOutputStream::WriteVarint64ToArray(value, bytes.data()) -
        bytes.data();
    require_room(size);
    structure_.insert(position, reinterpret_cast<const char*>(bytes.data()), size);
    return size;
  }

  std::size_t limit_;
  std::string structure_;
  std::vector<Splice> splices_;
};

std::uint32_t read_tag(Reader& in) {
  // Protobuf drops a tag's high bits, which would let a field pass here as another.
  const std::uint64_t tag = in.varint();
  if (tag > std::numeric_limits<std::uint32_t>::max()) {
    throw Error("the message is malformed: a field's number is out of range");
  }
  return tag;
}

void copy_value(std::uint32_t tag, Reader& in, Writer& out) {
  switch (tag & 7) {
    case kVarint:
      return out.varint(in.varint());
    case kFixed64:
      return out.copy(in, 8);
    case kFixed32:
      return out.copy(in, 4);
    case kDelimited: {
      Reader value = in.delimited();
      out.varint(value.remaining());
      return out.copy(value, value.remaining());
    }
    default:
      throw Error("the message is malformed: a field's wire type is not one of proto3's");
  }
}

// Copies a message, but leaves each Buffer's `data` or `attachment` to `replace(tag, in)`.
template <class Replace>
void rewrite(const Routes& routes, Reader in, Writer& out, const Replace& replace, int depth = 0) {
  if (depth > kMaxDepth) {
    throw TooLarge(fmt::format("the message is nested deeper than the limit of {}", kMaxDepth));
  }
  while (!in.done()) {
    const std::uint32_t tag = read_tag(in);
    if (routes.is_buffer && (tag == kDataTag || tag == kAttachmentTag)) {
      replace(tag, in);
      continue;
    }
    out.varint(tag);
    if (const Routes* inner = routes.through(tag >> 3); inner && (tag & 7) == kDelimited) {
      const Writer::Mark start = out.mark();
      rewrite(*inner, in.delimited(), out, replace, depth + 1);
      out.insert_length(start);
    } else {
      copy_value(tag, in, out);
    }
  }
}

// The delimited value that `in`, a reader of `whole`, is at.
Rope read_data(Reader& in, const Rope& whole) {
  Rope data;
  in.read(in.varint(), [&](Bytes piece) { data.append(piece); });
  data.set_owner(whole.owner());
  return data;
}

void require_sendable(std::size_t size) {
  if (size <= kMaxMessageBytes) return;
  throw TooLarge(fmt::format("the message has {} bytes, and protobuf's limit is {}; split the job",
                             size, kMaxMessageBytes));
}

}  // namespace

Attachments decode(const Rope& bytes, google::protobuf::Message& message,
                   std::size_t max_structure_bytes) {
  Attachments attachments;
  Writer out(max_structure_bytes);
  rewrite(routes_of(*message.GetDescriptor()), Reader(bytes), out,
          [&](std::uint32_t tag, Reader& in) {
            if (tag == kAttachmentTag) {
              throw Error("buffer.attachment must not be sent; put the bytes in buffer.data");
            }
            out.varint(kAttachmentTag);
            out.varint(attachments.size());
            attachments.push_back(read_data(in, bytes));
          });
  if (!message.ParseFromString(out.structure())) {
    throw Error(fmt::format("the message is not a valid {}", message.GetTypeName()));
  }
  return attachments;
}

Rope encode(const google::protobuf::Message& message, const Attachments& attachments) {
  require_sendable(message.ByteSizeLong());
  const Rope serialised(message.SerializeAsString());
  const auto out = std::make_shared<Writer>(kMaxMessageBytes);
  const auto attachment = [&](std::uint64_t index) {
    if (index < attachments.size()) return attachments[index];
    throw Error(fmt::format("buffer.attachment is {}, but the message has {} attachments", index,
                            attachments.size()));
  };
  rewrite(routes_of(*message.GetDescriptor()), Reader(serialised), *out,
          [&](std::uint32_t tag, Reader& in) {
            Rope data = tag == kDataTag ? read_data(in, serialised) : attachment(in.varint());
            out->varint(kDataTag);
            out->varint(data.size());
            out->splice(std::move(data));
          });
  Rope bytes = out->rope();
  bytes.set_owner(out);
  require_sendable(bytes.size());
  return bytes;
}

}  // namespace pointserve::wire
