#ifndef DRAWBRIDGE_SETTINGS_POLICY_NOTES_H_
#define DRAWBRIDGE_SETTINGS_POLICY_NOTES_H_

#include <string>
#include <vector>

#include "proto/device.pb.h"
#include "proto/settings.pb.h"
namespace drawbridge {

// For the administrator: each rule that lends less of `devices` than it
// matches, and the field that would change that.
std::vector<std::string> PolicyNotes(const v1::HostPolicy& policy,
                                     const std::vector<v1::NetDevice>& devices);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_SETTINGS_POLICY_NOTES_H_
