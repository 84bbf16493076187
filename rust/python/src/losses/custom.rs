//! A loss whose formula is the user's own function, compiled or in Python.

use std::cell::Cell;
use std::fmt;
use std::sync::Arc;

use numpy::PyArray1;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use ufo_core::kinds::{AnyKind, Arguments, Named};
use ufo_core::losses::{Extent, Loss, LossInputs, PredictionLoss, TargetRule};
use ufo_core::{Error, Result};

use crate::arguments::number;
use crate::arrays::Floats;

/// `ufo_fast._loss_function.LossFunction`
pub type Function = Arc<Py<PyAny>>;

/// Takes x, a row, the gradient, `dim`, the row's width and the loss. Returns 0 if it raised.
type Entry = unsafe extern "C" fn(*mut f64, *mut f64, *mut f64, isize, isize, *mut f64) -> i32;

thread_local! {
    /// Copies of x and the row, which the function may overwrite.
    static COPIES: Cell<Vec<f64>> = const { Cell::new(Vec::new()) };
}

#[derive(Clone, Debug)]
pub struct Custom {
    pub function: Function,
    entry: Option<Entry>,
    dim: usize,
    strong_convexity: f64,
}

impl Custom {
    pub fn new(function: &Bound<'_, PyAny>, given: &dyn Arguments) -> Result<Self> {
        let address = function.getattr("address").and_then(|address| address.extract());
        let address: Option<usize> = address.map_err(Error::external)?;
        Ok(Self {
            function: Arc::new(function.clone().unbind()),
            // SAFETY: the address is that of a cfunc of this signature, which `function` keeps.
            entry: address.map(|address| unsafe { std::mem::transmute::<usize, Entry>(address) }),
            dim: given.required("dim", Arguments::size)?,
            strong_convexity: given.required("strong_convexity", Arguments::number)?,
        })
    }

    pub fn is_compiled(&self) -> bool {
        self.entry.is_some()
    }

    fn call_compiled(
        &self,
        entry: Entry,
        row: &[f64],
        x: &[f64],
        gradient: &mut [f64],
    ) -> Result<f64> {
        let (mut copies, mut loss) = (COPIES.take(), f64::NAN);
        copies.clear();
        copies.extend_from_slice(x);
        copies.extend_from_slice(row);
        let (own_x, own_row) = copies.split_at_mut(gradient.len());
        let (dim, width) = (gradient.len() as isize, own_row.len() as isize);
        gradient.fill(f64::NAN);
        // SAFETY: each buffer has the length that is passed, and the code checks its indices.
        let status = unsafe {
            entry(
                own_x.as_mut_ptr(),
                own_row.as_mut_ptr(),
                gradient.as_mut_ptr(),
                dim,
                width,
                &mut loss,
            )
        };
        COPIES.set(copies);
        if status == 0 {
            let function = self.function.clone();
            return Err(Error::external(Raised { function, row: row.to_vec(), x: x.to_vec() }));
        }
        Ok(loss)
    }
}

fn call(function: &Function, row: &[f64], x: &[f64], gradient: &mut [f64]) -> PyResult<f64> {
    Python::attach(|py| {
        gradient.fill(f64::NAN);
        let [x, row, filled] = [x, row, gradient].map(|numbers| PyArray1::from_slice(py, numbers));
        let loss = function.bind(py).call_method1("call", (x, row, &filled))?;
        gradient.copy_from_slice(Floats::vector(&filled, "gradient", gradient.len())?.values());
        number(&loss, "the loss that function returns")
    })
}

impl AnyKind for Custom {
    fn name(&self) -> &'static str {
        "Custom"
    }

    fn version(&self) -> u32 {
        1
    }

    fn named_arguments(&self) -> Named<'_> {
        vec![("dim", self.dim.into()), ("strong_convexity", self.strong_convexity.into())]
    }
}

impl Loss for Custom {
    fn inputs(&self) -> LossInputs {
        LossInputs { rows: "rows", targets: TargetRule::None }
    }

    fn dim(&self, _width: usize) -> usize {
        self.dim
    }

    fn strong_convexity(&self) -> f64 {
        self.strong_convexity
    }

    /// The gradient starts as NaN, so that a function which does not fill it is found out.
    fn evaluate(&self, row: &[f64], _: f64, x: &[f64], gradient: &mut [f64]) -> Result<f64> {
        let loss = match self.entry {
            Some(entry) => self.call_compiled(entry, row, x, gradient)?,
            None => call(&self.function, row, x, gradient).map_err(Error::external)?,
        };
        let all_finite = gradient.iter().fold(loss.is_finite(), |all, g| all & g.is_finite());
        if all_finite { Ok(loss) } else { Err(not_finite(loss, gradient)) }
    }

    fn longest_gradient(&self, _: &[f64], _: f64, _: &mut Extent) -> Result<f64> {
        Err(Error::invalid(
            "a Custom loss knows no gradient bound; give the learner your own lipschitz, \
             or use one that needs none, such as AutoUFO",
        ))
    }

    fn of_prediction(&self) -> Option<&dyn PredictionLoss> {
        None
    }
}

#[cold]
fn not_finite(loss: f64, gradient: &[f64]) -> Error {
    match gradient.iter().position(|entry| !entry.is_finite()) {
        Some(column) if loss.is_finite() => {
            Error::invalid("function must fill all of gradient, in place, with finite numbers")
                .got(gradient[column])
                .at_column(column)
        }
        _ => Error::invalid("function must return a finite loss").got(loss),
    }
}

/// A call in which compiled code raised. It cannot say what without the GIL.
#[derive(Debug)]
pub struct Raised {
    function: Function,
    row: Vec<f64>,
    x: Vec<f64>,
}

impl Raised {
    /// Make the call again from Python, to get its exception. No lock may be held.
    pub fn again(&self) -> PyErr {
        let outcome = call(&self.function, &self.row, &self.x, &mut self.x.clone());
        outcome.err().unwrap_or_else(|| PyRuntimeError::new_err(self.to_string()))
    }
}

impl fmt::Display for Raised {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("function raised an exception, but not when it was called again")
    }
}

impl std::error::Error for Raised {}
