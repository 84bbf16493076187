//! The projections inside a round against [`Domain::nearest`], which shares no method with them.

use super::*;
use crate::kernels::bank::Bank;
use crate::kernels::triangle::size;
use crate::kernels::vector::{combine, distance, dot, norm};
use crate::kernels::{Groups, LaneTable, each_group};

struct Random(u64);

impl Random {
    /// Uniform between -1 and 1.
    fn next(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 11) as f64 / (1u64 << 52) as f64 - 1.0
    }

    fn vector(&mut self, dim: usize, scale: f64) -> Vec<f64> {
        (0..dim).map(|_| scale * self.next()).collect()
    }
}

/// Domains that are their own frames. The box has a side of length 0.
fn domains(dim: usize) -> [Domain; 3] {
    let sides: Vec<f64> = (1..=dim).map(|i| (i % 5) as f64).collect();
    let corner = |sign: f64| sides.iter().map(|side| sign * side / norm(&sides) / 2.0).collect();
    let cuboid = Cuboid::new(corner(-1.0), corner(1.0)).unwrap();
    [Ball::new(dim, 0.5, None).unwrap().into(), cuboid.into(), Simplex::new(dim).unwrap().into()]
}

fn shape_of(domain: &Domain) -> Shape {
    Frame::new(domain).unwrap().shape().unwrap().clone()
}

/// A metric with random axes, and the packed triangle that a bank would hold for it.
fn matrices(random: &mut Random, shape: &Shape, condition: f64) -> (Vec<f64>, Vec<f64>) {
    let dim = shape.dim();
    let mut axes: Vec<Vec<f64>> = Vec::new();
    for k in 0..dim {
        let mut axis = if k == 0 && matches!(shape.form, shape::Form::Simplex) {
            vec![1.0; dim]
        } else {
            random.vector(dim, 1.0)
        };
        for other in axes.iter().chain(&axes) {
            let overlap = dot(&axis, other);
            combine(&mut axis, other, |a, b| a - overlap * b);
        }
        axes.push(axis.iter().map(|a| a / norm(&axis)).collect());
    }
    let values: Vec<f64> =
        (0..dim).map(|k| condition.powf(k as f64 / (dim - 1).max(1) as f64)).collect();
    let entry = |i: usize, j: usize, first: usize, power: i32| -> f64 {
        (first..dim).map(|k| axes[k][i] * axes[k][j] * values[k].powi(power)).sum()
    };
    let metric = (0..dim * dim).map(|n| entry(n / dim, n % dim, 0, 1)).collect();
    let places = (0..dim).flat_map(|i| (0..=i).map(move |j| (i, j)));
    (
        metric,
        places
            .map(|(i, j)| entry(i, j, usize::from(matches!(shape.form, shape::Form::Simplex)), -1))
            .collect(),
    )
}

/// A point up to `reach` from the domain in each coordinate, and in a simplex's plane.
fn stray(random: &mut Random, domain: &Domain, reach: f64) -> Vec<f64> {
    let dim = domain.dim();
    let mut point =
        domain.nearest(&random.vector(dim, 2.0 / (dim as f64).powf(0.75)), None).unwrap();
    let step = random.vector(dim, reach);
    let mean = if domain.downcast::<Simplex>().is_some() {
        step.iter().sum::<f64>() / dim as f64
    } else {
        0.0
    };
    combine(&mut point, &step, |point, step| point + (step - mean));
    point
}

fn table(shape: &Shape, points: &[Vec<f64>]) -> LaneTable {
    let mut padding = vec![0.0; shape.dim()];
    shape.clamp(&mut padding);
    let mut table = LaneTable::repeating(&padding, points.len()).unwrap();
    points
        .iter()
        .enumerate()
        .for_each(|(lane, point)| table.set_column(lane, point.iter().copied()));
    table
}

fn project_lanes(
    projector: &mut Projector,
    shape: &Shape,
    triangles: &[Vec<f64>],
    points: &[Vec<f64>],
) -> Vec<Vec<f64>> {
    let (mut bank, mut table) =
        (Bank::new(shape.dim(), points.len()).unwrap(), table(shape, points));
    triangles
        .iter()
        .enumerate()
        .for_each(|(lane, triangle)| bank.set_matrix(lane, triangle.iter().copied()));
    each_group!(Groups::in_dimension(points.len(), shape.dim()), |lanes| projector.project(
        lanes,
        shape,
        &mut bank,
        lanes.of_mut(&mut table)
    ));
    (0..points.len()).map(|lane| table.column(lane).collect()).collect()
}

