//! Key recovery on challenges: a ranking that goes on a few pairs at a time, and a whole attack.

use super::Outcome;
use super::host::Browser;
use engine::attack::{self, Attack, LastKey, Plan, Ranking};
use engine::device::Device;
use engine::model::BuiltIn;
use engine::report::Form;

/// Gohr's.
const PAIRS: u64 = 64;
const MODEL: &str = "speck32-7r";

/// It lasts, so that no model is fetched and no profile is measured twice.
#[derive(Default)]
pub struct Attacker {
    host: Browser,
    ranking: Option<(LastKey, Ranking)>,
}

impl Attacker {
    /// The report so far, and whether it is the last. With a seed it starts anew.
    pub async fn rank(&mut self, seed: Option<u32>) -> Outcome<(String, bool)> {
        if let Some(seed) = seed {
            let name = BuiltIn::named(MODEL).ok_or("no model")?;
            self.host.load(name).await?;
            let subject = attack::subject(&self.host, name, &Device::cpu())?;
            let last_key = LastKey::new(&self.host, &subject, PAIRS, false).await?;
            let ranking = last_key.challenge(seed.into(), 0)?;
            self.ranking = Some((last_key, ranking));
        }
        let (last_key, ranking) = self.ranking.as_mut().ok_or("no ranking has started")?;
        if seed.is_none() {
            last_key.advance(&self.host, ranking).await?;
        }
        Ok((Form::Html.render(&[last_key.report(ranking)]), ranking.is_done()))
    }

    pub async fn attack(&mut self, rounds: usize, seed: u32) -> Outcome<(String, bool)> {
        let plan = Plan::new(rounds)?;
        for name in plan.built_in() {
            self.host.load(name).await?;
        }
        let trials = Attack::new(&self.host, &Device::cpu(), plan).await?.trials(seed.into(), 1).await;
        self.host.forget_note();
        Ok((Form::Html.render(&[trials?.report()]), true))
    }
}
