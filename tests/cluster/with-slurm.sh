#!/bin/sh
# with-slurm.sh COMMAND...: run a command beside a one-node SLURM that nothing else can see.
#
# The cluster has its own network (loopback alone), mounts and processes. When this script ends,
# however it ends, the kernel ends every daemon and job with it.
set -eu
PATH="$PATH:/usr/sbin:/sbin"

if [ $$ -ne 1 ]; then
    missing=
    for need in slurmctld:slurm-wlm slurmd:slurm-wlm sbatch:slurm-wlm munged:munge ip:iproute2 \
        unshare:util-linux; do
        command -v "${need%:*}" >/dev/null || missing="$missing ${need#*:}"
    done
    if [ -n "$missing" ]; then
        packages=$(printf '%s\n' $missing | uniq | xargs)
        echo "The cluster test needs more programs. On Debian: apt-get install $packages" >&2
        exit 1
    fi
    private="--net --mount --uts --pid --mount-proc --kill-child"
    if ! unshare $private true; then
        echo "The cluster test needs root, with the right to make namespaces." >&2
        exit 1
    fi
    exec unshare $private "$0" "$@"
fi

trap 'exit 130' INT TERM
ip link set lo up
ip address add 127.0.0.2/8 dev lo # with no address but 127.0.0.1, glibc resolves none for SLURM
hostname localhost
# Job steps lose SLURM_CONF, so the configuration has to be in its usual place.
unset SLURM_CONF
mount -t tmpfs -o mode=755 none /etc/slurm
mount -t tmpfs -o mode=755 none /run
cp "$(dirname "$0")/slurm.conf" /etc/slurm
mkdir /run/munge /run/slurm

mungekey --create --keyfile /run/munge/key
munged --key-file /run/munge/key --log-file /run/munge/log --seed-file /run/munge/seed
slurmctld
slurmd -N node

waited=0
until [ "$(sinfo --noheader --format %T)" = idle ]; do
    if [ $((waited += 1)) -gt 20 ]; then
        tail -n 20 /run/slurm/*.log >&2
        echo "SLURM did not start. The ends of its logs are above." >&2
        exit 1
    fi
    sleep 1
done

"$@" || {
    status=$?
    tail -n 20 /run/slurm/*.log >&2
    exit $status
}
