#include "unprivileged-agent/controller/self_signed.h"

#include "absl/time/time.h"
#include "gtest/gtest.h"
#include "unprivileged-agent/http/http_server.h"

namespace drawbridge {
namespace {

TEST(SelfSigned, IsGoodOnlyForItsNameKeyAndTime) {
  const TlsIdentity identity =
      MakeSelfSigned("a.b.svc", absl::Hours(48)).value();
  EXPECT_GT(TimeLeft(identity, "a.b.svc"), absl::Hours(47));
  EXPECT_EQ(TimeLeft(identity, "c.b.svc"), absl::ZeroDuration());
  const TlsIdentity expired =
      MakeSelfSigned("a.b.svc", -absl::Minutes(1)).value();
  EXPECT_EQ(TimeLeft(expired, "a.b.svc"), absl::ZeroDuration());
  EXPECT_EQ(TimeLeft({identity.certificate, expired.key}, "a.b.svc"),
            absl::ZeroDuration());
  EXPECT_EQ(TimeLeft({}, "a.b.svc"), absl::ZeroDuration());
}

}  // namespace
}  // namespace drawbridge
