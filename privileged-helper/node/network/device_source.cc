#include "privileged-helper/node/network/device_source.h"

#include <string>

#include "proto/host_helper.pb.h"

namespace drawbridge {

v1::LeaseKey MakeLeaseKey(const std::string& node,
                          const std::string& device_id) {
  v1::LeaseKey key;
  key.set_node(node);
  key.set_device_id(device_id);
  return key;
}

v1::LendRequest MakeLendRequest(const v1::LeaseKey& key,
                                const std::string& name, bool with_rdma) {
  v1::LendRequest request;
  *request.mutable_key() = key;
  request.set_link_name(name);
  request.set_with_rdma(with_rdma);
  return request;
}

v1::GiveBackRequest MakeGiveBackRequest(const v1::LeaseKey& key,
                                        bool end_lease) {
  v1::GiveBackRequest request;
  *request.mutable_key() = key;
  request.set_end_lease(end_lease);
  return request;
}

}  // namespace drawbridge
