#include "unprivileged-agent/http/http_server.h"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/beast/core.hpp>
#include <boost/beast/http.hpp>
#include <boost/beast/ssl.hpp>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "base/text.h"
#include "glog/logging.h"

namespace drawbridge {
namespace {

namespace asio = ::boost::asio;
namespace beast = ::boost::beast;
namespace http = ::boost::beast::http;
using ::boost::asio::ip::tcp;
using ErrorCode = ::boost::system::error_code;

constexpr std::chrono::seconds kIdleTime(90);
constexpr size_t kMaxConnections = 256;

constexpr int kWorkers = 16;

absl::StatusOr<std::shared_ptr<asio::ssl::context>> MakeTlsContext(
    const TlsIdentity& identity) {
  auto tls =
      std::make_shared<asio::ssl::context>(asio::ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(tls->native_handle(), TLS1_2_VERSION);
  tls->set_password_callback([](size_t, asio::ssl::context::password_purpose) {
    return std::string();
  });
  ErrorCode error;
  if (tls->use_certificate_chain(asio::buffer(identity.certificate), error))
    return absl::InvalidArgumentError("the TLS certificate is not PEM");
  if (tls->use_private_key(asio::buffer(identity.key), asio::ssl::context::pem,
                           error) ||
      SSL_CTX_check_private_key(tls->native_handle()) != 1)
    return absl::InvalidArgumentError(
        "the TLS key is not PEM, or not the certificate's");
  return tls;
}

// Coroutines report a broken connection by an exception, which ends only them.
void LogUnlessBroken(const std::exception_ptr& thrown) {
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const boost::system::system_error&) {
    return;
  } catch (const std::exception& error) {
    LOG(ERROR) << "dropped an HTTP request: " << Printable(error.what());
  }
}

class BeastServer final : public HttpServer {
 public:
  BeastServer(Options options, Handler handler)
      : options_(std::move(options)), handler_(std::move(handler)) {}
  ~BeastServer() override { io_.stop(); }

  absl::Status RefreshTls() {
    if (!options_.identity) return absl::OkStatus();
    ASSIGN_OR_RETURN(TlsIdentity identity, options_.identity());
    if (tls_ != nullptr && identity == identity_) return absl::OkStatus();
    identity_ = std::move(identity);
    ASSIGN_OR_RETURN(tls_, MakeTlsContext(identity_));
    return absl::OkStatus();
  }

  absl::Status Listen() {
    const size_t colon = options_.address.rfind(':');
    const std::string host(absl::StripSuffix(
        absl::StripPrefix(options_.address.substr(0, colon), "["), "]"));
    ErrorCode error;
    const asio::ip::address address =
        asio::ip::make_address(host.empty() ? "::" : host, error);
    uint32_t port = 0;
    if (error || colon == std::string::npos ||
        !absl::SimpleAtoi(options_.address.substr(colon + 1), &port) ||
        port > 65535) {
      return absl::InvalidArgumentError(Quoted(options_.address) +
                                        " is not IP:PORT or :PORT");
    }
    absl::Status status = Bind({address, static_cast<uint16_t>(port)});
    // IPv6 may be off.
    if (!status.ok() && host.empty())
      status = Bind({tcp::v4(), static_cast<uint16_t>(port)});
    RETURN_IF_ERROR(status);
    port_ = acceptor_.local_endpoint().port();
    if (options_.max_body_size > 0) workers_.emplace(kWorkers);
    asio::co_spawn(io_, Accept(), asio::detached);
    thread_ = std::jthread([this] { io_.run(); });
    return absl::OkStatus();
  }

  int port() const override { return port_; }

 private:
  absl::Status Bind(const tcp::endpoint& endpoint) {
    try {
      acceptor_ = tcp::acceptor(io_, endpoint.protocol());
      acceptor_.set_option(tcp::acceptor::reuse_address(true));
      if (endpoint.address().is_v6())
        acceptor_.set_option(asio::ip::v6_only(false));
      acceptor_.bind(endpoint);
      acceptor_.listen();
      return absl::OkStatus();
    } catch (const boost::system::system_error& error) {
      return absl::ErrnoToStatus(error.code().value(),
                                 "listen on " + Printable(options_.address));
    }
  }

