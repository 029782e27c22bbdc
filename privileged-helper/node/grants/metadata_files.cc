#include "privileged-helper/node/grants/metadata_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "base/unique_fd.h"
#include "google/protobuf/util/json_util.h"
#include "proto/cdi.pb.h"
#include "proto/device.pb.h"
#include "proto/helper.pb.h"
#include "proto/journal.pb.h"
#include "rules/net_settings.h"
#include "rules/problems.h"

namespace drawbridge {

namespace {

// More than the metadata of 32 devices with 32 attributes each.
constexpr size_t kMaxSize = 256 << 10;
constexpr absl::string_view kGeneration = R"("generation":)";

void ReplaceFirst(const std::string& mark, const std::string& text,
                  std::string* json) {
  if (const size_t at = json->find(mark); at != std::string::npos)
    json->replace(at, mark.size(), text);
}

std::string NetworkDataOf(const v1::Attachment& attachment) {
  if (!attachment.has_link()) return "null";
  const v1::Link& link = attachment.link();
  cdi::NetworkData data;
  data.set_interface_name(Printable(link.name()));
  data.set_hardware_address(link.mac());
  for (int i = 0; i < std::min(link.addresses_size(), kMaxLinkAddresses); ++i)
    data.add_ips(link.addresses(i));
  std::string json;
  return google::protobuf::util::MessageToJsonString(data, &json).ok() ? json
                                                                       : "null";
}

// The file's text: an object for each version of the API, the newest first.
std::string Render(const v1::MetadataFile& file, const v1::GrantStatus& status,
                   int64_t generation) {
  std::string members = file.json().substr(1);
  ReplaceFirst(absl::StrCat(kGeneration, 0),
               absl::StrCat(kGeneration, generation), &members);
  for (int i = 0; i < status.attachments_size(); ++i)
    ReplaceFirst(absl::StrCat(R"("networkData":")", i, "\""),
                 R"("networkData":)" + NetworkDataOf(status.attachments(i)),
                 &members);
  std::string text;
  for (const char* version : {"v1beta1", "v1alpha1"})
    absl::StrAppend(&text, R"({"apiVersion":"metadata.resource.k8s.io/)",
                    version, "\",", members, "\n");
  return text;
}

// The generation in a metadata file's text; 0 if it has none.
int64_t GenerationOf(absl::string_view text) {
  const std::pair<absl::string_view, absl::string_view> parts =
      absl::StrSplit(text, kGeneration);
  uint32_t generation = 0;
  return absl::SimpleAtoi(parts.second.substr(0, parts.second.find(',')),
                          &generation)
             ? generation
             : 0;
}

}  // namespace

void CheckMetadataFiles(const v1::GrantRequest& request, Problems* problems) {
  size_t size = 0;
  for (const v1::MetadataFile& file : request.metadata_files()) {
    size += file.ByteSizeLong();
    const std::vector<std::string> names = absl::StrSplit(file.path(), '/');
    if (names.size() != 4 || !std::ranges::all_of(names, IsDnsSubdomain) ||
        !file.json().starts_with('{'))
      problems->Add(
          "metadataFiles",
          Quoted(file.path()) +
              " is not the path of a metadata file, or it has no object");
  }
  if (request.metadata_files_size() > request.devices_size() || size > kMaxSize)
    problems->Add("metadataFiles",
                  absl::StrCat("at most one for each device, and ", kMaxSize,
                               " bytes in all"));
}

std::string MetadataFiles::PathOf(const v1::GrantRecord& record,
                                  int number) const {
  return absl::StrCat(folder_, "/", record.header().key(), ".", number);
}

absl::Status MetadataFiles::Write(const v1::GrantRecord& record) const {
  for (int i = 0; i < record.request().metadata_files_size(); ++i) {
    const v1::MetadataFile& file = record.request().metadata_files(i);
    const std::string path = PathOf(record, i);
    const std::string old = ReadFile(path).value_or("");
    const int64_t generation = GenerationOf(old);
    if (generation > 0 &&
        old.starts_with(Render(file, record.status(), generation)))
      continue;
    // A mount holds on to the inode, so the file is overwritten in one write,
    // padded with blanks to its old length.
    std::string text = Render(file, record.status(), generation + 1);
    text.resize(std::max(text.size(), old.size()), ' ');
    RETURN_IF_ERROR(MakeDirectories(folder_, 0711));
    ASSIGN_OR_RETURN(const UniqueFd fd,
                     OpenFile(path, O_WRONLY | O_CREAT | O_NOFOLLOW));
    if (chmod(path.c_str(), 0644) != 0 ||
        std::cmp_not_equal(write(fd.get(), text.data(), text.size()),
                           text.size()))
      return ErrnoStatus("write " + Printable(path));
  }
  return absl::OkStatus();
}

absl::Status MetadataFiles::Remove(const v1::GrantRecord& record) const {
  for (int i = 0; i < record.request().devices_size(); ++i)
    RETURN_IF_ERROR(RemoveFile(PathOf(record, i)));
  return absl::OkStatus();
}

}  // namespace drawbridge
