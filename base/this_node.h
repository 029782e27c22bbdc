#ifndef DRAWBRIDGE_BASE_THIS_NODE_H_
#define DRAWBRIDGE_BASE_THIS_NODE_H_

#include <string>
namespace drawbridge {

// The host name in lower case, which is how the kubelet names a node.
std::string DefaultNodeName();

// True on a rootless node, for all that runs in it.
bool IsInUserNamespace();

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BASE_THIS_NODE_H_
