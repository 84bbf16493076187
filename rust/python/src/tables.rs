//! Rows by name and labels, from Python. Dicts are read here, and `ufo_fast._tables` reads the rest.

use numpy::{Element, PyArray1, PyArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple, PyType};
use ufo_core::models::{Cells, Label, Row, Table, TableBuilder, Targets, Value};

use crate::arrays::Floats;
use crate::errors::OrRaise;

type Any<'py> = Bound<'py, PyAny>;

pub fn reader(py: Python<'_>) -> PyResult<Bound<'_, PyModule>> {
    py.import("ufo_fast._tables")
}

/// A cell of a categorical column, as a dict can hold it.
#[pyclass(frozen, module = "ufo_fast._core")]
pub struct Level(String);

#[pymethods]
impl Level {
    #[new]
    fn new(value: &Any<'_>) -> PyResult<Self> {
        match plain(value) {
            Some(value) => Ok(Self(value.level().into_owned())),
            None => value.str()?.extract().map(Self),
        }
    }

    fn __str__(&self) -> &str {
        &self.0
    }
}

/// None, text, a float or a whole number.
#[inline]
fn plain<'a>(value: &'a Any<'_>) -> Option<Value<'a>> {
    if let Ok(text) = value.cast_exact::<PyString>() {
        text.to_str().ok().map(Value::Text)
    } else if let Ok(float) = value.cast::<PyFloat>() {
        static ROUNDED: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        let is_rounded = !value.is_exact_instance_of::<PyFloat>()
            && value
                .get_type()
                .is(ROUNDED.import(value.py(), "ufo_fast._tables", "Rounded").ok()?);
        Some(if is_rounded { Value::Rounded(float.value()) } else { Value::Number(float.value()) })
    } else if value.is_instance_of::<PyInt>() {
        value.extract::<i64>().map(i128::from).or_else(|_| value.extract()).ok().map(Value::Integer)
    } else if let Ok(level) = value.cast::<Level>() {
        Some(Value::Level(&level.get().0))
    } else {
        value.is_none().then_some(Value::Unknown)
    }
}

/// Call `read` with the row of these keys and values, which is row t if there are many.
#[inline]
fn with_items<'py, T>(
    mut items: Vec<(Any<'py>, Any<'py>)>,
    t: Option<usize>,
    read: impl FnOnce(&Row) -> PyResult<T>,
) -> PyResult<T> {
    #[inline]
    fn cells<'a>(items: &'a [(Any<'_>, Any<'_>)]) -> Option<Vec<(&'a str, Value<'a>)>> {
        let mut cells = Vec::with_capacity(items.len());
        for (key, value) in items {
            let name = key.cast_exact::<PyString>().or_else(|_| key.cast()).ok()?.to_str().ok()?;
            // The commonest values are written in place, as a copy would wait for their parts.
            cells.push((name, Value::Unknown));
            let (_, cell) = cells.last_mut()?;
            if let Ok(float) = value.cast_exact::<PyFloat>() {
                *cell = Value::Number(float.value());
            } else if let Ok(text) = value.cast_exact::<PyString>() {
                *cell = Value::Text(text.to_str().ok()?);
            } else {
                *cell = plain(value)?;
            }
        }
        Some(cells)
    }
    let located = |error: ufo_core::Error| t.into_iter().fold(error, |it, t| it.at_row(t as u64));
    if let Some(cells) = cells(&items) {
        return read(&Row::new(cells).map_err(located).or_raise()?);
    }
    for (key, value) in &mut items {
        let name = key.str()?;
        name.to_str()?;
        if plain(value).is_none() {
            *value = reader(key.py())?.call_method1("plain_value", (&*value, &name, t))?;
        }
        *key = name.into_any();
    }
    read(&Row::new(cells(&items).expect("they were made plain")).map_err(located).or_raise()?)
}

#[inline]
pub fn with_row<T>(row: &Bound<'_, PyDict>, read: impl FnOnce(&Row) -> PyResult<T>) -> PyResult<T> {
    let mut items = Vec::with_capacity(row.len());
    row.iter().for_each(|item| items.push(item));
    with_items(items, None, read)
}

fn push(rows: &mut TableBuilder, row: &Row) -> PyResult<()> {
    rows.push(row);
    Ok(())
}

fn vector<T: Element + Copy>(array: &Any<'_>) -> PyResult<Vec<T>> {
    Ok(array.cast::<PyArray1<T>>()?.to_vec()?)
}