#[test]
fn rounds_agree_with_the_public_projection() {
    let mut random = Random(1);
    for domain in [1, 2, 3, 7, 18, 33].into_iter().flat_map(domains) {
        let shape = shape_of(&domain);
        for (count, condition) in
            [1, 11].into_iter().flat_map(|count| [1.0, 1e2, 1e5, 1e8, 1e11].map(|k| (count, k)))
        {
            let mut projector = Projector::new(&shape, count).unwrap();
            for (reach, scale) in [(1e-6, 1.0), (0.1, 1e-200), (1.0, 1.0), (1e3, 1e200)] {
                let (metrics, mut triangles): (Vec<_>, Vec<_>) =
                    (0..count).map(|_| matrices(&mut random, &shape, condition)).unzip();
                triangles.iter_mut().flatten().for_each(|entry| *entry *= scale);
                let points: Vec<_> =
                    (0..count).map(|_| stray(&mut random, &domain, reach)).collect();
                for (lane, ours) in
                    project_lanes(&mut projector, &shape, &triangles, &points).iter().enumerate()
                {
                    let error = distance(
                        ours,
                        &domain.nearest(&points[lane], Some(&metrics[lane])).unwrap(),
                    );
                    assert!(domain.contains(ours).unwrap(), "{domain:?} lacks {ours:?}");
                    assert!(
                        error <= (1e-13 + 1e-15 * condition) * reach.max(1.0),
                        "off by {error:e} at condition {condition:e} and reach {reach} on {domain:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_used_workspace_gives_the_same_bits_as_a_new_one() {
    let mut random = Random(2);
    for domain in domains(12) {
        let shape = shape_of(&domain);
        let mut used = Projector::new(&shape, 11).unwrap();
        for reach in [1.0, 1e-3, 0.1, 0.0, 10.0, 0.01] {
            let triangles: Vec<_> = (0..11).map(|_| matrices(&mut random, &shape, 1e4).1).collect();
            let points: Vec<_> = (0..11).map(|_| stray(&mut random, &domain, reach)).collect();
            assert_eq!(
                project_lanes(&mut used, &shape, &triangles, &points),
                project_lanes(
                    &mut Projector::new(&shape, 11).unwrap(),
                    &shape,
                    &triangles,
                    &points
                )
            );
        }
    }
}

#[test]
fn any_matrix_leaves_the_points_feasible() {
    let mut random = Random(3);
    for domain in [1, 2, 5, 17].into_iter().flat_map(domains) {
        let shape = shape_of(&domain);
        for (count, scale) in [1, 11]
            .into_iter()
            .flat_map(|count| [0.0, 1e-310, 1e-200, 1.0, 1e300].map(|s| (count, s)))
        {
            let mut projector = Projector::new(&shape, count).unwrap();
            for reach in [1e-3, 1.0, 1e12, 1e200].repeat(5) {
                let triangles: Vec<_> =
                    (0..count).map(|_| random.vector(size(shape.dim()), scale)).collect();
                let points: Vec<_> =
                    (0..count).map(|_| random.vector(shape.dim(), reach)).collect();
                for point in project_lanes(&mut projector, &shape, &triangles, &points) {
                    assert!(domain.contains(&point).unwrap(), "{domain:?} lacks {point:?}");
                }
            }
        }
    }
}

#[test]
fn clamps_agree_with_the_identity_metric() {
    let mut random = Random(4);
    for domain in [1, 2, 7, 8, 21].into_iter().flat_map(domains) {
        let (shape, dim) = (shape_of(&domain), domain.dim());
        let identity: Vec<f64> = (0..dim * dim).map(|n| f64::from(n % (dim + 1) == 0)).collect();
        for (count, offset) in [(1, 0.0), (11, 0.0), (11, -5.0), (11, 1e12)] {
            let mut point = |lane| {
                random.vector(dim, 0.02 * 2f64.powi(lane)).iter().map(|x| x + offset).collect()
            };
            let points: Vec<Vec<f64>> = (0..count).map(|lane| point(10 - lane)).collect();
            let mut table = table(&shape, &points);
            each_group!(Groups::in_dimension(points.len(), shape.dim()), |lanes| {
                let points = lanes.of_mut(&mut table);
                shape.clamp_lanes(lanes, points, lanes.dot(points, points));
            });
            for (lane, point) in points.iter().enumerate() {
                let ours: Vec<f64> = table.column(lane).collect();
                assert!(distance(&ours, &domain.nearest(point, Some(&identity)).unwrap()) < 1e-14);
            }
        }
    }
}

#[test]
fn a_frame_has_diameter_one_and_gives_points_back() {
    let ball = Domain::from(Ball::new(2, 5e100, Some(vec![1e100, 0.0])).unwrap());
    let cuboid = Domain::from(Cuboid::new(vec![0.1, -7.0], vec![0.4, -6.6]).unwrap());
    for (domain, x) in [(ball, [4e100, 4e100]), (cuboid, [0.4, -6.6])] {
        let (frame, mut point, mut back) = (Frame::new(&domain).unwrap(), [0.0; 2], [0.0; 2]);
        frame.enter(&x, &mut point);
        frame.leave(&point, &mut back);
        assert!(distance(&point, &[0.3, 0.4]) < 1e-14, "{point:?}");
        assert!(distance(&back, &x) < 1e-14 * frame.unit() && back[0] <= x[0] * (1.0 + 1e-15));
        assert_eq!(frame.unit() * frame.diameter(), domain.diameter());
    }
}

#[test]
fn a_frame_knows_its_centre_and_extremes() {
    let slope = Random(5).vector(7, 1.0);
    for domain in domains(7) {
        let frame = Frame::new(&domain).unwrap();
        assert_eq!(frame.center().unwrap(), domain.center().unwrap());
        assert!((frame.least(&slope).unwrap() - domain.least(&slope).unwrap()).abs() < 1e-15);
    }
}

#[test]
fn a_ball_takes_points_whose_length_is_out_of_range() {
    let mut x = [0.75 * f64::MAX, f64::MAX];
    Ball::new(2, 5e-300, None).unwrap().project(&mut x).unwrap();
    assert!(distance(&x, &[3e-300, 4e-300]) < 1e-314);
}
