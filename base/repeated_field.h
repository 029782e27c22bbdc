#ifndef DRAWBRIDGE_BASE_REPEATED_FIELD_H_
#define DRAWBRIDGE_BASE_REPEATED_FIELD_H_

#include <algorithm>

#include "google/protobuf/repeated_ptr_field.h"

namespace drawbridge {

// As std::erase_if, for a message's repeated field.
template <typename Element, typename Predicate>
void EraseIf(google::protobuf::RepeatedPtrField<Element>* field,
             const Predicate& predicate) {
  field->erase(std::remove_if(field->begin(), field->end(), predicate),
               field->end());
}

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BASE_REPEATED_FIELD_H_
