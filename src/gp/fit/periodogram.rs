//! The periods that a series shows. Rows are spread over an even grid for one FFT, as in Press and Rybicki, "Fast
//! algorithm for spectral analysis of unevenly sampled data".

use rustfft::FftPlanner;
use rustfft::num_complex::Complex;

use crate::gp::math::{simd, stats};

/// Cells to a typical gap between rows, and frequencies to a cycle over the whole span.
const OVERSAMPLING: f64 = 4.0;
const MOST_CELLS: f64 = 250_000.0;
/// Of a longer period, less is seen than could be told from a trend.
const LEAST_CYCLES: f64 = 0.75;
/// Months are even to within this share of their length.
const EVEN_ENOUGH: f64 = 0.11;
/// Values are cut off at this many median deviations, so that no gross error floods the spectrum.
const WINSORISING: f64 = 8.0;
/// Noise alone gives a line about one time in e to this power.
const SURPRISE: f64 = 3.0;
/// The background is taken as level over bands that end at this multiple of their start, or are this many cycles wide.
const BAND: (f64, f64) = (1.4, 10.0);
const MOST_PEAKS: usize = 40;

/// How the rows lie along an axis.
#[derive(Clone, Copy)]
pub struct Spacing {
    pub span: f64,
    /// The median gap between different times.
    pub step: f64,
    /// Nearly all gaps are whole steps, so a period below two steps is the alias of a longer one.
    pub is_even: bool,
}

impl Spacing {
    /// `None` if all times are one.
    pub fn of(times: &[f64]) -> Option<Self> {
        let gaps: Vec<f64> =
            stats::sorted(times).windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 0.0).collect();
        let step = (!gaps.is_empty()).then(|| stats::quantile(&stats::sorted(&gaps), 0.5))?;
        let is_whole = |gap: &&f64| (*gap / step - (*gap / step).round().max(1.0)).abs() <= EVEN_ENOUGH;
        Some(Self {
            span: gaps.iter().sum(),
            step,
            is_even: 10 * gaps.iter().filter(is_whole).count() >= 9 * gaps.len(),
        })
    }
}

#[derive(Clone, Copy)]
pub struct SpectralPeak {
    pub period: f64,
    /// It stands further above its neighbourhood than noise would.
    pub is_line: bool,
}

/// The strongest first. A line that is a harmonic of another is left out, unless it is the strongest of all.
pub fn peaks(times: &[f64], values: &[f64]) -> Vec<SpectralPeak> {
    let Some(spacing) = Spacing::of(times) else { return Vec::new() };
    let (powers, resolution) = powers(times, values, spacing);
    let cycles = |index: usize| index as f64 * resolution;
    let mut backgrounds = Vec::with_capacity(powers.len());
    while backgrounds.len() < powers.len() {
        let start = backgrounds.len();
        let width = ((BAND.0 - 1.0) * cycles(start)).max(BAND.1) / resolution;
        let end = powers.len().min(start + width as usize);
        let band = stats::sorted(&powers[end.saturating_sub(width as usize)..end]);
        backgrounds.resize(end, stats::quantile(&band, 0.5) / std::f64::consts::LN_2);
    }
    let mut tops: Vec<usize> = (1..powers.len().saturating_sub(1))
        .filter(|&index| {
            cycles(index) >= LEAST_CYCLES && powers[index] > powers[index - 1] && powers[index] >= powers[index + 1]
        })
        .collect();
    let is_line = |index: usize| powers[index] > (cycles(powers.len()).ln() + SURPRISE) * backgrounds[index];
    // Weighting by frequency offsets the red background of most series.
    let strength = |index: usize| powers[index] * cycles(index).sqrt();
    tops.sort_by(|&a, &b| is_line(b).cmp(&is_line(a)).then(strength(b).total_cmp(&strength(a))));
    tops.truncate(MOST_PEAKS);
    // The top of a parabola through the three highest powers.
    let exact = |index: usize| {
        let [before, top, after] = [powers[index - 1], powers[index], powers[index + 1]];
        cycles(index) + 0.5 * resolution * (after - before) / (2.0 * top - before - after)
    };
    let is_echo = |index: usize, other: usize| {
        let multiple = (exact(index) / exact(other)).round();
        let is_harmonic = multiple >= 2.0
            && (exact(index) - multiple * exact(other)).abs() < (0.2 * multiple).min(0.25 * exact(other));
        let is_side_lobe = powers[other] > 10.0 * powers[index] && (exact(index) - exact(other)).abs() < 6.0;
        is_line(other) && (is_side_lobe || is_harmonic && exact(other) >= 2.0)
    };
    let own = tops.iter().filter(|&&index| index == tops[0] || !tops.iter().any(|&other| is_echo(index, other)));
    own.map(|&index| SpectralPeak { period: spacing.span / exact(index), is_line: is_line(index) }).collect()
}

/// Up to the frequency of two steps, and the cycles over the span from one to the next.
fn powers(times: &[f64], values: &[f64], Spacing { span, step, .. }: Spacing) -> (Vec<f64>, f64) {
    let (start, middle) = (stats::span(times).0, stats::mean(times));
    // A straight line is taken out, since a trend would swamp the low frequencies.
    let centred: Vec<f64> = times.iter().map(|time| (time - middle) / span).collect();
    let mut values = values.to_vec();
    stats::winsorise(&mut values, WINSORISING);
    let (mean, slope) = (stats::mean(&values), simd::dot(&centred, &values) / simd::dot(&centred, &centred));
    let cells = (OVERSAMPLING * span / step).min(MOST_CELLS);
    let mut grid = vec![Complex::default(); ((OVERSAMPLING * cells) as usize + 2).next_power_of_two()];
    for ((time, value), phase) in times.iter().zip(values).zip(centred) {
        let (place, rest) = ((time - start) / span * cells, value - mean - slope * phase);
        grid[place as usize] += rest * (1.0 - place.fract());
        grid[place as usize + 1] += rest * place.fract();
    }
    FftPlanner::<f64>::new().plan_fft_forward(grid.len()).process(&mut grid);
    let resolution = cells / grid.len() as f64;
    let count = (0.5 * (span / step).min(cells) / resolution) as usize + 1;
    (grid[..count].iter().map(Complex::norm_sqr).collect(), resolution)
}
