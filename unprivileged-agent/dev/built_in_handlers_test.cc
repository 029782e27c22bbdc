#include "unprivileged-agent/dev/built_in_handlers.h"

#include <algorithm>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/testing/sysfs_tree.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "proto/helper.pb.h"
#include "rules/problems.h"
#include "unprivileged-agent/dev/configuration.h"
#include "unprivileged-agent/dev/finding.h"

namespace drawbridge {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::SizeIs;
using ::testing::StartsWith;

// A hub with two adapters on it, one with a serial number.
class BuiltInHandlersTest : public ::testing::Test {
 protected:
  BuiltInHandlersTest() {
    AddUsb("usb1", {{"idVendor", "1d6b"},
                    {"idProduct", "0002"},
                    {"serial", "0000:00:14.0"}});
    AddAdapter("1-1", "ttyUSB0",
               {{"idVendor", "0403"},
                {"idProduct", "6001"},
                {"serial", "A1"},
                {"product", "FT232 (x+1)  "}});
    AddAdapter("1-10", "ttyUSB1",
               {{"idVendor", "1a86"}, {"idProduct", "7523"}});
    tree_.AddToClass("tty", "tty0", "virtual", {{"uevent", "DEVNAME=tty0"}});
  }

  void AddUsb(const std::string& path, SysfsTree::Files files) const {
    const std::string name = std::filesystem::path(path).filename();
    const std::string folder = "devices/pci0000:00/0000:00:14.0/" + path;
    files["uevent"] = files.contains("idVendor")
                          ? "DEVTYPE=usb_device\nDEVNAME=bus/usb/" + name
                          : "";
    for (const auto& [file, contents] : files)
      tree_.Write(absl::StrCat("sys/", folder, "/", file), contents + "\n");
    tree_.Symlink("sys/" + folder + "/subsystem", "../bus/usb");
    tree_.Symlink("sys/bus/usb/devices/" + name, "../../../" + folder);
  }

  void AddAdapter(const std::string& port, const std::string& tty,
                  const SysfsTree::Files& files) const {
    AddUsb("usb1/" + port, files);
    const std::string interface =
        absl::StrCat("usb1/", port, "/", port, ":1.0");
    AddUsb(interface, {{"bInterfaceNumber", "00"}});
    tree_.Symlink(
        "sys/devices/pci0000:00/0000:00:14.0/" + interface + "/driver",
        "../drivers/driver_of_" + tty);
    tree_.AddToClass(
        "tty", tty, "pci0000:00/0000:00:14.0/" + interface,
        {{"uevent", absl::StrCat("MAJOR=188\nMINOR=", tty.substr(6),
                                 "\nDEVNAME=", tty)}});
  }

  Finding Find(const std::string& rule, bool groups = false) const {
    Problems problems;
    const Configuration configuration = ReadConfiguration(
        {{"metadata", {{"name", "c"}}},
         {"spec",
          {{"discoveryHandlerName", "udev"},
           {"discoveryDetails",
            {{"udevRules", {rule}}, {"groupRecursive", groups}}}}}},
        &problems);
    return problems.empty() ? FindByUdevRules(configuration, tree_.path())
                            : Finding{.error = problems.ToStatus()};
  }

  // Each device's nodes, joined by "+".
  static std::string NodesOf(const Finding& finding) {
    std::vector<std::string> devices;
    devices.reserve(finding.devices.size());
    for (const FoundDevice& device : finding.devices)
      devices.push_back(
          absl::StrJoin(device.access.nodes(), "+",
                        [](std::string* out, const v1::DevGrant::Node& node) {
                          *out += node.path().substr(5);
                        }));
    std::ranges::sort(devices);
    return absl::StrCat(finding.error.message(), absl::StrJoin(devices, " "));
  }

