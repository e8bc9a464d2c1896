#!/usr/bin/env bash
# A real, throwaway SLURM for tests: no systemd, all state in DIR.
#
#   exports=$(cluster.sh start DIR [accounting]) && eval "$exports"
#   cluster.sh stop DIR
#
# Two nodes on this host, each declaring 8 CPUs and 8 GB, listen on loopback alone.
# With `accounting` it has a database, the account `lab`, and enforces limits.
# It kills a job that passes its memory, and the queue forgets a job seconds after its end.
set -euo pipefail

die() { echo "cluster.sh: $*" >&2; exit 1; }
[[ $# -ge 2 && "$1 ${*:3}" =~ ^(start\ (accounting)?|stop\ )$ ]] ||
    die "usage: cluster.sh start DIR [accounting], or cluster.sh stop DIR"
accounting=${3:-}
dir=$(realpath -m -- "$2")
[[ $dir =~ ^[A-Za-z0-9_./+-]+$ ]] || die "DIR may only contain letters, digits and _./+-"
export PATH=$PATH:/usr/sbin SLURM_CONF=$dir/slurm.conf

# True if the pid file names a live process that was started for this DIR.
alive() {
    local pid
    pid=$(cat "$1" 2>/dev/null) && grep -qsaF -- "$dir/" "/proc/$pid/"{cmdline,environ}
}

# wait_for SECONDS COMMAND...
wait_for() {
    local deadline=$((SECONDS + $1))
    shift
    until "$@"; do
        ((SECONDS < deadline)) || return 1
        sleep 0.2
    done
}

gone() { ! alive "$1"; }
queue_empty() { [[ -z $(squeue -h -o %i 2>/dev/null) ]]; }
nodes_idle() { [[ $(sinfo -h -N -p test -o %T 2>/dev/null | grep -cx idle) -eq $1 ]]; }

require_programs() {
    local tool
    for tool in slurmctld slurmd sbatch munged mungekey ss ${accounting:+slurmdbd mariadbd}; do
        command -v "$tool" >/dev/null || die "no $tool. On Debian: apt-get install" \
            "slurmctld slurmd slurm-client munge iproute2 slurmdbd mariadb-server"
    done
}

# First of $1 consecutive unused ports, below the ephemeral range.
free_ports() {
    local base
    for _ in {1..50}; do
        base=$((20000 + RANDOM % 10000))
        if [[ -z $(ss -Htan "sport >= :$base and sport < :$((base + $1))") ]]; then
            echo "$base"
            return
        fi
    done
    die "no free ports"
}

stop() {
    local file
    if alive "$dir/run/slurmctld.pid"; then
        # Jobs outlive slurmd, so cancel them while it still runs.
        squeue -h -o %A | xargs -r scancel || true
        wait_for 20 queue_empty || echo "cluster.sh: some jobs did not end" >&2
    fi
    for file in "$dir"/run/slurmd-*.pid "$dir"/run/{slurmctld,slurmdbd,mariadbd,munged}.pid; do
        alive "$file" || continue
        kill "$(<"$file")" || true
        wait_for 10 gone "$file" || kill -KILL "$(<"$file")" || true
    done
}

# start_accounting PORT
start_accounting() {
    export MYSQL_UNIX_PORT=$dir/run/mariadb.sock
    local database=(--no-defaults --user="$user" --datadir="$dir/database"
        --innodb-log-file-size=8M --innodb-flush-log-at-trx-commit=0)
    mariadb-install-db "${database[@]}" --skip-test-db
    mariadbd "${database[@]}" --skip-networking --skip-grant-tables \
        --socket="$MYSQL_UNIX_PORT" --pid-file="$dir/run/mariadbd.pid" &
    wait_for 60 test -S "$MYSQL_UNIX_PORT"

    install -m 600 /dev/stdin "$dir/slurmdbd.conf" <<CONF
DbdHost=localhost
DbdAddr=127.0.0.1
DbdPort=$1
CommunicationParameters=NoInAddrAny
SlurmUser=$user
AuthType=auth/munge
AuthInfo=socket=$dir/run/munge.sock
PidFile=$dir/run/slurmdbd.pid
LogFile=$dir/log/slurmdbd.log
StorageType=accounting_storage/mysql
StorageHost=localhost
CONF
    cat >>"$SLURM_CONF" <<CONF
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePort=$1
AccountingStoragePass=$dir/run/munge.sock
AccountingStorageEnforce=associations,limits,qos
AccountingStoreFlags=job_comment
CONF
    slurmdbd
    wait_for 60 sacctmgr -i add cluster test
    sacctmgr -i add account lab
    sacctmgr -i add user "$user" account=lab
}

start() {
    local nodes=2 cpus=8 mem=8000
    local host user port file i
    for file in "$dir"/run/*.pid; do
        gone "$file" || die "already running in $dir"
    done
    [[ ! -e $dir || -e $dir/.cluster || -z $(ls -A "$dir") ]] || die "$dir is not empty"
    ((${#dir} <= 70)) || die "DIR is too long for Unix sockets (70 characters at most)"
    require_programs
    host=$(hostname -s) user=$(id -un)
    # (NoCtld)InAddrAny bind to whatever the host's own name resolves to.
    [[ $(getent ahostsv4 "$(hostname)") == 127.* ]] ||
        die "$(hostname) does not resolve to loopback, so SLURM would listen on the network"
    port=$(free_ports $((nodes + 2)))

    umask 022
    mkdir -p "$dir"
    touch "$dir/.cluster"
    rm -rf "${dir:?}"/{bin,database,log,run,spool,state,munge.key}
    mkdir "$dir"/{bin,log,run,spool,state}
    cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=$port
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$user
SlurmdUser=$user
AuthType=auth/munge
AuthInfo=socket=$dir/run/munge.sock
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool/%n
SlurmctldPidFile=$dir/run/slurmctld.pid
SlurmdPidFile=$dir/run/slurmd-%n.pid
SlurmctldLogFile=$dir/log/slurmctld.log
SlurmdLogFile=$dir/log/slurmd-%n.log
JobCompType=jobcomp/filetxt
JobCompLoc=$dir/log/jobcomp.txt
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MinJobAge=2
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=task=2
JobAcctGatherParams=OverMemoryKill
KillWait=2
ReturnToService=2
PartitionName=test Nodes=ALL Default=YES MaxTime=INFINITE State=UP
PartitionName=other Nodes=ALL MaxTime=INFINITE State=UP
PartitionName=short Nodes=ALL MaxTime=15 State=UP
CONF
    for ((i = 1; i <= nodes; i++)); do
        echo "NodeName=n$i NodeHostname=$host NodeAddr=127.0.0.1 Port=$((port + i))" \
            "Sockets=1 CoresPerSocket=$cpus ThreadsPerCore=1 RealMemory=$mem"
    done >>"$SLURM_CONF"

    # Snakemake's slurm-jobstep executor drops SLURM_CONF before it calls srun.
    printf '#!/bin/sh\nSLURM_CONF=%s exec %s "$@"\n' \
        "$SLURM_CONF" "$(dirname "$(command -v sbatch)")/srun" >"$dir/bin/srun"
    chmod +x "$dir/bin/srun"

    trap 'tail -n 15 "$dir"/log/* >&2; stop' EXIT
    (
        mungekey --create --keyfile="$dir/munge.key"
        # --force: munged otherwise refuses a socket under a private (0700) directory.
        munged --force --socket="$dir/run/munge.sock" --key-file="$dir/munge.key" --origin=127.0.0.1 \
            --pid-file="$dir/run/munged.pid" --seed-file="$dir/run/munged.seed" \
            --log-file="$dir/log/munged.log"
        [[ -z $accounting ]] || start_accounting $((port + nodes + 1))
        slurmctld -c -f "$SLURM_CONF"
        for ((i = 1; i <= nodes; i++)); do
            slurmd -N "n$i" -f "$SLURM_CONF"
        done
    ) </dev/null >"$dir/log/start.log" 2>&1
    wait_for 30 nodes_idle "$nodes" || die "the nodes did not come up"
    trap - EXIT

    echo "export SLURM_CONF=$SLURM_CONF"
    echo "export PATH=$dir/bin:\$PATH"
}

"$1"
