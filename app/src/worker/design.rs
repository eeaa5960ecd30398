//! The visitor's own cipher: checking it and screening it.

use super::host::Browser;
use super::{Answer, Outcome, just, with_file};
use engine::cipher::Cipher;
use engine::device::Device;
use engine::report::Form;
use engine::screen::Screen;
use engine::search::Difference;

/// What messages call the editor's text.
const ORIGIN: &str = "your cipher";

/// A report, and the text as it is now.
pub fn check(mut source: String, pins: bool) -> Outcome<(String, String)> {
    if pins && let Some(lines) = Cipher::parse(&source, ORIGIN)?.pin()? {
        source = format!("{}\n{lines}", source.trim_end());
    }
    Ok((Form::Html.render(&[Cipher::parse(&source, ORIGIN)?.check()?]), source))
}

/// A report, and the name of the last network with an advantage, whose file is attached.
pub async fn screen(source: &str, difference: &str, seconds: u32) -> Outcome<Answer> {
    let (cipher, host) = (Cipher::parse(source, ORIGIN)?, Browser::default());
    let read = || Difference::read(Some(difference), None, cipher.notation());
    let difference = (!difference.trim().is_empty()).then(read).transpose()?;
    let findings = Screen { difference, ..Screen::new(&host, Device::cpu(), cipher, seconds.into()) }.run().await?;
    let report = Form::Html.render(&[findings.report()]);
    Ok(match findings.last_network() {
        Some(round) => {
            let name = format!("my-{}-{}r.safetensors", findings.setting.cipher().stem(), round.rounds);
            with_file(&(report, name), &round.model.to_bytes()[..])
        }
        None => just(&(report, "")),
    })
}