  SysfsTree tree_;
};

TEST_F(BuiltInHandlersTest, RulesMeanWhatTheyDoToUdev) {
  for (
      const auto& [rule, nodes] :
      {std::pair(R"(SUBSYSTEM=="tty", ATTRS{idVendor}=="0403")", "ttyUSB0"),
       std::pair(R"(KERNEL == "*USB[0-9]",)", "ttyUSB0 ttyUSB1"),
       std::pair(R"(SUBSYSTEM=="tty", ATTRS{idVendor}=="04*|1a8?")",
                 "ttyUSB0 ttyUSB1"),
       std::pair(R"(SUBSYSTEM=="tty", KERNEL!="ttyUSB0|tty0")", "ttyUSB1"),
       // The hub's vendor does not pair with an adapter's product.
       std::pair(
           R"(SUBSYSTEM=="tty", ATTRS{idVendor}=="1d6b", ATTRS{idProduct}=="6001")",
           ""),
       std::pair(
           R"(SUBSYSTEM=="tty", SUBSYSTEMS=="usb", DRIVERS=="*USB1", KERNELS=="1-10:*")",
           "ttyUSB1"),
       std::pair(R"x(ATTR{product}=="FT232 (x+1)")x", "bus/usb/1-1"),
       std::pair(R"(SUBSYSTEM=="tty", ATTR{absent}!="x")", ""),
       std::pair(
           R"(ENV{MAJOR}=="188", ENV{DEVNAME}!="/dev/ttyUSB0", DEVPATH=="/devices/pci*")",
           "ttyUSB1"),
       // An interface has no node, and stands for its device.
       std::pair(R"(DRIVER=="driver_of_ttyUSB0")", "bus/usb/1-1")})
    EXPECT_EQ(NodesOf(Find(rule)), nodes) << rule;
}

TEST_F(BuiltInHandlersTest,
       ARuleThatCannotBeEvaluatedIsRefusedWithItsPosition) {
  for (const auto& [rule, problem] :
       {std::pair("", "column 1: expected a term"),
        std::pair(R"(KERNEL="a")", "column 7: expected == or !="),
        std::pair(R"(KERNEL=="a" KERNEL=="b")", "column 13: expected a comma"),
        std::pair(R"(KERNEL=="a", SYMLINK=="b")",
                  "column 14: \"SYMLINK\" cannot"),
        std::pair(R"(KERNEL=="a)", "column 11: the value has no"),
        std::pair(R"(ATTR=="a")", "column 5: expected a name"),
        std::pair(R"(ATTRS{../x}=="a")", "column 7: expected a plain name"),
        std::pair(R"(KERNEL==a)", "column 9: expected a value"),
        std::pair(R"(KERNEL=="*", ENV{ID_BUS}!="x")",
                  "column 14: this needs udev's database")})
    EXPECT_THAT(NodesOf(Find(rule)),
                HasSubstr(absl::StrCat("udevRules[0]: ", problem)));
}

TEST_F(BuiltInHandlersTest, TagsAndVariablesComeFromUdevsDatabase) {
  tree_.Write("run/udev/data/c188:1", "E:ID_BUS=usb\nG:systemd\nG:bench\n");
  EXPECT_EQ(NodesOf(Find(R"(TAG=="bench", ENV{ID_BUS}=="usb")")), "ttyUSB1");
  // Until udev has written its record, a device may yet get the tag.
  EXPECT_EQ(NodesOf(Find(R"(KERNEL=="ttyUSB*", TAG!="bench")")), "");
  tree_.Write("run/udev/data/c188:0", "G:systemd\n");
  EXPECT_EQ(NodesOf(Find(R"(KERNEL=="ttyUSB*", TAG!="bench")")), "ttyUSB0");
}

TEST_F(BuiltInHandlersTest, VariablesThatUdevDerivesExcludeAsTheyDoThere) {
  tree_.Write(
      "run/udev/data/c188:0",
      "S:serial/by-id/x\nS:radio-a\nI:77\nG:old\nG:bench\nQ:bench\nV:1\n");
  tree_.Write("run/udev/data/c188:1", "I:78\nV:1\n");
  for (const std::string term :
       {R"(ENV{DEVLINKS}@="*radio-a*")",
        R"(ENV{DEVLINKS}@="/dev/serial/by-id/x /dev/radio-a")",
        R"(ENV{TAGS}@=":old:bench:")", R"(ENV{CURRENT_TAGS}@=":bench:")",
        R"(ENV{USEC_INITIALIZED}@="77")"}) {
    const std::string rule = R"(KERNEL=="ttyUSB*", )" + term;
    EXPECT_EQ(NodesOf(Find(absl::StrReplaceAll(rule, {{"@", "="}}))), "ttyUSB0")
        << term;
    EXPECT_EQ(NodesOf(Find(absl::StrReplaceAll(rule, {{"@", "!"}}))), "ttyUSB1")
        << term;
  }
  EXPECT_THAT(NodesOf(Find(R"(KERNEL=="ttyUSB*", ENV{ACTION}!="remove")")),
              HasSubstr("only an event has this variable"));
}

TEST_F(BuiltInHandlersTest, NoHubLetsInWhatARuleExcludes) {
  EXPECT_THAT(
      NodesOf(Find(R"(SUBSYSTEM=="tty", ATTRS{idVendor}!="0403")")),
      AllOf(
          HasSubstr("column 19: alone, this would exclude nothing"),
          HasSubstr(R"x(.?UDEV_VENDOR_ID.orValue("").matches("^(0403)$"))x")));
  EXPECT_THAT(
      NodesOf(Find(
          R"(KERNEL=="tty*", ATTRS{idVendor}!="04*|1a86", KERNELS!="1-1.?")")),
      AllOf(HasSubstr(R"x(.matches("^(04[^/]*|1a86)$") && !device)x"),
            HasSubstr(R"x(UDEV_DEVPATH.matches("/(1-1[.][^/])(/|$)"))x")));
  // The excluded adapter has no serial number, and its driver is that of its
  // interface.
  for (const std::string terms :
       {R"(SUBSYSTEMS=="usb", ATTRS{idVendor}!="1a86", ATTRS{serial}!="B2")",
        R"(ATTRS{serial}=="?*", ATTRS{idVendor}!="1a86")",
        R"(ATTRS{idVendor}=="?*", DRIVERS!="*USB1")"})
    EXPECT_EQ(NodesOf(Find(R"(SUBSYSTEM=="tty", )" + terms)), "ttyUSB0")
        << terms;
  for (const char* term :
       {R"(KERNELS!="1-1")", R"(DRIVERS!="x")", R"(SUBSYSTEMS!="usb")"})
    EXPECT_THAT(NodesOf(Find(absl::StrCat(R"(KERNEL=="tty*", )", term))),
                HasSubstr("would exclude nothing"));
  for (const char* rule :
       {R"(SUBSYSTEM=="tty", SUBSYSTEMS=="usb", ATTRS{idVendor}!="0403")",
        R"(SUBSYSTEM=="tty", SUBSYSTEMS=="usb", KERNELS!="1-1")"})
    EXPECT_EQ(NodesOf(Find(rule)), "ttyUSB1") << rule;
  // An interface stands for its device, which the rule excludes.
  EXPECT_EQ(NodesOf(Find(R"(SUBSYSTEM=="usb", KERNEL!="1-1|usb1")")),
            "bus/usb/1-10");
}

TEST_F(BuiltInHandlersTest, GroupsByAncestryAndNotByPrefix) {
  const Finding finding =
      Find(R"(ATTRS{idVendor}=="0403|1a86")", /*groups=*/true);
  EXPECT_EQ(NodesOf(finding), "bus/usb/1-1+ttyUSB0 bus/usb/1-10+ttyUSB1");
  EXPECT_EQ(finding.devices.at(0).properties.at("UDEV_DEVNODE_1"),
            "/dev/ttyUSB0");
}

TEST_F(BuiltInHandlersTest, OnlyAUniqueSerialNumberOfItsOwnNamesADevice) {
  auto id_of = [&](const std::string& tty) {
    for (const FoundDevice& device : Find(R"(KERNEL=="ttyUSB*")").devices) {
      if (device.properties.at("UDEV_DEVNODE") == "/dev/" + tty)
        return device.id;
    }
    return std::string();
  };
  const std::string by_serial = id_of("ttyUSB0");
  EXPECT_THAT(id_of("ttyUSB1"), StartsWith("/devices/"));
  AddAdapter("1-3", "ttyUSB2",
             {{"idVendor", "0403"}, {"idProduct", "6001"}, {"serial", "A1"}});
  EXPECT_NE(id_of("ttyUSB0"), id_of("ttyUSB2"));
  std::filesystem::remove(tree_.Path("sys/class/tty/ttyUSB0"));
  EXPECT_EQ(id_of("ttyUSB2"), by_serial);
}

TEST_F(BuiltInHandlersTest, AGlobGivesADeviceForEachNodeAndAFolderOneForAll) {
  const NodesByPath nodes = {{"/dev/fuse", "/dev/fuse"},
                             {"/dev/snd/a", "/dev/snd/a"},
                             {"/dev/snd/b", "/dev/snd/b"},
                             {"/dev/snd/by-id/x", "/dev/snd/a"}};
  EXPECT_EQ(NodesOf(FindByPaths({.paths = {"/dev/snd", "/dev/f*"}}, nodes)),
            "fuse snd/a+snd/b+snd/by-id/x");
  EXPECT_EQ(NodesOf(FindByPaths({.paths = {"/dev/snd/*"}}, nodes)),
            "snd/a snd/b");
  EXPECT_THAT(FindByPaths({.paths = {"/dev/sn"}}, nodes).notes, SizeIs(1));
}

}  // namespace
}  // namespace drawbridge