fn cells(name: &Any<'_>, column: &Any<'_>) -> PyResult<Cells> {
    if let Ok(values) = column.cast::<PyList>() {
        let mut rows = TableBuilder::default();
        for (t, value) in values.iter().enumerate() {
            with_items(vec![(name.clone(), value)], Some(t), |row| push(&mut rows, row))?;
        }
        return Ok(Cells::Mixed(rows.finish()));
    }
    let Ok(parts) = column.cast::<PyTuple>() else {
        return vector(column).map(Cells::Numbers).or_else(|_| vector(column).map(Cells::Singles));
    };
    if let Ok((integers, unknown)) = parts.extract::<(Any, Any)>() {
        return Ok(Cells::Integers(vector(&integers)?, vector(&unknown)?));
    }
    let (codes, levels, are_levels): (Any, Vec<Any>, bool) = parts.extract()?;
    let texts = levels.iter().map(|level| Ok(Level::new(level)?.0)).collect::<PyResult<_>>()?;
    Ok(Cells::Texts { codes: vector(&codes)?, texts, are_levels })
}

/// Any rows by name, and whether they came as one row.
pub fn table(x: &Any<'_>) -> PyResult<(Table, bool)> {
    let (form, content): (String, Any) = reader(x.py())?.call_method1("read", (x,))?.extract()?;
    let mut rows = TableBuilder::default();
    match form.as_str() {
        "columns" => {
            let (count, columns): (usize, Vec<(Any, Any)>) = content.extract()?;
            let column = |(name, column): &(Any, Any)| Ok((name.extract()?, cells(name, column)?));
            let columns = columns.iter().map(column).collect::<PyResult<_>>()?;
            return Ok((Table::from_columns(count, columns).or_raise()?, false));
        }
        "sparse" => {
            let (starts, columns, values): (Any, Any, Any) = content.extract()?;
            let columns = vector::<usize>(&columns)?;
            let (singles, doubles) = match vector::<f32>(&values) {
                Ok(singles) => (singles, Vec::new()),
                Err(_) => (Vec::new(), vector(&values)?),
            };
            let value = |i: usize| {
                singles.get(i).map_or_else(|| Value::Number(doubles[i]), |&it| it.into())
            };
            for (t, ends) in (0..).zip(vector::<usize>(&starts)?.windows(2)) {
                let names: Vec<String> =
                    columns[ends[0]..ends[1]].iter().map(usize::to_string).collect();
                let values = (ends[0]..ends[1]).map(value);
                let row = Row::sparse(names.iter().map(String::as_str).zip(values).collect());
                rows.push(&row.map_err(|error| error.at_row(t)).or_raise()?);
            }
        }
        _ => {
            for (t, row) in content.try_iter()?.enumerate() {
                let items = row?.cast::<PyDict>()?.iter().collect();
                with_items(items, (form == "rows").then_some(t), |row| push(&mut rows, row))?;
            }
        }
    }
    Ok((rows.finish(), form == "row"))
}

/// A class's label, which is that of row t if there are many.
#[inline]
pub fn label(value: &Any<'_>, t: Option<usize>) -> PyResult<Label> {
    if let Ok(flag) = value.cast::<PyBool>() {
        return Ok(Label::Bool(flag.is_true()));
    }
    match plain(value) {
        Some(Value::Text(text)) if !text.trim().is_empty() => Ok(Label::Text(text.into())),
        Some(Value::Integer(whole)) if i64::try_from(whole).is_ok() => {
            Ok(Label::Integer(whole as i64))
        }
        _ => label(&reader(value.py())?.call_method1("plain_label", (value, t))?, t),
    }
}

pub fn label_to_python<'py>(py: Python<'py>, label: &Label) -> PyResult<Any<'py>> {
    match label {
        Label::Bool(flag) => flag.into_bound_py_any(py),
        Label::Integer(whole) => whole.into_bound_py_any(py),
        Label::Text(text) => text.into_bound_py_any(py),
    }
}

/// One target for each of so many rows.
pub fn targets(y: &Any<'_>, rows: usize, has_classes: bool) -> PyResult<Targets> {
    if !has_classes {
        return Floats::new(y, "y")?.column(y, "y", rows)?.to_vec().map(Targets::Numbers);
    }
    let (mut codes, mut labels, known) = (Vec::new(), Vec::new(), PyDict::new(y.py()));
    for (t, value) in reader(y.py())?.call_method1("label_list", (y,))?.try_iter()?.enumerate() {
        let value = value?;
        codes.push(match known.get_item(&value) {
            Ok(Some(code)) => code.extract()?,
            _ => {
                labels.push(label(&value, Some(t))?);
                known.set_item(value, labels.len() - 1)?;
                labels.len() as u32 - 1
            }
        });
    }
    Ok(Targets::Classes { codes, labels })
}
