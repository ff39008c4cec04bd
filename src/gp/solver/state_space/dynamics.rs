//! A kernel on a line as k(τ) = readingᵀ · transition(τ) · loading, where transitions over successive gaps multiply.
//!
//! With several variates, each has its own copy of a term's state, and its own reading and loading.

use super::small::{Square, Vector, dot};
use crate::gp::kernel::radial::Markov;
use crate::gp::kernel::{Coregion, Kernel, Param};

/// One term of the sum, and the entries of the state that are its own.
#[derive(Clone)]
pub struct StateTerm {
    pub variance: Param,
    pub length: Param,
    /// Per unit of the input.
    rate: f64,
    pub coefficients: &'static [f64],
    pub first: usize,
    /// The variate that reads these entries, and what it shares with the others.
    pub variate: usize,
    pub coregion: Option<Coregion>,
    /// It also fades between two records of one time, and no target reads it.
    is_noise: bool,
}

impl StateTerm {
    /// `None` unless the kernel is a sum of terms that have a state.
    pub fn of(kernel: &Kernel) -> Option<Vec<Self>> {
        let (variance, length, markov) = match kernel {
            Kernel::Sum(terms) => {
                return Some(one_after_another(terms.iter().map(Self::of).collect::<Option<Vec<_>>>()?.concat()));
            }
            Kernel::Product(factors) => {
                let [Kernel::Coregion(coregion), shape] = &factors[..] else { return None };
                let terms = Self::of(shape).filter(|terms| terms.iter().all(|term| term.coregion.is_none()))?;
                let copies = |term: Self| {
                    (0..coregion.size()).map(move |variate| Self {
                        variate,
                        coregion: Some(coregion.clone()),
                        ..term.clone()
                    })
                };
                return Some(one_after_another(terms.into_iter().flat_map(copies).collect()));
            }
            Kernel::SameRecord => {
                (&Param::fixed(1.0), Param::fixed(1.0), Markov { rate: f64::INFINITY, coefficients: &[1.0] })
            }
            Kernel::Radial { variance, profile, metric } if metric.categorical_axes.is_empty() => {
                (variance, metric.lengths[0].1, profile.curve.markov?)
            }
            // A constant never fades, and a nugget fades at once.
            Kernel::Shared { variance, axes } => {
                let rate = if axes.is_empty() { 0.0 } else { f64::INFINITY };
                (variance, Param::fixed(1.0), Markov { rate, coefficients: &[1.0] })
            }
            _ => return None,
        };
        let (rate, coefficients) = (markov.rate / length.value, markov.coefficients);
        let is_noise = matches!(kernel, Kernel::SameRecord);
        Some(vec![Self {
            variance: *variance,
            length,
            rate,
            coefficients,
            first: 0,
            variate: 0,
            coregion: None,
            is_noise,
        }])
    }

    /// What its variance is multiplied by, between its own variate and another.
    pub fn shared_with(&self, variate: usize) -> f64 {
        self.coregion.as_ref().map_or(1.0, |coregion| coregion.matrix[[self.variate, variate]])
    }

    pub fn end(&self) -> usize {
        self.first + self.coefficients.len()
    }

    /// The gap in the term's own units, up to where nothing is left of the correlation.
    #[inline(always)]
    pub fn scaled(&self, gap: f64) -> f64 {
        if gap > 0.0 { (self.rate * gap).min(800.0) } else { 0.0 }
    }
}

fn one_after_another(mut terms: Vec<StateTerm>) -> Vec<StateTerm> {
    (1..terms.len()).for_each(|index| terms[index].first = terms[index - 1].end());
    terms
}

pub struct Dynamics<const D: usize> {
    pub terms: Vec<StateTerm>,
    /// For each variate.
    pub readings: Vec<Vector<D>>,
    pub loadings: Vec<Vector<D>>,
}

impl<const D: usize> Dynamics<D> {
    pub fn new(terms: Vec<StateTerm>) -> Self {
        let variates = terms.iter().map(|term| term.variate + 1).max().unwrap_or(1);
        Self::with_variates(terms, variates)
    }

    fn with_variates(terms: Vec<StateTerm>, variates: usize) -> Self {
        let (mut readings, mut loadings) = (vec![[0.0; D]; variates], vec![[0.0; D]; variates]);
        for term in &terms {
            readings[term.variate][term.first] = 1.0;
            for (variate, loading) in loadings.iter_mut().enumerate() {
                for (entry, coefficient) in loading[term.first..].iter_mut().zip(term.coefficients) {
                    *entry = term.variance.value * term.shared_with(variate) * coefficient;
                }
            }
        }
        Self { terms, readings, loadings }
    }

    /// What targets see. A mean over a block reads nothing of a nugget.
    pub fn seen(&self, is_averaged: bool) -> Self {
        let terms = self.terms.iter().filter(|term| !term.is_noise && (!is_averaged || term.rate.is_finite()));
        Self::with_variates(terms.cloned().collect(), self.readings.len())
    }

    /// The greatest among the variates.
    pub fn variance(&self) -> f64 {
        self.readings.iter().zip(&self.loadings).map(|(reading, loading)| dot(reading, loading)).fold(0.0, f64::max)
    }

    /// For a transition from one record to another.
    pub fn forget_noise(&self, transition: &mut Square<D>) {
        self.terms.iter().filter(|term| term.is_noise).for_each(|term| transition[term.first][term.first] = 0.0);
    }

    /// Each term's block holds e⁻ᵘ uᵏ/k! on its k-th diagonal.
    #[inline(always)]
    pub fn transition(&self, gap: f64) -> Square<D> {
        let mut transition = [[0.0; D]; D];
        for term in &self.terms {
            let u = term.scaled(gap);
            let mut entry = (-u).exp();
            for (power, factor) in [1.0, 0.5, 0.0].into_iter().enumerate().take(term.coefficients.len()) {
                (term.first..term.end() - power).for_each(|row| transition[row][row + power] = entry);
                entry *= factor * u;
            }
        }
        transition
    }
}
