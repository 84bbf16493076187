//! A schema's saved state, with its engine's diagonals.

use super::features::Features;
use super::{MOST_REGULAR, SHARED_GROUPS, Schema};
use crate::error::Result;
use crate::models::linear::{Diagonal, LinearModel};
use crate::state::{Reader, Writer, as_damage, ensure};

impl Schema {
    pub fn save(&self, linear: &LinearModel, out: &mut Writer) -> Result<()> {
        let Features { all, hand, .. } = &self.features;
        out.put(&(&self.settings, self.now, all, hand, &self.regular))?;
        linear.save_diagonals(out)
    }

    pub fn restore(linear: &mut LinearModel, input: &mut Reader) -> Result<Self> {
        let (settings, now, all, hand, regular) = input.take()?;
        let features = Features::restore(all, hand, now)?;
        let mut schema = Self { features, regular, now, ..Self::new(settings).map_err(as_damage)? };
        schema.has_zeros =
            schema.features.all.iter().flat_map(|it| &it.source).any(|it| !it.omits_zeros);
        let (count, groups) = (schema.features.all.len(), schema.regular.len());
        let is_column = |(place, column): (usize, &u32)| {
            let feature = schema.features.all.get(*column as usize);
            feature.is_some_and(|it| it.source.is_some())
                && !schema.regular[..place].contains(column)
        };
        let are_columns = groups <= MOST_REGULAR + linear.dim()
            && schema.regular.iter().enumerate().all(is_column);
        ensure(are_columns && schema.number_places() == linear.dim(), "its columns are unsound")?;
        linear
            .set_diagonals(|| Diagonal::restore(input, count, SHARED_GROUPS as usize + groups))?;
        Ok(schema)
    }
}
