#ifndef DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_UEVENTS_H_
#define DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_UEVENTS_H_

#include <functional>
#include <stop_token>

namespace drawbridge {

// Until stopped, calls `on_event` when the kernel adds, removes or binds a
// device. A rootless node hears of none.
void FollowUevents(const std::function<void()>& on_event,
                   const std::stop_token& stop);

}  // namespace drawbridge

#endif  // DRAWBRIDGE_UNPRIVILEGED_AGENT_DEV_UEVENTS_H_
