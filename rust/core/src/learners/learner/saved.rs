//! A learner's saved state.

use std::path::Path;

use super::Learner;
use crate::error::Result;
use crate::learners::catalog::Catalog;
use crate::learners::settings::Settings;
use crate::state::{
    Reader, Record, Writer, as_damage, ensure, open, read_file, seal, write_atomically,
};

impl Learner {
    /// Its whole state, in the saved format.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        seal(|out| self.write(out))
    }

    /// The learner that [`to_bytes`](Self::to_bytes) saved, in this release or an earlier one.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::from_bytes_with(bytes, &Catalog::default())
    }

    /// As [`from_bytes`](Self::from_bytes), for an algorithm or a domain from another crate.
    pub fn from_bytes_with(bytes: &[u8], catalog: &Catalog) -> Result<Self> {
        open(bytes, |record| Self::read(record, catalog))
    }

    /// Write its state to a file. A crash leaves the old file or the new one.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        write_atomically(path.as_ref(), &self.to_bytes()?)
    }

    /// The learner that [`save`](Self::save) wrote.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_bytes(&read_file(path.as_ref())?)
    }

    /// Its coordinates' labels. If it has none, it keeps these, provided that each has one.
    pub fn labels_or(&mut self, labels: &[Option<String>]) -> Option<&[Option<String>]> {
        if labels.len() == self.dim() {
            self.settings.labels.get_or_insert_with(|| labels.into());
        }
        self.settings.labels.as_deref()
    }

    pub(crate) fn write(&self, out: &mut Writer) -> Result<()> {
        let algorithm = &self.settings.algorithm;
        out.record(algorithm.name(), algorithm.version(), |out| {
            self.settings.save(out)?;
            out.put(&[self.rounds, self.clipped_rounds])?;
            out.numbers(&self.point)?;
            self.certificate.save(out)?;
            self.rule.save(out)?;
            self.settings.labels.as_deref().map_or(Ok(()), |labels| out.put(&labels))
        })
    }

    pub(crate) fn read(record: Record, catalog: &Catalog) -> Result<Self> {
        let entry = catalog.algorithm(record)?;
        record.read(entry.version, |input| {
            let mut learner =
                Self::new(Settings::restore(entry, input, catalog)?).map_err(as_damage)?;
            learner.restore(input).map(|()| learner)
        })
    }

    fn restore(&mut self, input: &mut Reader) -> Result<()> {
        let [rounds, clipped_rounds] = input.take()?;
        ensure(clipped_rounds <= rounds && rounds < 1 << 63, "a count of rounds is out of range")?;
        (self.rounds, self.clipped_rounds) = (rounds, clipped_rounds);
        input.numbers(&mut self.point, f64::MIN..=f64::MAX)?;
        if let Some(frame) = &self.frame {
            ensure(frame.holds(&self.point)?, "the action is outside the domain")?;
            // Only the kernels' shapes are checked closely, so bring any other's point inside.
            if frame.shape().is_none() && !frame.domain().may_fail() {
                frame.leave(&self.point, &mut self.next);
                if !frame.domain().contains(&self.next)? {
                    frame.project(&mut self.point)?;
                }
            }
        }
        if rounds > 0 && !self.separable {
            self.publish(self.dim());
        }
        if let Some(frame) = self.frame.as_ref().filter(|frame| frame.shape().is_some()) {
            ensure(frame.domain().contains(&self.action)?, "the action is outside the domain")?;
        }
        self.certificate.restore(input)?;
        self.rule.restore(input)?;
        self.rule.separable().inspect(|rule| rule.publish(&mut self.action));
        if !input.is_empty() {
            let labels: Vec<Option<String>> = input.take()?;
            ensure(labels.len() == self.dim(), "it has bytes left over")?;
            self.settings.labels = Some(labels.into());
        }
        Ok(())
    }
}