  asio::awaitable<void> Accept() {
    while (true) {
      ErrorCode error;
      tcp::socket socket = co_await acceptor_.async_accept(
          asio::redirect_error(asio::use_awaitable, error));
      if (error) {
        asio::steady_timer pause(io_, std::chrono::milliseconds(100));
        co_await pause.async_wait(asio::use_awaitable);
      } else {
        asio::co_spawn(io_, Serve(std::move(socket)), LogUnlessBroken);
      }
    }
  }

  // Idle connections must not keep out the kubelet's probes.
  void NoteActivity(beast::tcp_stream* connection) {
    connections_.remove(connection);
    connections_.push_back(connection);
    if (connections_.size() <= kMaxConnections) return;
    connections_.front()->close();
    connections_.pop_front();
  }

  asio::awaitable<void> Serve(tcp::socket socket) {
    socket.set_option(tcp::no_delay(true));
    beast::tcp_stream plain(std::move(socket));
    NoteActivity(&plain);
    const absl::Cleanup forget = [&] { connections_.remove(&plain); };
    if (!options_.identity) co_return co_await Converse(&plain);
    LogIfError(RefreshTls(), "keeping the previous certificate");
    const std::shared_ptr<asio::ssl::context> tls = tls_;
    plain.expires_after(kIdleTime);
    beast::ssl_stream<beast::tcp_stream&> secure(plain, *tls);
    co_await secure.async_handshake(asio::ssl::stream_base::server,
                                    asio::use_awaitable);
    co_await Converse(&secure);
  }

  template <typename Stream>
  asio::awaitable<void> Converse(Stream* stream) {
    beast::flat_buffer buffer;
    for (bool keep_alive = true; keep_alive;) {
      beast::get_lowest_layer(*stream).expires_after(kIdleTime);
      http::request_parser<http::string_body> parser;
      parser.body_limit(options_.max_body_size);
      ErrorCode error;
      co_await http::async_read(
          *stream, buffer, parser,
          asio::redirect_error(asio::use_awaitable, error));
      if (error && error != http::error::body_limit) co_return;
      NoteActivity(&beast::get_lowest_layer(*stream));
      keep_alive = !error && parser.keep_alive();
      HttpResponse response;
      if (error) {
        response = TooLarge();
      } else if (workers_ && parser.get().method() == http::verb::post) {
        response = co_await asio::co_spawn(*workers_, HandleOnWorker(&parser),
                                           asio::use_awaitable);
      } else {
        response = Handle(parser.release());
      }
      http::response<http::string_body> reply =
          Reply(std::move(response), keep_alive);
      co_await http::async_write(*stream, reply, asio::use_awaitable);
    }
  }

  HttpResponse TooLarge() const {
    return {413, absl::StrCat("the body is over the limit of ",
                              options_.max_body_size, " bytes\n")};
  }

  HttpResponse Handle(http::request<http::string_body> request) const {
    const std::string target(request.target());
    return handler_({std::string(request.method_string()),
                     target.substr(0, target.find('?')),
                     std::move(request.body())});
  }

  asio::awaitable<HttpResponse> HandleOnWorker(
      http::request_parser<http::string_body>* parser) const {
    co_return Handle(parser->release());
  }

  static http::response<http::string_body> Reply(HttpResponse response,
                                                 bool keep_alive) {
    http::response<http::string_body> reply(
        static_cast<http::status>(response.code), 11, std::move(response.body));
    reply.set(http::field::content_type, response.content_type);
    reply.keep_alive(keep_alive);
    reply.prepare_payload();
    return reply;
  }

  const Options options_;
  const Handler handler_;
  int port_ = 0;
  // The one that has been silent longest is first.
  std::list<beast::tcp_stream*> connections_;
  TlsIdentity identity_;
  std::shared_ptr<asio::ssl::context> tls_;
  asio::io_context io_;
  tcp::acceptor acceptor_{io_};
  std::optional<asio::thread_pool> workers_;
  std::jthread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(Options options,
                                                              Handler handler) {
  auto server =
      std::make_unique<BeastServer>(std::move(options), std::move(handler));
  RETURN_IF_ERROR(server->RefreshTls());
  RETURN_IF_ERROR(server->Listen());
  return server;
}

}  // namespace drawbridge
