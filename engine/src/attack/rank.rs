//! Key ranking on the last round: Gohr's experiment on 9 rounds, for any distinguisher.

use super::challenge::{FreeRound, paired, random_blocks};
use super::guide::{Guide, best_first};
use super::peeler::Peeler;
use super::trials::{SHARE_COLUMNS, share};
use super::{AttackError, Challenge, MAX_PLAINTEXTS, check_size, until_stopped};
use crate::distinguisher::Subject;
use crate::evaluation::interval;
use crate::host::Host;
use crate::pairs::Pairs;
use crate::report::{Cell, Chart, Part, Report, Series, Style};
use serde_json::{Value, json};

/// Keys that a report lists, and points at which it shows the right key's rank.
const LISTED: usize = 8;
const POINTS: usize = 32;
/// A guided ranking has so many searches, and each so many steps.
const SEARCHES: usize = 4;
const STEPS: usize = 14;

/// What all challenges of a ranking share.
pub struct LastKey {
    subject: Subject,
    peeler: Peeler,
    /// With one, only the keys that it picks are scored.
    guide: Option<Guide>,
    free: Option<FreeRound>,
    rounds: usize,
    pairs: usize,
}

/// One challenge, on its way.
pub struct Ranking {
    ciphertexts: Pairs,
    /// By key.
    scores: Vec<f32>,
    /// Only for the report.
    right: u32,
    /// Pairs so far, and the right key's rank after them.
    history: Vec<(usize, usize)>,
}

pub struct Rankings {
    rounds: usize,
    /// In full, where it is the only one.
    single: Option<Ranking>,
    /// Whether the right key came first, and its rank where every key was scored.
    each: Vec<(bool, Option<usize>)>,
    evaluations: u64,
    seconds: f64,
}

impl LastKey {
    /// On one round more than the distinguisher has, and a free one before them where the cipher allows it.
    pub async fn new(host: &dyn Host, subject: &Subject, pairs: u64, is_guided: bool) -> Result<Self, AttackError> {
        let (setting, pairs) = (&subject.setting, check_size("the number of pairs", pairs, 1..=MAX_PLAINTEXTS / 2)?);
        let free = FreeRound::new(setting.cipher(), setting.rounds() + 2, setting.whole_difference()?);
        let rounds = setting.rounds() + 1 + usize::from(free.is_some());
        let peeler = || Peeler::new(subject, rounds);
        let guide = if is_guided { Some(Guide::new(host, subject, peeler()?).await?) } else { None };
        Ok(Self { subject: subject.clone(), peeler: peeler()?, guide, free, rounds, pairs })
    }

    pub fn challenge(&self, seed: u64, trial: u64) -> Result<Ranking, AttackError> {
        let setting = &self.subject.setting;
        let challenge = Challenge::new(setting.cipher(), self.rounds, seed, trial)?;
        let pairs = paired(random_blocks(setting.notation(), self.pairs, seed, trial), setting.whole_difference()?);
        let ciphertexts = challenge.encrypt(&self.free.as_ref().map(|free| free.plaintexts(&pairs)).unwrap_or(pairs));
        let (scores, right) = (vec![0.0; self.peeler.keys()], self.peeler.round().number(challenge.round_key(0)));
        Ok(Ranking { ciphertexts, scores, right, history: Vec::new() })
    }

    /// Scores every key on a few more pairs.
    pub async fn advance(&self, host: &dyn Host, ranking: &mut Ranking) -> Result<(), AttackError> {
        let done = ranking.done();
        let few = ranking.ciphertexts.slice(done..self.pairs.min(done + self.pairs.div_ceil(POINTS)));
        let guesses = Vec::from_iter((0..ranking.scores.len() as u32).map(|key| (&few, key)));
        let more = self.peeler.scores(host, &guesses).await?;
        ranking.scores.iter_mut().zip(more).for_each(|(score, more)| *score += more);
        // A tie counts against the right key.
        let rank = ranking.scores.iter().filter(|&&score| score >= ranking.scores[ranking.right as usize]).count();
        ranking.history.push((done + few.len, rank));
        host.progress("scoring every key", (done + few.len) as u64, self.pairs as u64);
        Ok(())
    }

    /// The challenges of a seed. Where the host stops it, it gives those that ended.
    pub async fn trials(&self, host: &dyn Host, seed: u64, count: u64) -> Result<Rankings, AttackError> {
        let (mut single, mut evaluations, mut seconds, start) = (None, 0, 0.0, host.seconds());
        let each = until_stopped(count, async |trial| {
            let mut ranking = self.challenge(seed, trial)?;
            let (result, cost) = if let Some(guide) = &self.guide {
                let best = sole_best(host, guide, &ranking.ciphertexts).await?;
                host.progress("keys", trial + 1, count);
                ((best == Some(ranking.right), None), guide.restart())
            } else {
                while !ranking.is_done() {
                    self.advance(host, &mut ranking).await?;
                }
                let rank = ranking.rank();
                host.note(&format!("key {}", trial + 1), &format!("rank {rank}"));
                single = (count == 1).then_some(ranking);
                ((rank == 1, Some(rank)), self.peeler.cost.take())
            };
            (evaluations, seconds) = (evaluations + cost.evaluations, host.seconds() - start);
            Ok(result)
        });
        let each = each.await?;
        Ok(Rankings { rounds: self.rounds, single, each, evaluations, seconds })
    }

