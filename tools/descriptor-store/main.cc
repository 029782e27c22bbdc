// Plays systemd's file descriptor store on the lab's host, which has no
// systemd.
//
//   descriptor-store SOCKET COMMAND...
//
// runs COMMAND with NOTIFY_SOCKET, and with the descriptors that an earlier
// COMMAND has stored. The first call starts the store, as `descriptor-store
// SOCKET`, and writes its process id to SOCKET.pid.

#include <err.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <string>

namespace {

constexpr int kFirstPassed = 3;
// Well above every descriptor that is passed.
constexpr int kOwnSocket = 1000;

struct Message {
  std::string text;
  int fd = -1;
  sockaddr_un peer{};
  socklen_t peer_size = sizeof(sockaddr_un);
};

// Sends the message, or receives into it.
bool Transfer(Message* message, bool is_sending) {
  if (!is_sending) message->text.resize(4096);
  iovec text{.iov_base = message->text.data(), .iov_len = message->text.size()};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{.msg_name = &message->peer,
                .msg_namelen = message->peer_size,
                .msg_iov = &text,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = control.size()};
  auto* rights = reinterpret_cast<cmsghdr*>(control.data());
  if (is_sending) {
    *rights = {.cmsg_len = CMSG_LEN(sizeof(int)),
               .cmsg_level = SOL_SOCKET,
               .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(rights), &message->fd, sizeof(int));
    if (message->fd < 0) header.msg_controllen = 0;
    return sendmsg(kOwnSocket, &header, 0) >= 0;
  }
  const ssize_t size = recvmsg(kOwnSocket, &header, 0);
  if (size < 0) err(1, "receive");
  message->text.resize(size);
  message->peer_size = header.msg_namelen;
  if (header.msg_controllen > 0)
    std::memcpy(&message->fd, CMSG_DATA(rights), sizeof(int));
  return true;
}

Message Receive() {
  Message message;
  Transfer(&message, /*is_sending=*/false);
  return message;
}

void Bind(const sockaddr_un& address, socklen_t size) {
  const int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
  if (bind(fd, reinterpret_cast<const sockaddr*>(&address), size) != 0 ||
      dup2(fd, kOwnSocket) < 0)
    err(1, "bind");
  close(fd);
}

[[noreturn]] void Serve() {
  for (std::map<std::string, int> stored;;) {
    Message message = Receive();
    const std::string name = message.text.substr(message.text.rfind('=') + 1);
    if (stored.contains(name)) close(stored.extract(name).mapped());
    if (message.text.starts_with("FDSTORE=1\n")) stored[name] = message.fd;
    if (message.text != "LIST") continue;
    for (const auto& [stored_name, fd] : stored) {
      message.text = stored_name;
      message.fd = fd;
      Transfer(&message, /*is_sending=*/true);
    }
    message.text = "END";
    message.fd = -1;
    Transfer(&message, /*is_sending=*/true);
  }
}

void StartStore(char** argv, const sockaddr_un& address) {
  unlink(argv[1]);
  Bind(address, sizeof(address));
  const pid_t pid = fork();
  if (pid == 0 && setsid() > 0)
    execl("/proc/self/exe", argv[0], argv[1], nullptr);
  if (pid <= 0) err(1, "start the store");
  std::ofstream(std::string(argv[1]) + ".pid") << pid << "\n";
}

bool AskForList(const sockaddr_un& address) {
  // With only a family, the kernel chooses an address.
  Bind({.sun_family = AF_UNIX}, sizeof(sa_family_t));
  Message request{.text = "LIST", .peer = address};
  return Transfer(&request, /*is_sending=*/true);
}

}  // namespace

// NOLINTBEGIN(concurrency-mt-unsafe): there is one thread.
int main(int argc, char** argv) {
  if (argc < 2) errx(2, "usage: descriptor-store SOCKET COMMAND...");
  if (argc == 2) Serve();
  sockaddr_un address{.sun_family = AF_UNIX};
  std::string(argv[1]).copy(address.sun_path, sizeof(address.sun_path) - 1);
  close_range(kFirstPassed, ~0U, 0);
  if (!AskForList(address)) {
    StartStore(argv, address);
    if (!AskForList(address)) err(1, "ask the store");
  }
  // Each descriptor arrives as the lowest free one.
  std::string names;
  int count = 0;
  for (Message entry = Receive(); entry.fd >= 0; entry = Receive())
    names += (count++ == 0 ? "" : ":") + entry.text;
  close(kOwnSocket);
  setenv("NOTIFY_SOCKET", argv[1], 1);
  setenv("LISTEN_PID", std::to_string(getpid()).c_str(), 1);
  setenv("LISTEN_FDS", std::to_string(count).c_str(), 1);
  setenv("LISTEN_FDNAMES", names.c_str(), 1);
  execvp(argv[2], argv + 2);
  err(1, "%s", argv[2]);
}
// NOLINTEND(concurrency-mt-unsafe)
