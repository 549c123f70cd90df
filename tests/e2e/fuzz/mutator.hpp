#pragma once

#include <google/protobuf/message.h>

#include <random>
#include <string>
#include <vector>

namespace pointserve::test {

// Seeded changes to any message. It goes by the descriptors, so a new field needs no new code.
class Mutator {
 public:
  explicit Mutator(std::uint64_t seed) : random_(seed) {}

  // A word for string fields: something that the server knows by that name.
  void learn(std::string word) { words_.push_back(std::move(word)); }

  // Sets, adds or clears one field at any depth, mostly to a value at the edge of its type.
  void mutate(google::protobuf::Message& message);
  // Cuts, splices or overwrites part of a serialised message.
  void corrupt(std::string& bytes);

  std::size_t below(std::size_t limit) { return random_() % limit; }
  bool one_in(std::size_t odds) { return below(odds) == 0; }
  template <class Items>
  auto pick(const Items& items) {
    return *std::next(std::begin(items), below(std::size(items)));
  }

 private:
  using Message = google::protobuf::Message;
  using Field = google::protobuf::FieldDescriptor;

  void change_any_field(Message& message);
  void change_field(Message& message, const Field& field);
  void change_value(Message& message, const Field& field);
  std::uint64_t integer_near(std::uint64_t old);
  double real_near(double old);
  std::string text();
  std::string spoiled(std::string data);

  std::mt19937_64 random_;
  std::vector<std::string> words_;
};

}  // namespace pointserve::test
