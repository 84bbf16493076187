//! A rule on a cube, played on a box whose sides state its coordinates' units.

use crate::domains::{Cuboid, Frame};
use crate::error::Result;
use crate::experts::pool::{Expert, Family};
use crate::experts::round::Round;
use crate::kernels::buffer::zeros;
use crate::kernels::vector::{assign, combine, dot, norm_from};
use crate::learners::rule::Rule;
use crate::state::{Reader, Writer, ensure};

/// It stretches each coordinate, and shrinks its gradient alike, so every `g.x` stays as it is.
#[derive(Clone, Debug)]
pub struct BoxUnits<R> {
    cube: Frame,
    /// Each side of the box over the cube's, in their frames.
    stretch: Vec<f64>,
    /// The point, the next one and the gradient, as the rule sees them.
    point: Vec<f64>,
    next: Vec<f64>,
    gradient: Vec<f64>,
    rule: R,
}

impl<R> BoxUnits<R> {
    /// The vectors that it and its cube hold.
    pub const VECTORS: usize = 8;

    /// Wrap the rule that `build` makes for the cube's frame and a first point in it.
    ///
    /// `start` is a point of the box's frame.
    pub fn new(
        cuboid: &Cuboid,
        start: &[f64],
        build: impl FnOnce(&Frame, &[f64]) -> Result<R>,
    ) -> Result<Self> {
        let (cube, stretch) = cuboid.as_cube()?;
        let (cube, dim) = (Frame::new(&cube.into())?, start.len());
        let mut point = zeros(dim)?;
        assign(
            &mut point,
            start,
            &stretch,
            |x, stretch| if stretch > 0.0 { x / stretch } else { 0.0 },
        );
        cube.project(&mut point)?;
        let rule = build(&cube, &point)?;
        Ok(Self { cube, stretch, point, next: zeros(dim)?, gradient: zeros(dim)?, rule })
    }
}

impl<R: Rule + Clone> Rule for BoxUnits<R> {
    fn step(&mut self, round: &Round, next: &mut [f64]) -> Result<()> {
        assign(&mut self.gradient, round.gradient, &self.stretch, |g, stretch| g * stretch);
        let (point, gradient) = (&self.point[..], &self.gradient[..]);
        let squared = dot(gradient, gradient);
        let length = norm_from(squared, gradient);
        self.rule.step(&Round { point, gradient, length, squared, ..*round }, &mut self.next)?;
        std::mem::swap(&mut self.point, &mut self.next);
        assign(next, &self.point, &self.stretch, |x, stretch| x * stretch);
        Ok(())
    }

    fn add_lateness(&mut self, excess: f64) {
        self.rule.add_lateness(excess);
    }

    fn save(&self, out: &mut Writer) -> Result<()> {
        out.numbers(&self.point)?;
        self.rule.save(out)
    }

    fn restore(&mut self, input: &mut Reader) -> Result<()> {
        input.numbers(&mut self.point, -1.0..=1.0)?;
        ensure(self.cube.holds(&self.point)?, "a point is outside the domain")?;
        self.rule.restore(input)
    }

    fn experts(&self) -> Result<Vec<Expert>> {
        let mut experts = self.rule.experts()?;
        for expert in &mut experts {
            combine(&mut expert.point, &self.stretch, |x, stretch| x * stretch);
        }
        Ok(experts)
    }

    fn each_family(&self, visit: &mut dyn FnMut(Family)) {
        self.rule.each_family(visit);
    }
}
