"""C++ code from one .proto file, made with the system's protoc."""

def proto_cc_library(name, imports = [], grpc = False, visibility = None):
    """Compiles NAME.proto as :NAME, and its services as :NAME_grpc.

    Args:
      name: the file's name without its extension.
      imports: the files of this package that it imports, directly or not.
      grpc: whether to make stubs for its services.
      visibility: who may use the messages and the stubs.
    """
    outs = [name + ".pb.h", name + ".pb.cc"]
    command = "protoc -I. --cpp_out=$(GENDIR) $(location %s.proto)" % name
    if grpc:
        outs += [name + ".grpc.pb.h", name + ".grpc.pb.cc"]
        command += " --grpc_out=$(GENDIR) --plugin=protoc-gen-grpc=$$(command -v grpc_cpp_plugin)"
    native.genrule(
        name = name + "_sources",
        srcs = [file + ".proto" for file in [name] + imports],
        outs = outs,
        cmd = command,
        visibility = ["//visibility:private"],
    )
    native.cc_library(
        name = name,
        srcs = [name + ".pb.cc"],
        hdrs = [name + ".pb.h"],
        copts = ["-w"],
        visibility = visibility,
        deps = [":" + file for file in imports] + ["@system//:protobuf"],
    )
    if grpc:
        native.cc_library(
            name = name + "_grpc",
            srcs = [name + ".grpc.pb.cc"],
            hdrs = [name + ".grpc.pb.h"],
            copts = ["-w"],
            visibility = visibility,
            deps = [":" + name, "@system//:grpc"],
        )
