//! `share`, `serve` and `export-site`.

use crate::lab::{Lab, Running};
use engine::model::{Link, Model, Source};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

fn link(address: &str) -> Link {
    Link::from_fragment(address.split_whitespace().next().unwrap().split_once('#').unwrap().1).unwrap()
}

#[test]
fn a_link_holds_the_model_or_its_address() {
    let lab = Lab::with_model();
    let model = Model::from_bytes(&lab.read("model")).unwrap();
    let whole = lab.run("share model --page https://example.org/lab/ --pair (1,2,3,16)").stdout;
    assert!(whole.starts_with("https://example.org/lab/#v=1"));
    let Link { source: Source::Whole(packed), state } = link(&whole) else { panic!("{whole}") };
    assert_eq!((packed.unpack().unwrap().setting, state.pair), (model.setting.clone(), "0001/0002 0003/0010".into()));

    let by_address = lab.run("share model --url mine.safetensors --json").json();
    let Source::Address(address) = link(by_address["link"].as_str().unwrap()).source else { panic!("{by_address}") };
    assert_eq!((address.url(), address.verify(&lab.read("model"))), ("mine.safetensors", Ok(())));
    let lecture = lab.run("share speck32-5r-gohr --view paper --result Table~7 --hide tabs,Share").stdout;
    assert!(
        lecture.ends_with("#v=1&view=paper&result=table7&hide=tabs,share&variant=gohr&model=speck32-5r\n"),
        "{lecture}"
    );
    assert!(lab.run("share model").stderr.contains("test samples, rounding changes"));
    assert_eq!(link(&lab.run("share speck32-6r --view train --rounds 6").stdout).state.exercise.rounds, "6");
    lab.refuses("share model --depth 11", "depth is 11");
    lab.refuses("share model --hide everything", "there are tabs");
    lab.refuses("share model --pair 1/2", "as a pair");
    lab.refuses("share model --page example.org", "must start with http");
}

#[test]
fn serve_hands_out_the_page_and_the_models_and_nothing_else() {
    let lab = Lab::with_model();
    for (name, text) in [("site/index.html", "the page"), ("site/a/b.wasm", "code"), ("site/.hidden", "")] {
        lab.write(name, text);
    }
    lab.refuses("serve --dir site/a", "no index.html");
    let mut server = Running(lab.start("serve --dir site --port 0 model"));
    let mut lines = BufReader::new(server.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    let page = lines.next().unwrap();
    let port: u16 = page.strip_prefix("http://127.0.0.1:").unwrap().trim_end_matches('/').parse().unwrap();
    lab.refuses(&format!("serve --dir site --port {port}"), "cannot listen");
    let ask = |request: &str, host: &str| {
        let (mut stream, mut answer) = (TcpStream::connect(("127.0.0.1", port)).unwrap(), Vec::new());
        write!(stream, "{request} HTTP/1.1\r\nHost: {host}:{port}\r\nConnection: close\r\n\r\n").unwrap();
        stream.read_to_end(&mut answer).unwrap();
        let body = answer.split_off(answer.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap() + 4);
        (String::from_utf8(answer).unwrap(), body)
    };
    assert_eq!(ask("GET /?x", "localhost").1, b"the page");
    assert!(ask("GET /a/b.wasm", "127.0.0.1").0.contains("Content-Type: application/wasm"));
    let Source::Address(address) = link(&lines.next().unwrap()).source else { panic!("not an address") };
    assert!(address.verify(&ask(&format!("GET /{}", address.url()), "localhost").1).is_ok());
    for (request, host, status) in [
        ("GET /../model", "localhost", "404"),
        ("GET /.hidden", "localhost", "404"),
        ("GET /a", "localhost", "404"),
        ("DELETE /index.html", "localhost", "405"),
        ("GET /", "example.org", "403"),
    ] {
        assert!(ask(request, host).0.starts_with(&format!("HTTP/1.1 {status}")), "{request}");
    }
}

#[test]
fn export_site_writes_the_page_and_lists_the_models() {
    let lab = Lab::with_model();
    for (name, text) in [("site/index.html", "the page"), ("site/a/b.wasm", "code"), ("site/.hidden", "")] {
        lab.write(name, text);
    }
    let printed = lab.run("export-site new/lab model --dir site").stdout;
    let Source::Address(address) = link(&printed).source else { panic!("{printed}") };
    assert_eq!(address.verify(&lab.read(&format!("new/lab/{}", address.url()))), Ok(()));
    assert_eq!((lab.read("new/lab/a/b.wasm"), lab.path("new/lab/.hidden").exists()), (b"code".into(), false));
    let listings: serde_json::Value = serde_json::from_slice(&lab.read("new/lab/models/index.json")).unwrap();
    assert_eq!(
        [&listings[0]["name"], &listings[0]["url"], &listings[1]["name"]],
        ["model", address.url(), "speck32-5r"]
    );

    lab.write("new/lab/mine.txt", "mine");
    lab.refuses("export-site new/lab --dir site", "not empty");
    lab.refuses("export-site other site/index.html --dir site", "cannot use");
    lab.run("export-site new/lab --dir site --force");
    assert_eq!(lab.read("new/lab/mine.txt"), b"mine");
}

#[test]
fn the_page_s_list_of_models_is_the_binary_s() {
    let listed: serde_json::Value = serde_json::from_str(include_str!("../../www/models/index.json")).unwrap();
    assert_eq!(listed, Lab::new().run("info --json").json()["listings"], "scripts/refresh-page writes it");
}
