#ifndef DRAWBRIDGE_BATCH_RUN_TESTING_H_
#define DRAWBRIDGE_BATCH_RUN_TESTING_H_

#include <map>
#include <string>

#include "batch/run/task.h"

namespace drawbridge {

inline Variables With(const std::map<std::string, std::string>& values) {
  return [values](const char* name) {
    return values.contains(name) ? values.at(name) : "";
  };
}

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BATCH_RUN_TESTING_H_
