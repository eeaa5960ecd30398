//! Why the open model says what it does, and what other distinguishers say.

use super::host::Browser;
use super::open_model::OpenModel;
use super::{MEMORY, Outcome, fetch};
use crate::protocol::Masks;
use engine::device::Device;
use engine::distinguisher::{Distinguisher, finite};
use engine::explain::shares_of_bits;
use engine::model::{BuiltIn, Stored};
use engine::modt::Modt;
use engine::network::cpu::{Cpu, Probe};
use engine::pairs::{Pairs, SettingRequest};
use engine::paper::{Lab, Pipeline, Proposer, average_key_rank};
use engine::table::ApproximateTable;
use std::rc::Rc;

/// Each is made when it is first asked for.
#[derive(Default)]
pub struct Rivals {
    probe: Option<Probe>,
    key_rank: Option<Box<dyn Distinguisher>>,
    modt: Option<Option<Rc<Modt>>>,
}

async fn logit(distinguisher: &dyn Distinguisher, pair: &[u32]) -> Outcome<f32> {
    Ok(finite(distinguisher.logits(&Pairs::from_rows(pair, pair.len())).await?)?[0])
}

impl OpenModel {
    pub fn attribute(&mut self, pair: &[u32]) -> Option<Vec<f32>> {
        let model = self.subject.model.as_ref()?;
        let probe = self.rivals.probe.get_or_insert_with(|| Cpu::detect().probe(&model.network));
        Some(shares_of_bits(probe, model.setting.inputs(), pair))
            .filter(|shares| shares.iter().all(|share| share.is_finite()))
    }

    pub async fn key_rank(&mut self, pair: &[u32]) -> Outcome<f32> {
        let distinguisher = match &mut self.rivals.key_rank {
            Some(known) => known,
            unknown => {
                let design = average_key_rank(&self.subject.setting, None, 0)
                    .map_err(|_| "the paper has no mask for this cipher")?;
                unknown.insert(Rc::new(ApproximateTable::count_sparsely(design)?).distinguisher(&Device::cpu())?)
            }
        };
        logit(&**distinguisher, pair).await
    }

    pub async fn masks(&mut self, pair: &[u32]) -> Outcome<Option<Masks>> {
        if self.rivals.modt.is_none() {
            self.rivals.modt = Some(self.find_modt().await?);
        }
        let Some(Some(modt)) = &self.rivals.modt else { return Ok(None) };
        let inputs = modt.design.setting.inputs();
        let words = inputs.names().map(String::from).zip(inputs.of(&Pairs::from_rows(pair, pair.len()))).collect();
        let accuracy = modt.test.map(|test| format!("; accuracy {:.3}", test.accuracy)).unwrap_or_default();
        let model = format!("{} masks{accuracy}", modt.tables().len());
        Ok(Some(Masks { logit: logit(&**modt, pair).await?, model, words, contributions: modt.contributions(pair) }))
    }

    async fn find_modt(&self) -> Outcome<Option<Rc<Modt>>> {
        if let Stored::Masked(modt) = &self.stored {
            return Ok(Some(modt.clone()));
        }
        let setting = &self.subject.setting;
        let Some(name) = BuiltIn::near(setting).find(|name| name.name().ends_with("-modt")) else { return Ok(None) };
        Ok(Some(Rc::new(Modt::from_bytes(&fetch(name).await?)?))
            .filter(|modt| modt.design.setting.has_pairs_of(setting)))
    }

    pub async fn search_masks(&mut self) -> Outcome<()> {
        let (host, own) = (Browser::default(), &self.subject.setting);
        own.cipher().check_known()?;
        let lab = Lab { quick: true, ..Lab::new(&host, Device::cpu(), MEMORY) };
        let setting =
            own.with(SettingRequest { inputs: Some("paper".into()), ..Default::default() }).unwrap_or(own.clone());
        let pipeline = Pipeline { masks: 48, weight: Some(14), ..Pipeline::new(&lab, &setting)? };
        self.rivals.modt = Some(Some(pipeline.build(&lab, Proposer::Search).await?.modt.into()));
        Ok(())
    }
}
