//! Links to the page. All of a link's state is in its fragment, which a browser sends to no server:
//!
//! ```text
//! v=1 [&STATE...] [&variant=END]&model=NAME | &url=ADDRESS&sha256=HASH | &data=PACKED | &kept=HASH
//! ```
//!
//! The model comes last, so that a link that is cut anywhere is refused and never shows another state.
//! For the same reason, the end of a name such as `speck32-5r-gohr` comes before its start.

mod state;

pub use state::{Control, Exercise, MAX_PAIRS, State, View};

use super::{BuiltIn, ModelError, Packed, sha256};
use std::collections::BTreeMap;

const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub source: Source,
    pub state: State,
}

/// How a model travels.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    BuiltIn(BuiltIn),
    Address(Address),
    Whole(Packed),
    /// By its SHA-256, among those that this browser keeps. Such a link is for reloading, and not for sharing.
    Kept(String),
}

/// Where a model file is, and what it must hash to.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Address {
    url: String,
    sha256: String,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum LinkError {
    #[error("the link has {0} characters, and the limit is {limit}; share the model by its address", limit = Link::MAX_LENGTH)]
    TooLong(usize),
    #[error("the model is too large for a link, at over {0} bytes when rounded; share it by its address")]
    TooLarge(usize),
    #[error("the link has version {0}, and this release reads up to {VERSION}; open it with a newer ndlab")]
    Newer(u32),
    #[error("the link was cut or altered: {0}; copy all of it again")]
    Damaged(String),
    #[error("the link names the model {0:?}, but the built-in ones are {list}", list = BuiltIn::list())]
    UnknownModel(String),
    #[error("the model's address is {0:?}, but must be http, https or relative to the page, with no spaces")]
    Address(String),
    #[error("the file at {url} has SHA-256 {found}, but the link is for {expected}; ask for a new link")]
    OtherFile { url: String, expected: String, found: String },
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Device(#[from] crate::device::DeviceError),
}

impl Address {
    /// `file` is the model file that will be served at `url`.
    pub fn new(url: &str, file: &[u8]) -> Result<Self, LinkError> {
        Self::checked(url.into(), sha256(file))
    }

    pub fn checked(url: String, sha256: String) -> Result<Self, LinkError> {
        // RFC 3986: a colon before the first of these ends a scheme.
        let scheme = url.split(['/', '?', '#']).next().and_then(|start| start.split_once(':'));
        let known = scheme.is_none_or(|(scheme, _)| ["http", "https"].contains(&&*scheme.to_ascii_lowercase()));
        if !known || url.is_empty() || url.contains(|c: char| c.is_whitespace() || c.is_control()) {
            return Err(LinkError::Address(url));
        }
        Ok(Self { url, sha256: hash(&sha256)? })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// Refuses any file but the one that the link is for.
    pub fn verify(&self, file: &[u8]) -> Result<(), LinkError> {
        let found = sha256(file);
        if found != self.sha256 {
            return Err(LinkError::OtherFile { url: self.url.clone(), expected: self.sha256.clone(), found });
        }
        Ok(())
    }
}

impl Link {
    /// Of a fragment. Firefox takes addresses of up to 2^20 characters, and Chromium twice that.
    pub const MAX_LENGTH: usize = 1_000_000;

    /// What follows the `#`.
    pub fn to_fragment(&self) -> Result<String, LinkError> {
        let mut fields = form_urlencoded::Serializer::new(format!("v={VERSION}"));
        fields.extend_pairs(self.state.fields());
        match &self.source {
            Source::BuiltIn(model) => {
                let (name, end) = (model.name(), model.name().match_indices('-').nth(1).map(|(at, _)| at));
                fields.extend_pairs(end.map(|end| ("variant", &name[end + 1..])));
                fields.append_pair("model", &name[..end.unwrap_or(name.len())])
            }
            Source::Kept(hash) => fields.append_pair("kept", hash),
            Source::Address(Address { url, sha256 }) => fields.append_pair("url", url).append_pair("sha256", sha256),
            Source::Whole(packed) => fields.append_pair("data", &packed.0),
        };
        // A fragment may hold these three as they are, and people can read it better so.
        let fragment = fields.finish().replace("%2F", "/").replace("%3A", ":").replace("%2C", ",");
        check_length(&fragment)?;
        Ok(fragment)
    }

    /// Takes the fragment with or without its `#`. A whole model is checked when it is unpacked.
    pub fn from_fragment(fragment: &str) -> Result<Self, LinkError> {
        let fragment = fragment.strip_prefix('#').unwrap_or(fragment);
        check_length(fragment)?;
        let damaged = |reason: &str| LinkError::Damaged(reason.into());
        let mut fields = BTreeMap::new();
        for (key, value) in form_urlencoded::parse(fragment.as_bytes()).into_owned() {
            if fields.insert(key, value).is_some() {
                return Err(damaged("it has a field twice"));
            }
        }
        match fields.remove("v").and_then(|version| version.parse().ok()) {
            Some(VERSION) => {}
            Some(version) if version > VERSION => return Err(LinkError::Newer(version)),
            _ => return Err(damaged("it states no version")),
        }
        let [model, url, data, kept] = ["model", "url", "data", "kept"].map(|key| fields.remove(key));
        let source = match (model, url, data, kept) {
            (Some(name), None, None, None) => {
                let name = fields.remove("variant").map_or(name.clone(), |end| format!("{name}-{end}"));
                Source::BuiltIn(BuiltIn::named(&name).ok_or(LinkError::UnknownModel(name))?)
            }
            (None, Some(url), None, None) => {
                Source::Address(Address::checked(url, fields.remove("sha256").unwrap_or_default())?)
            }
            (None, None, Some(data), None) => Source::Whole(Packed(data)),
            (None, None, None, Some(kept)) => Source::Kept(hash(&kept)?),
            _ => return Err(damaged("it does not hold exactly one model")),
        };
        let state = State::from_fields(&mut fields)?;
        match fields.keys().next() {
            Some(key) => Err(LinkError::Damaged(format!("it has the unknown field {key:.40?}"))),
            None => Ok(Self { source, state }),
        }
    }
}

fn hash(text: &str) -> Result<String, LinkError> {
    let is_hash = text.len() == 64 && text.bytes().all(|digit| digit.is_ascii_hexdigit());
    is_hash
        .then(|| text.to_ascii_lowercase())
        .ok_or_else(|| LinkError::Damaged("its SHA-256 is not 64 hex digits".into()))
}

fn check_length(fragment: &str) -> Result<(), LinkError> {
    if fragment.len() > Link::MAX_LENGTH { Err(LinkError::TooLong(fragment.len())) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use super::super::tests::small_model;
    use super::*;

    fn links() -> Vec<Link> {
        let address = Address::new("https://example.org/a%2Fb.safetensors?x=1&y=+#z", b"file").unwrap();
        let others =
            [Source::Address(address), Source::Whole(Packed::of(&small_model()).unwrap()), Source::Kept(sha256(b""))];
        let state = State { pair: "c65d/2696 a6a3/7b2a".into(), ..State::default() };
        let sources = BuiltIn::ALL.iter().copied().map(Source::BuiltIn).chain(others);
        sources.map(|source| Link { source, state: state.clone() }).collect()
    }

    fn refusal(fragment: &str) -> String {
        Link::from_fragment(fragment).unwrap_err().to_string()
    }

    #[test]
    fn each_kind_comes_back() {
        for link in links() {
            let [cipher, rounds, difference, inputs, depth, samples, key, result] =
                ["a", "b", "c", "x & y, #=", "e", "f", "g", "h"].map(String::from);
            let (exercise, hidden) =
                (Exercise { cipher, rounds, difference, inputs, depth, samples }, Control::ALL.into());
            let full = State {
                view: View::Paper,
                key,
                pairs: 64,
                exercise,
                result,
                is_full_size: true,
                hidden,
                ..link.state.clone()
            };
            for state in [State::default(), full] {
                let link = Link { state, ..link.clone() };
                assert_eq!(Link::from_fragment(&link.to_fragment().unwrap()), Ok(link));
            }
        }
    }

    #[test]
    fn version_1_is_spelled_as_stored_links_have_it() {
        let link = links().remove(1);
        assert_eq!(link.to_fragment().unwrap(), "v=1&pair=c65d/2696+a6a3/7b2a&model=speck32-6r");
        assert_eq!(Link::from_fragment("#model=SPECK32-6r&pair=c65d%2F2696%20a6a3/7b2a&v=1"), Ok(link));
    }

    #[test]
    fn a_link_that_is_cut_anywhere_is_refused() {
        for link in links() {
            let fragment = link.to_fragment().unwrap();
            for end in 0..fragment.len() {
                match Link::from_fragment(&fragment[..end]) {
                    Ok(Link { source: Source::Whole(packed), .. }) => assert!(packed.unpack().is_err(), "{end}"),
                    other => assert!(other.is_err(), "{}", &fragment[..end]),
                }
            }
        }
    }

    #[test]
    fn refusals_name_their_cause() {
        assert!(refusal("v=2&anything=new").contains("newer"));
        assert!(refusal("model=speck32-5r").contains("no version"));
        assert!(refusal("v=1&model=speck32-5r&model=speck32-6r").contains("twice"));
        assert!(refusal("v=1&model=speck32-5r&data=AAAA").contains("exactly one"));
        for (field, cause) in
            [("par=0", "\"par\""), ("pairs=0", "1 to 64"), ("view=x", "classify, train"), ("hide=tabs,x", "\"x\"")]
        {
            assert!(refusal(&format!("v=1&{field}&model=speck32-5r")).contains(cause), "{field}");
        }
        assert!(refusal("v=1&model=des").contains("speck32-5r, speck32-6r"));
        assert!(refusal(&format!("v=1&data={}", "A".repeat(Link::MAX_LENGTH))).contains("limit"));
    }

    #[test]
    fn an_address_is_on_the_web_or_relative() {
        for url in ["HTTPS://example.org/m", "http://localhost:8000/m", "m.safetensors", "../a:b", "/m?t=1:2"] {
            assert!(Address::new(url, b"").is_ok(), "{url}");
        }
        for url in ["", "file:///m", "data:,m", "javascript:1", " data:,m", "da\tta:,m", "C:\\m"] {
            assert_eq!(Address::new(url, b""), Err(LinkError::Address(url.into())));
        }
    }

    #[test]
    fn an_address_opens_only_its_own_file() {
        let (model, other) = (small_model(), crate::model::Model { test: None, ..small_model() });
        let address = Address::new("m.safetensors", &model.to_bytes()).unwrap();
        assert!(matches!(address.verify(&other.to_bytes()), Err(LinkError::OtherFile { .. })));
        assert_eq!(address.verify(&model.to_bytes()), Ok(()));
    }
}
