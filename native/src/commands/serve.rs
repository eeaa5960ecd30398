use crate::site::{Site, SiteFlags};
use crate::terminal::{note, print};
use anyhow::{Result, anyhow, bail};
use std::net::{Ipv4Addr, TcpListener};
use tiny_http::{Header, Method, Request, Response, Server};

pub const DEFAULT_PORT: u16 = 8080;
/// So that a large download holds up no other.
const THREADS: usize = 4;

/// Serve the page to this machine alone, and print a link for each model named
#[derive(clap::Args)]
pub struct Serve {
    #[command(flatten)]
    site: SiteFlags,
    /// On 127.0.0.1; 0 takes any free port
    #[arg(long, default_value_t = DEFAULT_PORT)]
    port: u16,
}

impl Serve {
    pub fn run(self) -> Result<()> {
        let site = Site::new(self.site)?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, self.port))
            .map_err(|error| anyhow!("cannot listen on port {}: {error}; choose another with --port", self.port))?;
        let page = format!("http://{}/", listener.local_addr()?);
        let server = Server::from_listener(listener, None).map_err(|error| anyhow!(error))?;
        print(&page)?;
        for (name, fragment) in &site.links {
            print(format_args!("{page}#{fragment}  {name}"))?;
        }
        note("serving until Ctrl-C");
        std::thread::scope(|scope| {
            for _ in 0..THREADS {
                scope.spawn(|| server.incoming_requests().for_each(|request| answer(&site, request)));
            }
        });
        bail!("the server can take no more connections")
    }
}

fn answer(site: &Site, request: Request) {
    let path = request.url().split('?').next().unwrap_or_default().trim_start_matches('/');
    let path = if path.is_empty() { "index.html" } else { path };
    let refusal = |status: u16, text: &str| Response::from_string(text).with_status_code(status);
    let response = if !is_for_loopback(&request) {
        refusal(403, "This server answers only as localhost or 127.0.0.1.\n")
    } else if !matches!(request.method(), Method::Get | Method::Head) {
        refusal(405, "This server only hands out files.\n").with_header(header("Allow", "GET, HEAD"))
    } else if let Some(bytes) = site.file(path) {
        let kind = mime_guess::from_path(path).first_or_octet_stream();
        Response::from_data(bytes).with_header(header("Content-Type", kind.as_ref()))
    } else {
        refusal(404, "There is no such file.\n")
    };
    let response = response.with_header(header("Cache-Control", "no-cache")).with_chunked_threshold(usize::MAX);
    // A browser that has gone needs no answer.
    let _ = request.respond(response.with_header(header("X-Content-Type-Options", "nosniff")));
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
