# Turns runc's default container into one that can run containers. Its network, mounts, processes and cgroups stay its own.
def bind($from; $to; $mode): {destination: $to, type: "bind", source: $from, options: ["rbind", $mode]};
def capabilities: [
  "AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "DAC_READ_SEARCH", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_ADMIN", "NET_BIND_SERVICE",
  "NET_RAW", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_ADMIN", "SYS_CHROOT", "SYS_PTRACE"
] | map("CAP_" + .);

.hostname = "node"
| .root.readonly = false
| .process += {
    terminal: false, cwd: "/src", args: $ARGS.positional, noNewPrivileges: false, rlimits: [],
    env: ["PATH=/opt/node/bin:/usr/local/bin:/usr/sbin:/usr/bin", "HOME=/root", "KUBECONFIG=/etc/kubernetes/super-admin.conf"],
    capabilities: {bounding: capabilities, effective: capabilities, permitted: capabilities}
  }
| (.mounts[] | select(.type == "cgroup") | .options) -= ["ro"]
| .mounts += [bind($source; "/src"; "ro"), bind($tools; "/opt/node"; "ro"), bind($scratch + "/var-lib"; "/var/lib"; "rw")]
| .linux.namespaces |= (. + [{type: "cgroup"}] | unique)
# Docker lists the console for every container, and can list only what the node may use.
| .linux.resources.devices += [{allow: true, type: "c", major: 5, minor: 1, access: "rwm"}]
# The network's settings belong to the namespace, and the others to the whole machine.
| .linux.readonlyPaths |= . - ["/proc/sys"] + (["fs", "kernel", "vm"] | map("/proc/sys/" + .))
