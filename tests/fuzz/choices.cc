#include "tests/fuzz/choices.h"

#include <cstddef>
#include <cstdint>
#include <string>

#include "google/protobuf/descriptor.h"
#include "google/protobuf/message.h"

namespace drawbridge {

size_t Choices::Below(size_t limit) {
  if (input_.empty()) return 0;
  const auto byte = static_cast<uint8_t>(input_.front());
  input_.remove_prefix(1);
  return byte % limit;
}

std::string Choices::Text() {
  if (Below(4) < 3) return words_[Below(words_.size())];
  // Protobuf itself refuses a string that is not UTF-8.
  std::string text(Below(24), ' ');
  for (char& c : text) c = static_cast<char>(Below(128));
  return Below(16) == 15 ? text + std::string(300, 'a') + "\xc3\xa9" : text;
}

void Choices::ChangeOneField(google::protobuf::Message* message) {
  using Field = google::protobuf::FieldDescriptor;
  const google::protobuf::Descriptor* type = message->GetDescriptor();
  const google::protobuf::Reflection* access = message->GetReflection();
  if (type->field_count() == 0) return;
  const Field* field =
      type->field(static_cast<int>(Below(type->field_count())));
  if (Below(16) == 15) {
    access->ClearField(message, field);
    return;
  }
  const bool is_list = field->is_repeated();
  if (field->cpp_type() == Field::CPPTYPE_MESSAGE) {
    const int size = is_list ? access->FieldSize(*message, field) : 0;
    if (size > 0 && Below(4) < 3) {
      ChangeOneField(access->MutableRepeatedMessage(message, field, size - 1));
    } else {
      ChangeOneField(is_list ? access->AddMessage(message, field)
                             : access->MutableMessage(message, field));
    }
    return;
  }
  if (field->cpp_type() == Field::CPPTYPE_STRING) {
    is_list ? access->AddString(message, field, Text())
            : access->SetString(message, field, Text());
    return;
  }
  if (is_list) return;
  uint32_t number = 0;
  for (size_t bytes = Below(4) + 1; bytes > 0; --bytes)
    number = number << 8 | Below(256);
  if (field->cpp_type() == Field::CPPTYPE_UINT32)
    access->SetUInt32(message, field, number);
  if (field->cpp_type() == Field::CPPTYPE_BOOL)
    access->SetBool(message, field, number % 2 == 1);
  if (field->cpp_type() == Field::CPPTYPE_ENUM)
    access->SetEnumValue(message, field, static_cast<int>(number % 7) - 1);
}

void Choices::Change(google::protobuf::Message* message) {
  for (size_t count = Below(8); count > 0; --count) ChangeOneField(message);
}

}  // namespace drawbridge
