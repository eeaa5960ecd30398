//! A folder in which to run the binary.

use serde_json::Value;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use tempfile::TempDir;

const BINARY: &str = env!("CARGO_BIN_EXE_ndlab");
/// Learns 3 rounds in a fraction of a second.
pub const QUICK: &str = "train --device cpu --rounds 3 --samples 2e4 --batch 200 --test 5000";

static TRAINED: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let lab = Lab::new();
    lab.run(&format!("{QUICK} -o model"));
    lab.read("model")
});

pub fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("../tests/fixtures/{name}")).expect(name)
}

pub struct Lab(TempDir);

pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code(), stdout, stderr }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    pub fn number(&self, name: &str) -> f64 {
        self.json()[name].as_f64().unwrap_or_else(|| panic!("no {name} in {}", self.stdout))
    }
}

impl Lab {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With the file `model`, which [`QUICK`] made.
    pub fn with_model() -> Self {
        let lab = Self::new();
        lab.write("model", &*TRAINED);
        lab
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn files(&self) -> Vec<String> {
        let entries = std::fs::read_dir(&self.0).unwrap();
        let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The arguments have spaces between them, and `~` for a space inside one.
    pub fn command(&self, arguments: &str) -> Command {
        self.completed(Command::new(BINARY), arguments)
    }

    fn completed(&self, mut command: Command, arguments: &str) -> Command {
        command.args(arguments.split(' ').map(|argument| argument.replace('~', " "))).current_dir(&self.0);
        command.env("XDG_CACHE_HOME", self.path("cache"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn start(&self, arguments: &str) -> Child {
        self.command(arguments).spawn().unwrap()
    }

    #[track_caller]
    pub fn run(&self, arguments: &str) -> Outcome {
        let outcome = Outcome::of(self.start(arguments));
        assert_eq!(outcome.code, Some(0), "{arguments}: {}", outcome.stderr);
        outcome
    }

    /// After a line of the shell, which sets its limits.
    pub fn run_after(&self, line: &str, arguments: &str) -> Outcome {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("{line}; exec \"$0\" \"$@\""), BINARY]);
        Outcome::of(self.completed(shell, arguments).spawn().unwrap())
    }

    /// The command fails with a message that has `cause`, prints no result, and leaves no new file.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, cause: &str) {
        let files = self.files();
        let Outcome { code, stdout, stderr } = Outcome::of(self.start(arguments));
        assert!(matches!(code, Some(1 | 2)) && stderr.contains(cause), "{arguments}: {code:?}, {stderr}");
        assert_eq!((stdout.as_str(), self.files()), ("", files), "{arguments}");
    }
}

/// A process that does not outlive its test.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
