//! The running copies of the controller.

use std::{
    fs, io,
    net::SocketAddr,
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::PathBuf,
    process,
};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::json;
use tempfile::TempDir;

use super::proxy::Proxy;
use crate::error::Error;

const LINES_SHOWN: usize = 10;

pub struct Candidate {
    words: Vec<String>,
    planner: String,
    namespace: String,
    proxy: Proxy,
    folder: TempDir,
    running: Vec<Running>,
    started: usize,
    output_from: usize,
}

/// It leads a process group, so that what a shell or `go run` has started ends with it.
struct Running(process::Child);

impl Drop for Running {
    fn drop(&mut self) {
        // It fails only if all have ended already.
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        let _ = self.0.wait();
    }
}

impl Candidate {
    pub fn new(command: &[String], planner: SocketAddr, proxy: Proxy, namespace: &str) -> Result<Self, Error> {
        let (planner, namespace) = (planner.to_string(), namespace.to_owned());
        let words = command.iter().map(|it| it.replace("{planner}", &planner).replace("{namespace}", &namespace));
        let folder = tempfile::Builder::new()
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir()
            .map_err(|error| Error::failed("cannot make a temporary folder", error))?;
        Ok(Self {
            words: words.collect(),
            planner,
            namespace,
            proxy,
            folder,
            running: Vec::new(),
            started: 0,
            output_from: 0,
        })
    }

    pub fn start(&mut self) -> Result<(), Error> {
        self.started += 1;
        let child = self.spawn().map_err(|error| Error::at(format!("cannot start {}", self.words.join(" ")), error))?;
        self.running.push(Running(child));
        Ok(())
    }

    /// As a crash would.
    pub fn kill(&mut self) {
        self.running.clear();
    }

    pub fn check_running(&mut self) -> Result<(), Error> {
        let ended = self.running.iter_mut().find_map(|it| it.0.try_wait().ok().flatten());
        ended.map_or(Ok(()), |status| Err(Error::Failed(format!("the controller has ended, with {status}"))))
    }

    pub fn forget_output(&mut self) {
        self.output_from = fs::read(self.log()).map_or(0, |all| all.len());
    }

    /// The last lines of all copies.
    pub fn output(&self) -> Vec<String> {
        let all = fs::read(self.log()).unwrap_or_default();
        let text = String::from_utf8_lossy(all.get(self.output_from..).unwrap_or_default()).replace('\t', " ");
        text.lines().skip(text.lines().count().saturating_sub(LINES_SHOWN)).map(str::to_owned).collect()
    }

    fn log(&self) -> PathBuf {
        self.folder.path().join("output")
    }

    fn spawn(&self) -> io::Result<process::Child> {
        let kubeconfig = self.folder.path().join(format!("kubeconfig-{}", self.started));
        let context = json!({"cluster": "conform", "user": "conform", "namespace": self.namespace});
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "conform",
            "clusters": [{"name": "conform", "cluster": {"server": self.proxy.url(self.started)}}],
            "users": [{"name": "conform", "user": {}}], "contexts": [{"name": "conform", "context": context}],
        });
        fs::write(&kubeconfig, config.to_string())?;
        let log = fs::File::options().create(true).append(true).open(self.log())?;
        let (program, arguments) = self.words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        process::Command::new(program)
            .args(arguments)
            .env("KUBECONFIG", kubeconfig)
            .envs([("PODPLAN_PLANNER", &self.planner), ("PODPLAN_NAMESPACE", &self.namespace)])
            // In a pod, these would lead a client past the proxy.
            .env_remove("KUBERNETES_SERVICE_HOST")
            .env_remove("KUBERNETES_SERVICE_PORT")
            .stdin(process::Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log)
            .process_group(0)
            .spawn()
    }
}