    pub fn summary(&self, all: &Rankings) -> Report {
        if let Some(ranking) = &all.single {
            return self.report(ranking);
        }
        let name =
            if self.guide.is_some() { "the search's best key is the right one" } else { "the right key comes first" };
        let first = share(name, all.firsts(), all.each.len());
        let ranks = all.ranks().map(|(mean, median)| format!("Its mean rank is {mean:.1}, and the median {median}. "));
        let (evaluations, seconds) = (all.per_key(all.evaluations as f64), all.per_key(all.seconds));
        let cost = format!("{}A key took {evaluations:.0} evaluations and {seconds:.2} s.", ranks.unwrap_or_default());
        let parts = vec![Part::table("Success", SHARE_COLUMNS, [first]), Part::note(cost), Part::note(self.method())];
        Report { id: "rank".into(), title: self.title(), parts }
    }

    fn title(&self) -> String {
        format!("The last round key of {}, {} rounds", self.subject.setting.cipher(), self.rounds)
    }

    fn method(&self) -> String {
        let keys = if self.guide.is_some() { "the keys that a Bayesian search picks" } else { "every key" };
        let Subject { name, setting, .. } = &self.subject;
        let free = if self.free.is_some() { "One free round, " } else { "" };
        format!(
            "{free}{} rounds for {name} to judge, and the last, which is undone with {keys}. A key's score is the sum of \
             its log odds, in bits, on {} pairs. A tie counts against the right key.",
            setting.rounds(),
            self.pairs
        )
    }

    /// As it stands.
    pub fn report(&self, ranking @ Ranking { scores, right, history, .. }: &Ranking) -> Report {
        let show = |key: u32| self.subject.setting.notation().show(&self.peeler.round().keys(&[key]));
        let (done, rank) = (ranking.done(), ranking.rank());
        let verdict = match rank {
            1 => "comes first".into(),
            _ => format!("is not first: it has rank {rank}"),
        };
        let note = format!("After {done} pairs the right key, {}, {verdict} of {}.", show(*right), scores.len());
        let mut order = Vec::from_iter((0..).zip(scores.iter().copied()));
        order.sort_by_key(|&(key, _)| key == *right);
        best_first(&mut order);
        let listed = order.into_iter().enumerate().filter(|&(at, (key, _))| at < LISTED || key == *right);
        let rows = listed.map(|(at, (key, score))| {
            let wrong =
                if key == *right { "none: the right key".into() } else { (key ^ right).count_ones().to_string() };
            [(at + 1).into(), show(key).into(), Cell::Number(score.into(), 1), wrong.into()]
        });
        let table = Part::table("The best keys", ["rank", "key", "score", "wrong bits"], rows);

        let points = (1..=POINTS).map(|point| self.pairs.min(point * self.pairs.div_ceil(POINTS)));
        let categories = Vec::from_iter(points.take(self.pairs.div_ceil(self.pairs.div_ceil(POINTS))));
        let gain = |at| history.get(at).map_or(0.0, |&(_, rank)| (scores.len() as f64 / rank as f64).log2());
        let values = (0..categories.len()).map(gain).collect();
        let chart = Part::Chart(Chart {
            title: format!("The right key's rise; at {} bits it is first", scores.len().ilog2()),
            style: Style::Bars,
            axis: "pairs".into(),
            categories: categories.iter().map(usize::to_string).collect(),
            series: vec![Series { name: "bits gained: log2(keys / rank)".into(), values, marks: String::new() }],
        });
        let parts = vec![Part::note(note), chart, table, Part::note(self.method())];
        Report { id: "rank".into(), title: self.title(), parts }
    }
}

/// The best key that the searches find, unless another ties with it.
async fn sole_best(host: &dyn Host, guide: &Guide, pairs: &Pairs) -> Result<Option<u32>, AttackError> {
    let mut best = guide.search(host, &[pairs; SEARCHES], &[], STEPS).await?.concat();
    best_first(&mut best);
    let rivals = guide.rivals(host, pairs, best[0].0).await?;
    let (key, score) = rivals[0];
    Ok(rivals.iter().chain(&best).all(|other| other.0 == key || other.1 < score).then_some(key))
}

impl Ranking {
    fn done(&self) -> usize {
        self.history.last().map_or(0, |&(done, _)| done)
    }

    pub fn is_done(&self) -> bool {
        self.done() == self.ciphertexts.len
    }

    /// The right key's, from 1.
    pub fn rank(&self) -> usize {
        self.history.last().map_or(self.scores.len(), |&(_, rank)| rank)
    }
}

impl Rankings {
    fn firsts(&self) -> usize {
        self.each.iter().filter(|(is_first, _)| *is_first).count()
    }

    /// The mean and the median, where every key was scored.
    fn ranks(&self) -> Option<(f64, usize)> {
        let mut ranks = self.each.iter().map(|&(_, rank)| rank).collect::<Option<Vec<_>>>()?;
        ranks.sort_unstable();
        Some((ranks.iter().sum::<usize>() as f64 / ranks.len() as f64, *ranks.get(ranks.len() / 2)?))
    }

    fn per_key(&self, total: f64) -> f64 {
        total / self.each.len().max(1) as f64
    }

    pub fn to_json(&self) -> Value {
        let (rate, ranks) = (self.per_key(self.firsts() as f64), self.ranks());
        json!({
            "rounds": self.rounds, "trials": self.each.len(),
            "success_rate": rate, "interval": interval(rate, self.each.len() as u64),
            "mean_rank": ranks.map(|ranks| ranks.0), "median_rank": ranks.map(|ranks| ranks.1),
            "evaluations_per_key": self.per_key(self.evaluations as f64), "seconds_per_key": self.per_key(self.seconds),
            "keys": Vec::from_iter(self.each.iter().map(|(first, rank)| json!({ "first": first, "rank": rank }))),
        })
    }
}
