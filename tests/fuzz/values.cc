#include <sys/socket.h>

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "base/addresses.h"
#include "base/cpu_set.h"
#include "base/hardware_address.h"
#include "base/hex.h"
#include "base/text.h"
#include "glog/logging.h"
#include "privileged-helper/node/dhcp/dhcp_event.h"
#include "privileged-helper/node/neighbours/packets.h"
#include "proto/akri.pb.h"
#include "rules/net_settings.h"
#include "rules/problems.h"
#include "tests/fuzz/targets.h"
#include "unprivileged-agent/admission/driver_selector.h"
#include "unprivileged-agent/cel/device_selector.h"
#include "unprivileged-agent/dev/handler_stream.h"
#include "unprivileged-agent/dev/udev_rule.h"
#include "unprivileged-agent/devices/offer.h"
#include "unprivileged-agent/kube/json.h"
#include "unprivileged-agent/kube/quantity.h"

namespace drawbridge {
namespace {

// What is read, written and read again has not changed.
void CheckRoundTrips(const std::string& text) {
  for (const std::optional<IpPrefix>& address :
       {ParseIpAddress(text), ParseIpPrefix(text)}) {
    if (address)
      CHECK(ParseIpPrefix(address->ToString()).value().bytes ==
                address->bytes &&
            address->Contains(*address));
  }
  if (const std::optional<std::string> bytes = ParseHardwareAddress(text))
    CHECK(ParseHardwareAddress(FormatHardwareAddress(*bytes)) == bytes);
  if (const absl::StatusOr<CpuSet> cpus = ParseCpuList(text); cpus.ok())
    CHECK(ParseCpuList(FormatCpuList(*cpus)) == cpus);
  if (const std::optional<Quantity> quantity = ParseQuantity(text))
    CHECK(ParseQuantity(FormatMillis(quantity->millis)).value().millis ==
          quantity->millis);
  if (const std::optional<SemanticVersion> version = ToSemanticVersion(text))
    CHECK(ToSemanticVersion(version->text).value().text == version->text);
  CHECK(Printable(Printable(text)) == Printable(text));
}

void ReadAsAnyValue(const std::string& text) {
  CheckRoundTrips(text);
  CHECK(IsDnsLabel(ValidDeviceName(text)));
  SelectsDriver(text, "cpu.drawbridge.dra");
  const Json device = {{"attributes", {{"a", {{"string", text}}}}}};
  for (const DeviceSelector& term : DeviceSelector::TermsOf(text))
    term.Evaluate({"d", &device});
  ParseUdevRule(text).IgnoreError();
  if (const std::optional<DhcpLease> lease = ParseDhcpEvent(text)) {
    Problems problems;
    CheckNetSettings(lease->routing, "", &problems);
    CHECK(problems.empty());
  }
  for (const AnnouncedPrefix& announced : AnnouncedPrefixes(text))
    CHECK(ParseIpPrefix(announced.prefix.ToString()));
  ClaimedAddress(AF_INET, text);
  ClaimedAddress(AF_INET6, text);
  v0::Handler handler;
  handler.set_endpoint(text);
  for (const auto transport : {v0::Handler::TCP, v0::Handler::UNIX_SOCKET}) {
    handler.set_transport(transport);
    const std::string target = HandlerTarget(handler, "/folder").value_or("");
    CHECK(!target.starts_with("unix:") ||
          target.substr(0, target.rfind('/')) == "unix:/folder");
  }
}

}  // namespace

FuzzTarget ValuesTarget() {
  return {
      {"192.0.2.1/24", "2001:db8::1", "02:00:5E:00:00:01", "0200.5e00.0001",
       "0-3, 8", "1500m", "1.5e3", "2Gi", "550.54.015",
       "device.driver == 'cpu.drawbridge.dra' && (a || \"b\" == c)",
       "cel.bind(x, device.attributes['d'], x.?a.orValue('').matches('^c'))",
       "1 in [2]", R"(SUBSYSTEM=="tty|usb", ATTRS{idVendor}!="04[0-9]*")",
       "bound 192.0.2.5/24 60 198.51.100.0/24 192.0.2.1 203.0.113.0/24 0.0.0.0",
       "http://[2001:db8::1]:80", "/any/handler.sock",
       BytesFromHex(
           "86000000400007080000000000000000030440c0000002580000003c00000000200"
           "10db8000000000000000000000000")},
      ReadAsAnyValue};
}

}  // namespace drawbridge
