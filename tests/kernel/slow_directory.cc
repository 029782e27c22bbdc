// Preloaded into the host helper, this plays a remote account directory. It
// knows the users 61001 and 61002, as "alice" and "bob", and the group "hpc".
// The file named in DIRECTORY says how it does: "hang", "fail", "half" if only
// its groups fail, or else the names of the group's members.

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <string>

namespace {

constexpr gid_t kGroup = 7000;

std::string Mood() {
  while (true) {
    std::ifstream file(
        std::getenv("DIRECTORY"));  // NOLINT(concurrency-mt-unsafe)
    std::string mood;
    std::getline(file, mood);
    if (mood != "hang") return mood;
    usleep(20000);
  }
}

int FindUser(uid_t uid, passwd* entry, passwd** found) {
  *found = nullptr;
  // The log library asks for root's name, which a real host has in its files.
  if (uid == 0) return 0;
  if (Mood() == "fail") return EIO;
  if (uid != 61001 && uid != 61002) return 0;
  *entry = {.pw_name = const_cast<char*>(uid == 61001 ? "alice" : "bob"),
            .pw_uid = uid,
            .pw_gid = 100};
  *found = entry;
  return 0;
}

int FindGroup(bool is_hpc, group* entry, group** found) {
  const std::string mood = Mood();
  *found = nullptr;
  if (mood == "fail" || mood == "half") return EIO;
  *entry = {.gr_gid = kGroup};
  if (is_hpc) *found = entry;
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int getpwuid_r(uid_t uid, passwd* entry, char*, size_t, passwd** found) {
  return FindUser(uid, entry, found);
}

int getpwnam_r(const char* name, passwd* entry, char*, size_t, passwd** found) {
  return FindUser(std::string(name) == "alice" ? 61001 : 1, entry, found);
}

int getgrnam_r(const char* name, group* entry, char*, size_t, group** found) {
  return FindGroup(std::string(name) == "hpc", entry, found);
}

int getgrgid_r(gid_t gid, group* entry, char*, size_t, group** found) {
  return FindGroup(gid == kGroup, entry, found);
}

int getgrouplist(const char* name, gid_t own, gid_t* groups, int* count) {
  groups[0] = own;
  groups[1] = kGroup;
  return *count = Mood().find(name) == std::string::npos ? 1 : 2;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
