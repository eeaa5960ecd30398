//! `sweep --slurm`, against a real Slurm of one node that listens on loopback. It needs Debian's slurmctld, slurmd,
//! slurm-client and munge on PATH.

use crate::lab::{Lab, Outcome, Running};
use crate::sweep::{GRID, column};
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::time::Duration;

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    String::from_utf8_lossy(&output.stdout).trim().into()
}

fn wait_for(what: &str, is_ready: impl Fn() -> bool) {
    let mut tries = (0..600).map(|_| is_ready()).inspect(|_| std::thread::sleep(Duration::from_millis(100)));
    assert!(tries.any(|is_ready| is_ready), "{what} did not start");
}

/// Its daemons, which end with the test.
fn start_cluster(lab: &Lab) -> [Running; 3] {
    let (home, user) = (lab.path("cluster"), output(Command::new("id").arg("-un")));
    let [control, node] =
        [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()).map(|free| free.local_addr().unwrap().port());
    let home = home.display();
    let configuration = format!(
        "ClusterName=test\nSlurmctldHost=localhost(127.0.0.1)\nSlurmctldPort={control}\nSlurmdPort={node}\n\
         CommunicationParameters=NoCtldInAddrAny,NoInAddrAny\nSlurmUser={user}\nSlurmdUser={user}\n\
         AuthInfo=socket={home}/munge.socket\nStateSaveLocation={home}\nSlurmdSpoolDir={home}\n\
         SlurmctldPidFile={home}/control.pid\nSlurmdPidFile={home}/node.pid\nProctrackType=proctrack/linuxproc\n\
         SelectType=select/cons_tres\nSelectTypeParameters=CR_CPU\nSlurmdParameters=config_overrides\n\
         SchedulerParameters=batch_sched_delay=0\nMailProg=/bin/true\n\
         NodeName=localhost NodeAddr=127.0.0.1 CPUs=4\nPartitionName=all Nodes=ALL Default=YES\n"
    );
    lab.write("cluster/slurm.conf", configuration);
    output(Command::new("mungekey").arg(format!("--keyfile={home}/munge.key")));
    let daemon = |program: &str, arguments: &[String]| {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .env("SLURM_CONF", lab.path("cluster/slurm.conf"))
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        Running(command.spawn().unwrap_or_else(|error| panic!("cannot run {program}: {error}")))
    };
    // Munge wants a socket that every user can reach, unless it is forced.
    let files = [("socket", "socket"), ("key-file", "key"), ("pid-file", "pid"), ("seed-file", "seed")];
    let files = files.map(|(option, ending)| format!("--{option}={home}/munge.{ending}"));
    let munge = daemon("munged", &[&files[..], &["--foreground".into(), "--force".into()]].concat());
    wait_for("munge", || lab.path("cluster/munge.socket").exists());
    let daemons = [daemon("slurmd", &["-D".into(), "-Nlocalhost".into()]), daemon("slurmctld", &["-D".into()]), munge];
    let state = || output(Command::new("sinfo").args(["-h", "-o%t"]).env("SLURM_CONF", lab.path("cluster/slurm.conf")));
    wait_for("the node", || state() == "idle");
    daemons
}

#[test]
fn an_array_does_the_jobs_that_are_left() {
    let (lab, file) = (Lab::new(), "it's~$HOME~%j/grid.toml");
    let _cluster = start_cluster(&lab);
    lab.write(&file.replace('~', " "), GRID);
    lab.run(&format!("sweep {file} --device cpu --task 1"));
    let submit = |options: &str| {
        let mut command = lab.command(&format!("sweep {file} --device cpu --json --slurm -- {options}"));
        Outcome::of(command.env("SLURM_CONF", lab.path("cluster/slurm.conf")).spawn().unwrap())
    };
    let refused = submit("--partition=none");
    assert!(refused.code == Some(1) && refused.stderr.contains("invalid partition"), "{}", refused.stderr);

    let outcome = submit("--wait");
    assert!(outcome.code == Some(0) && outcome.stderr.contains("has 3 tasks"), "{}", outcome.stderr);
    assert_eq!(column(&outcome.json(), "/test/significant"), [true, true, false, false]);
}
