// The places that more than one program knows. Flags can change each.

#ifndef DRAWBRIDGE_BASE_DEFAULT_PATHS_H_
#define DRAWBRIDGE_BASE_DEFAULT_PATHS_H_

namespace drawbridge {

inline constexpr char kDefaultHelperSocket[] =
    "/run/drawbridge-pod/helper.sock";
inline constexpr char kDefaultHostHelperSocket[] =
    "/run/drawbridge/host-helper.sock";
inline constexpr char kDefaultKubeletRoot[] = "/var/lib/kubelet";
inline constexpr char kDefaultNriSocket[] = "/run/nri/nri.sock";
inline constexpr char kDefaultStateFolder[] = "/var/lib/drawbridge";
inline constexpr char kDefaultHostStateFolder[] = "/var/lib/drawbridge-host";
inline constexpr char kDefaultCdiFolder[] = "/run/cdi";
// Within the CDI folder.
inline constexpr char kMetadataSubfolder[] = "/drawbridge-metadata";
// Where the chart has the helper copy device nodes.
inline constexpr char kNodeCopiesFolder[] = "/dev/.drawbridge";
inline constexpr char kDefaultHandlersFolder[] = "/var/lib/drawbridge-handlers";

}  // namespace drawbridge

#endif  // DRAWBRIDGE_BASE_DEFAULT_PATHS_H_
