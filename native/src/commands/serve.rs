use crate::files::Found;
use crate::tables::MemoryFlag;
use crate::terminal::{note, print};
use anyhow::{Result, anyhow, bail};
use engine::model::{Address, Link, Source};
use std::collections::BTreeMap;
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use tiny_http::{Header, Method, Request, Response, Server};

pub const DEFAULT_PORT: u16 = 8080;
/// So that a large download holds up no other.
const THREADS: usize = 4;

#[derive(rust_embed::Embed)]
#[folder = "../dist"]
#[allow_missing = true]
struct BuiltPage;

/// Serve the page to this machine alone, and print a link for each model named
#[derive(clap::Args)]
pub struct Serve {
    /// Model files or built-in models
    #[arg(value_name = "MODEL")]
    models: Vec<PathBuf>,
    /// On 127.0.0.1; 0 takes any free port
    #[arg(long, default_value_t = DEFAULT_PORT)]
    port: u16,
    /// A folder with the built page, in place of the one inside this binary
    #[arg(long, value_name = "FOLDER")]
    dir: Option<PathBuf>,
}

struct Site {
    folder: Option<PathBuf>,
    /// Model files, by their path from the page.
    models: BTreeMap<String, Vec<u8>>,
}

impl Serve {
    pub fn run(self) -> Result<()> {
        let (mut site, mut fragments) = (Site { folder: self.dir, models: BTreeMap::new() }, Vec::new());
        if site.file("index.html").is_none() {
            match &site.folder {
                Some(folder) => {
                    bail!("{} has no index.html; --dir takes the folder of the built page", folder.display())
                }
                None => {
                    bail!("this binary was built without the page; build the page as the README says, or use --dir")
                }
            }
        }
        for name in &self.models {
            let found = Found::model(name)?;
            found.stored(&MemoryFlag::default())?;
            let Found { built_in, bytes, .. } = found;
            let path = format!("files/{}.safetensors", site.models.len() + 1);
            let source = built_in.map_or(Source::Address(Address::new(&path, &bytes)?), Source::BuiltIn);
            fragments.push(Link { source, pair: None }.to_fragment()?);
            site.models.insert(path, bytes.into());
        }
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, self.port))
            .map_err(|error| anyhow!("cannot listen on port {}: {error}; choose another with --port", self.port))?;
        let page = format!("http://{}/", listener.local_addr()?);
        let server = Server::from_listener(listener, None).map_err(|error| anyhow!(error))?;
        print(&page)?;
        for (fragment, name) in fragments.iter().zip(&self.models) {
            print(format_args!("{page}#{fragment}  {}", name.display()))?;
        }
        note("serving until Ctrl-C");
        std::thread::scope(|scope| {
            for _ in 0..THREADS {
                scope.spawn(|| server.incoming_requests().for_each(|request| site.answer(request)));
            }
        });
        bail!("the server can take no more connections")
    }
}

impl Site {
    fn answer(&self, request: Request) {
        let path = request.url().split('?').next().unwrap_or_default().trim_start_matches('/');
        let path = if path.is_empty() { "index.html" } else { path };
        let refusal = |status: u16, text: &str| Response::from_string(text).with_status_code(status);
        let response = if !is_for_loopback(&request) {
            refusal(403, "This server answers only as localhost or 127.0.0.1.\n")
        } else if !matches!(request.method(), Method::Get | Method::Head) {
            refusal(405, "This server only hands out files.\n").with_header(header("Allow", "GET, HEAD"))
        } else if let Some(bytes) = self.file(path) {
            let kind = mime_guess::from_path(path).first_or_octet_stream();
            Response::from_data(bytes).with_header(header("Content-Type", kind.as_ref()))
        } else {
            refusal(404, "There is no such file.\n")
        };
        let response = response.with_header(header("Cache-Control", "no-cache")).with_chunked_threshold(usize::MAX);
        // A browser that has gone needs no answer.
        let _ = request.respond(response.with_header(header("X-Content-Type-Options", "nosniff")));
    }

    fn file(&self, path: &str) -> Option<Vec<u8>> {
        if let Some(model) = self.models.get(path) {
            return Some(model.clone());
        }
        let Some(folder) = &self.folder else { return BuiltPage::get(path).map(|file| file.data.into_owned()) };
        // The page's files have plain names. Nothing hidden, and nothing above the folder, has one.
        let plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        let inside = path.split('/').all(|name| !name.is_empty() && !name.starts_with('.') && name.chars().all(plain));
        inside.then(|| std::fs::read(folder.join(path)).ok())?
    }
}

/// Any web site can point its own name at 127.0.0.1, and so could otherwise read the models.
fn is_for_loopback(request: &Request) -> bool {
    let host = request.headers().iter().find(|header| header.field.equiv("Host"));
    let name = host.and_then(|host| host.value.as_str().split(':').next());
    name.is_some_and(|name| name == "127.0.0.1" || name.eq_ignore_ascii_case("localhost"))
}

fn header(name: &str, value: &str) -> Header {
    Header::from_bytes(name, value).expect("our headers are ASCII")
}
