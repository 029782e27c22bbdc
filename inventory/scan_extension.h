#ifndef DRAWBRIDGE_INVENTORY_SCAN_EXTENSION_H_
#define DRAWBRIDGE_INVENTORY_SCAN_EXTENSION_H_

#include <vector>

#include "proto/device.pb.h"
namespace drawbridge {

// A further source of facts, with events of its own.
class ScanExtension {
 public:
  virtual ~ScanExtension() = default;

  // Called for each scan, one at a time.
  virtual void AddFacts(std::vector<v1::NetDevice>* devices) = 0;

  // Readable when a new scan is due, until AddFacts has run.
  virtual int fd() const = 0;
};

}  // namespace drawbridge

#endif  // DRAWBRIDGE_INVENTORY_SCAN_EXTENSION_H_
