// Measures one round of one thing in the lab's node, and prints it as JSON.
// tests/bench/run calls it.

#include <iostream>
#include <string>

#include "base/command_line.h"
#include "base/grpc_support.h"
#include "tests/bench/attaching.h"
#include "tests/bench/contender.h"
#include "tests/bench/publishing.h"
#include "unprivileged-agent/kube/api_client.h"
#include "unprivileged-agent/kube/api_config.h"
#include "unprivileged-agent/kube/curl_transport.h"
#include "unprivileged-agent/kube/json.h"

int main(int argc, char** argv) {
  std::string kubeconfig;
  std::string image_root;
  std::string dranet;
  bool all_families = false;
  const drawbridge::CommandLine command{
      .program = "driver_bench",
      .usage = "FLAG... floor|attach|attach-lent|attach-8|burst|LINKS",
      .summary =
          "Measures a driver. A number measures its start with that many "
          "links.",
      .flags = {{"kubeconfig", "FILE", "An administrator's.", &kubeconfig},
                {"image-root", "DIR", "Drawbridge's files.", &image_root},
                {"all-families", nullptr, "Also serve CPUs, GPUs and rules.",
                 &all_families},
                {"dranet", "FILE", "Measure this DraNet in its place.",
                 &dranet}},
      .max_operands = 1};
  const std::string what = drawbridge::ParseOrExit(command, argc, argv).at(0);
  drawbridge::StartGrpc();
  drawbridge::ApiClient api(drawbridge::MakeCurlTransport(
      drawbridge::LoadApiConfig(kubeconfig).value()));
  const bool is_lent = what == "attach-lent";
  const drawbridge::Contender contender =
      dranet.empty() ? drawbridge::Drawbridge(image_root, kubeconfig, is_lent,
                                              all_families)
                     : drawbridge::DraNet(dranet, kubeconfig);
  drawbridge::Json result;
  if (what == "floor") {
    result["ms"] = drawbridge::MeasureAttachFloor(&api);
  } else if (what.starts_with("attach")) {
    result = drawbridge::MeasureAttach(
        &api, contender, is_lent ? "labh" : "lab", what == "attach-8" ? 8 : 1);
  } else if (what == "burst") {
    result = drawbridge::MeasureBurst(&api, contender);
  } else {
    result = drawbridge::MeasureStartup(&api, contender, std::stoi(what));
  }
  drawbridge::HaveLinks(0);
  std::cout << result << "\n";
  return 0;
}
