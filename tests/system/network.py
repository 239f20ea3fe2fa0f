"""Hosts made of network namespaces, joined by a bridge in one more, apart from the machine's network."""

import os
import subprocess


def ip(*words):
    subprocess.run(["ip", *map(str, words)], check=True, capture_output=True, timeout=60)


class Network:
    """Host n is called node<n>, and has the address 10.77.0.<n> on eth0."""

    def __init__(self, scratch, setup=""):
        """`setup` is shell commands that run first on each host, whose number is $n."""
        self.setup = setup
        self.prefix = f"sluice-test-{os.getpid()}-"
        self.made = []
        self.shell = scratch / "remote-shell"
        # mpiexec takes it for ssh.
        self.shell.write_text(
            '#!/bin/sh\n[ "$1" = -x ] && shift\nn=${1##*.}\nshift\n'
            f'exec ip netns exec {self.prefix}$n unshare --uts sh -c "hostname node$n; {setup} exec $*"\n'
        )
        self.shell.chmod(0o755)

    def build(self, hosts):
        for name in ["switch", *range(1, hosts + 1)]:
            ip("netns", "add", f"{self.prefix}{name}")
            self.made.append(name)
        self.configure("switch", "link add bridge0 type bridge", "link set bridge0 up")
        for n in range(1, hosts + 1):
            self.configure(
                "switch",
                f"link add port{n} type veth peer name eth0 netns {self.prefix}{n}",
                f"link set port{n} master bridge0 up",
            )
            self.configure(n, f"addr add 10.77.0.{n}/24 dev eth0", "link set eth0 up", "link set lo up")

    def configure(self, name, *lines):
        for line in lines:
            ip("-n", f"{self.prefix}{name}", *line.split())

    def remove(self):
        for name in self.made:
            ip("netns", "delete", f"{self.prefix}{name}")

    def cut(self, host):
        """Its packets vanish, and it is not told."""
        self.configure("switch", f"link set port{host} nomaster")

    def on(self, host):
        script = f'n={host}; hostname node$n; {self.setup} exec "$@"'
        return ["ip", "netns", "exec", f"{self.prefix}{host}", "unshare", "--uts", "sh", "-c", script, "sh"]

    def mpiexec(self, *hosts):
        """One rank on each of `hosts` in turn, started from the first."""
        addresses = [f"10.77.0.{n}" for n in hosts]
        return [
            *self.on(hosts[0]),
            *("env", "UCX_NET_DEVICES=eth0", "UCX_TLS=tcp,self", "FI_TCP_IFACE=eth0"),
            *("mpiexec", "-localhost", addresses[0], "-launcher", "ssh", "-launcher-exec", self.shell),
            *("-hosts", ",".join(addresses)),
        ]
