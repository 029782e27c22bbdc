// What one rule of the host's policy lacks to lend something, in words for its
// administrator and its users.

#ifndef DRAWBRIDGE_RULES_POLICY_SHORTFALLS_H_
#define DRAWBRIDGE_RULES_POLICY_SHORTFALLS_H_

#include <string>

#include "proto/device.pb.h"
#include "proto/settings.pb.h"
namespace drawbridge {

bool LendsWhole(const v1::HostPolicy::Rule& rule, const v1::NetDevice& device);

// True where the holder of such a child can receive what is meant for the
// parent.
bool NeedsTrust(const std::string& child_type);

// What the rule lacks to lend the device's link or RDMA device, and why: "only
// with `trusted: true` (...)". Empty if the rule lacks nothing.
std::string ShortfallOfLink(const v1::HostPolicy::Rule& rule,
                            const v1::NetDevice& device);
std::string ShortfallOfRdma(const v1::HostPolicy::Rule& rule,
                            const v1::NetDevice& device);

// "RULE lends SUBJECT SHORTFALL"; empty with no shortfall.
std::string ShortfallNote(const v1::HostPolicy::Rule& rule,
                          const std::string& subject,
                          const std::string& shortfall);

// A note like ShortfallNote's, for children of a type that needs trust.
std::string ChildNote(const v1::HostPolicy::Rule& rule,
                      const std::string& type);

// The note for one child; empty if it needs no trust.
std::string TrustNote(const v1::HostPolicy::Rule& rule, const v1::Child& child);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_RULES_POLICY_SHORTFALLS_H_
