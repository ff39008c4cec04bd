//! From a kernel's spec to the kernel. Defaults are written into the spec on the way.

mod amplitudes;

use amplitudes::{assign_covariances, fix_spare_variances, gives_variance};

use super::only_for;
use super::slots::Slots;
use crate::formats::Table;
use crate::geo::Frame;
use crate::gp::Observations;
use crate::gp::fit::Role;
use crate::gp::kernel::formula::{self, Formula, Step};
use crate::gp::kernel::{Kernel, Metric, Param};
use crate::gp::math::stats;
use crate::wire::{self, Code, Failure, KernelSpec, KernelType, Parameter, Result, limits};

const NEEDS_PROJECTION: &str = "on longitude and latitude; give the model a projected `crs`, such as a UTM zone";

pub struct Compiler<'a> {
    pub names: &'a [String],
    pub frame: &'a Frame,
    pub observations: &'a Observations,
    /// What a latent 1 is worth for each target.
    pub units: &'a [f64],
    /// Whether a left-out length is one for all inputs, unless one holds times.
    pub shares_lengths: bool,
    pub slots: &'a mut Slots,
}

impl Compiler<'_> {
    pub fn compile(&mut self, spec: &mut KernelSpec, at: &str) -> Result<Kernel> {
        fn size(spec: &KernelSpec) -> usize {
            1 + spec.terms.iter().flatten().map(size).sum::<usize>()
        }
        fn depth(spec: &KernelSpec) -> usize {
            1 + spec.terms.iter().flatten().map(depth).max().unwrap_or(0)
        }
        limits::within(depth(spec), 1, limits::KERNEL_DEPTH, "levels in a kernel", at)?;
        limits::within(size(spec), 1, limits::KERNEL_TERMS, "terms in a kernel", at)?;
        if self.units.len() > 1 {
            assign_covariances(spec, at)?;
        }
        self.term(spec, at, &(0..self.names.len()).collect::<Vec<_>>())
    }

    fn term(&mut self, spec: &mut KernelSpec, at: &str, inherited: &[usize]) -> Result<Kernel> {
        if let Some((field, taken)) = spec.stray_field() {
            let detail = format!("this type of kernel has no `{field}`; it takes `{}`", taken.join("`, `"));
            return Err(Failure::at(Code::NotApplicable, format!("{at}/{field}"), detail));
        }
        let shape = self.shape(spec, at, &self.inputs(spec, at, inherited)?)?;
        let (Some(covariance), pointer) = (&spec.covariance, format!("{at}/covariance")) else { return Ok(shape) };
        only_for(self.units.len() == 1, &pointer, "a model of several targets; give a `variance`")?;
        Ok(Kernel::Product(vec![Kernel::Coregion(self.slots.add_matrix(covariance, self.units, 0.0, pointer)?), shape]))
    }

    /// A term but for its covariance among targets.
    fn shape(&mut self, spec: &mut KernelSpec, at: &str, inputs: &[usize]) -> Result<Kernel> {
        match spec.r#type {
            KernelType::Sum => self.terms(spec, at, inputs).map(Kernel::Sum),
            KernelType::Product => {
                fix_spare_variances(spec, &mut !gives_variance(spec));
                self.terms(spec, at, inputs).map(Kernel::Product)
            }
            KernelType::Expression => self.formula(spec, at, inputs).map(Kernel::Formula),
            KernelType::Linear => self.linear(spec, at, inputs),
            KernelType::Constant => Ok(Kernel::Shared { variance: self.variance(spec, at)?, axes: Vec::new() }),
            KernelType::Nugget => Ok(Kernel::Shared { variance: self.variance(spec, at)?, axes: self.axes(inputs) }),
            KernelType::Periodic => {
                self.refuse_sphere(inputs, at, "a periodic kernel has no meaning")?;
                self.refuse_categories(inputs, at, "a periodic kernel")?;
                Ok(Kernel::Periodic {
                    variance: self.variance(spec, at)?,
                    period: self.parameter(&mut spec.period, Role::Period(self.axes(inputs)[0]), at, "period")?,
                    lengths: self.lengths(spec, at, inputs, |_| Role::UnitlessLength)?,
                })
            }
            _ => self.radial(spec, at, inputs),
        }
    }

    fn radial(&mut self, spec: &mut KernelSpec, at: &str, inputs: &[usize]) -> Result<Kernel> {
        let shape = match spec.r#type {
            KernelType::Matern => {
                spec.nu.get_or_insert(Parameter::Fixed(1.5));
                Some(self.parameter(&mut spec.nu, Role::Nu, at, "nu")?)
            }
            KernelType::RationalQuadratic => Some(self.parameter(&mut spec.alpha, Role::Alpha, at, "alpha")?),
            _ => None,
        };
        let profile = spec.r#type.profile(shape).ok_or_else(|| Failure::internal("a type of kernel has no formula"))?;
        if profile.curve.is_compact && inputs.len() > 1 {
            self.refuse_categories(inputs, &format!("{at}/type"), "a compact kernel of several inputs")?;
        }
        if profile.curve.is_compact && self.axes(inputs).len() > 3 {
            let detail = "this kernel is a covariance in at most 3 inputs, \
                and longitude and latitude count as 3; use `matern`, or a product";
            return Err(Failure::invalid(format!("{at}/type"), detail));
        }

        Ok(Kernel::Radial { variance: self.variance(spec, at)?, profile, metric: self.metric(spec, at, inputs)? })
    }

    fn terms(&mut self, spec: &mut KernelSpec, at: &str, inputs: &[usize]) -> Result<Vec<Kernel>> {
        let terms = spec.terms.get_or_insert_default();
        limits::within(terms.len(), 1, limits::KERNEL_TERMS, "terms", &format!("{at}/terms"))?;
        terms
            .iter_mut()
            .enumerate()
            .map(|(index, term)| self.term(term, &format!("{at}/terms/{index}"), inputs))
            .collect()
    }

    fn parameter(&mut self, field: &mut Option<Parameter>, role: Role, at: &str, name: &str) -> Result<Param> {
        self.slots.add(field.get_or_insert_with(Parameter::fitted), role, format!("{at}/{name}"))
    }

    fn variance(&mut self, spec: &mut KernelSpec, at: &str) -> Result<Param> {
        if spec.covariance.is_some() {
            return Ok(Param::fixed(1.0));
        }
        self.parameter(&mut spec.variance, Role::Variance, at, "variance")
    }

    fn inputs(&self, spec: &KernelSpec, at: &str, inherited: &[usize]) -> Result<Vec<usize>> {
        let Some(names) = &spec.inputs else { return Ok(inherited.to_vec()) };
        limits::within(names.len(), 1, limits::INPUTS, "inputs", &format!("{at}/inputs"))?;
        let mut inputs = Vec::new();
        for (index, name) in names.iter().enumerate() {
            let input =
                find_name(self.names, name).filter(|input| inherited.contains(input) && !inputs.contains(input));
            inputs.push(input.ok_or_else(|| {
                let offered: Vec<&str> = inherited.iter().map(|&input| &*self.names[input]).collect();
                let detail = format!("`{name}` is repeated, or is none of the inputs `{}`", offered.join("`, `"));
                Failure::invalid(format!("{at}/inputs/{index}"), detail)
            })?);
        }
        if inputs.contains(&0) != inputs.contains(&1) {
            self.refuse_sphere(&[0], &format!("{at}/inputs"), "a term cannot use one coordinate alone")?;
        }
        Ok(inputs)
    }

    fn axes(&self, inputs: &[usize]) -> Vec<usize> {
        inputs.iter().flat_map(|&input| self.frame.axes_of(input)).collect()
    }

    fn categorical_axes(&self, inputs: &[usize]) -> Vec<usize> {
        self.axes(inputs).into_iter().filter(|axis| self.observations.names.categorical_axes.contains(axis)).collect()
    }

    fn refuse_categories(&self, inputs: &[usize], pointer: &str, subject: &str) -> Result<()> {
        let Some(&axis) = self.categorical_axes(inputs).first() else { return Ok(()) };
        let name = &self.observations.names.variables[axis];
        let detail = format!(
            "{subject} cannot read the categories of `{name}`; restrict its `inputs`, \
            and multiply it by a `matern` of `{name}`"
        );
        Err(Failure::at(Code::NotApplicable, pointer, detail))
    }

    fn refuse_sphere(&self, inputs: &[usize], pointer: &str, fault: &str) -> Result<()> {
        let is_on_sphere = self.frame.is_spherical() && inputs.contains(&0);
        if is_on_sphere { Err(Failure::invalid(pointer, format!("{fault} {NEEDS_PROJECTION}"))) } else { Ok(()) }
    }

    fn metric(&mut self, spec: &mut KernelSpec, at: &str, inputs: &[usize]) -> Result<Metric> {
        let (azimuth_deg, tilt_deg) = self.rotation(spec, at, inputs)?;
        let categorical_axes = self.categorical_axes(inputs);
        let role = |mut axes: Vec<usize>| {
            axes.retain(|axis| !categorical_axes.contains(axis));
            if axes.is_empty() { Role::UnitlessLength } else { Role::Length(axes) }
        };
        Ok(Metric { lengths: self.lengths(spec, at, inputs, role)?, azimuth_deg, tilt_deg, categorical_axes })
    }

    /// The azimuth, and the dip with the roll. An angle that is left out beside another is 0.
    fn rotation(
        &mut self,
        spec: &mut KernelSpec,
        at: &str,
        inputs: &[usize],
    ) -> Result<(Option<Param>, Option<[Param; 2]>)> {
        let angles = [("dip_deg", &spec.dip_deg), ("roll_deg", &spec.roll_deg), ("azimuth_deg", &spec.azimuth_deg)];
        let Some((field, _)) = angles.into_iter().find(|(_, angle)| angle.is_some()) else { return Ok((None, None)) };
        let (pointer, is_tilted) = (format!("{at}/{field}"), field != "azimuth_deg");
        let turned = 2 + usize::from(is_tilted);
        self.refuse_sphere(inputs, &pointer, "anisotropy has no meaning")?;
        self.refuse_categories(&inputs[..inputs.len().min(turned)], &pointer, "a rotation")?;
        let lengths =
            spec.length_scale.get_or_insert_with(|| Parameter::PerInput(vec![Parameter::fitted(); inputs.len()]));
        if inputs.len() < turned || !matches!(lengths, Parameter::PerInput(_)) {
            let needs = if is_tilted {
                "three inputs, and a list of lengths such as `[{}, {}, {}]`"
            } else {
                "two inputs, and a list of lengths such as `[{}, {}]`"
            };
            return Err(Failure::invalid(pointer, format!("a rotation needs {needs}")));
        }
        let mut angle = |given: &mut Option<Parameter>, role: Role, field: &str| match given {
            Some(_) => self.parameter(given, role, at, field),
            None => Ok(Param::fixed(0.0)),
        };
        let azimuth = angle(&mut spec.azimuth_deg, Role::Azimuth, "azimuth_deg")?;
        let tilt =
            [angle(&mut spec.dip_deg, Role::Tilt, "dip_deg")?, angle(&mut spec.roll_deg, Role::Tilt, "roll_deg")?];
        Ok((Some(azimuth), is_tilted.then_some(tilt)))
    }

    fn lengths(
        &mut self,
        spec: &mut KernelSpec,
        at: &str,
        inputs: &[usize],
        role: impl Fn(Vec<usize>) -> Role,
    ) -> Result<Vec<(usize, Param)>> {
        let pointer = format!("{at}/length_scale");
        let is_time = |input: usize| self.observations.names.time_axes.contains(&self.frame.axes_of(input).start);
        let is_map = self.frame.crs.is_some() || (self.shares_lengths && !is_time(0) && !is_time(1));
        let has_pair = is_map && inputs.contains(&0) && inputs.contains(&1);
        let pair_shares = has_pair && (spec.length_scale.is_none() || self.frame.is_spherical());
        let is_single =
            (self.shares_lengths && !inputs.iter().copied().any(is_time)) || inputs.len() == 1 + usize::from(has_pair);
        let default =
            if is_single { Parameter::fitted() } else { Parameter::PerInput(vec![Parameter::fitted(); inputs.len()]) };
        let list = match spec.length_scale.get_or_insert(default) {
            Parameter::PerInput(list) => one_per_input(list, inputs, &pointer)?,
            single => {
                let length = self.slots.add(single, role(self.axes(inputs)), pointer)?;
                return Ok(self.axes(inputs).into_iter().map(|axis| (axis, length)).collect());
            }
        };
        let mut shared: Option<(&Parameter, Param)> = None;
        let mut lengths = Vec::new();
        for (index, (&input, given)) in inputs.iter().zip(list).enumerate() {
            let (place, is_paired) = (format!("{pointer}/{index}"), pair_shares && input < 2);
            let length = match shared.filter(|_| is_paired) {
                Some((first, _)) if first != given => {
                    return Err(Failure::invalid(place, format!("anisotropy has no meaning {NEEDS_PROJECTION}")));
                }
                Some((_, length)) => {
                    self.slots.places.extend(length.slot.map(|slot| (place, slot)));
                    length
                }
                None => {
                    let scale_from = match () {
                        () if is_paired => &[0, 1],
                        () if spec.azimuth_deg.is_some() && index < 2 => &inputs[..2],
                        () => &inputs[index..=index],
                    };
                    self.slots.add(given, role(self.axes(scale_from)), place)?
                }
            };
            shared = shared.or(is_paired.then_some((given, length)));
            lengths.extend(self.frame.axes_of(input).map(|axis| (axis, length)));
        }
        Ok(lengths)
    }

    fn linear(&mut self, spec: &mut KernelSpec, at: &str, inputs: &[usize]) -> Result<Kernel> {
        self.refuse_sphere(inputs, at, "a linear kernel has no meaning")?;
        self.refuse_categories(inputs, at, "a linear kernel")?;
        let (axes, pointer) = (self.axes(inputs), format!("{at}/offset"));
        let mut means: Vec<Parameter> =
            axes.iter().map(|&axis| Parameter::Fixed(stats::mean(self.observations.points.axis(axis)))).collect();
        let default = if means.len() == 1 { means.remove(0) } else { Parameter::PerInput(means) };
        let offsets = match spec.offset.get_or_insert(default) {
            Parameter::PerInput(list) => (one_per_input(list, inputs, &pointer)?.iter().zip(axes).enumerate())
                .map(|(index, (given, axis))| {
                    Ok((axis, self.slots.add(given, Role::Offset(axis), format!("{pointer}/{index}"))?))
                })
                .collect::<Result<_>>()?,
            single => {
                let offset = self.slots.add(single, Role::Offset(axes[0]), pointer)?;
                axes.into_iter().map(|axis| (axis, offset)).collect()
            }
        };
        Ok(Kernel::Linear {
            variance: self.variance(spec, at)?,
            bias: self.parameter(&mut spec.bias, Role::Variance, at, "bias")?,
            offsets,
        })
    }

    fn formula(&mut self, spec: &mut KernelSpec, at: &str, inputs: &[usize]) -> Result<Formula> {
        let pointer = format!("{at}/formula");
        let text =
            spec.formula.as_ref().ok_or_else(|| Failure::invalid(&pointer, "an `expression` needs a `formula`"))?;
        let parameters = &*spec.parameters.get_or_insert_default();
        let categorical_axes = self.categorical_axes(inputs);
        let built_in = |name: &str| {
            let (side, input) = [(0, "a_"), (1, "b_")]
                .into_iter()
                .find_map(|(side, prefix)| Some((side, name.strip_prefix(prefix)?)))
                .unzip();
            match input.and_then(|input| find_name(self.names, input)).filter(|input| inputs.contains(input)).zip(side)
            {
                Some((input, _)) if self.frame.is_spherical() && input < 2 => {
                    Some(Err(format!("only `d` has a meaning {NEEDS_PROJECTION}")))
                }
                Some((input, _)) if categorical_axes.contains(&self.frame.axes_of(input).start) => {
                    Some(Err(format!("`{name}` is a category, which only `d` can read")))
                }
                Some((input, side)) => Some(Ok(Step::Coordinate { side, axis: self.frame.axes_of(input).start })),
                None => (name == "d").then_some(Ok(Step::Distance)),
            }
        };
        let variable = |name: &str| {
            built_in(name)
                .or_else(|| parameters.get_index_of(name).map(|index| Ok(Step::Parameter(index))))
                .unwrap_or_else(|| {
                    Err(format!("`{name}` is not `d`, `a_<input>`, `b_<input>` or one of the `parameters`"))
                })
        };
        let steps = formula::parse(text, &variable).map_err(|detail| Failure::invalid(&pointer, detail))?;
        let params = parameters.iter().enumerate().map(|(index, (name, parameter))| {
            let place = format!("{at}/parameters{}", wire::pointer_step(name));
            if !steps.iter().any(|step| matches!(step, Step::Parameter(used) if *used == index)) {
                let detail = format!("the formula does not use `{name}`, or that name is taken");
                return Err(Failure::invalid(place, detail));
            }
            self.slots.add(parameter, Role::Unknown, place)
        });
        Ok(Formula {
            params: params.collect::<Result<_>>()?,
            steps: steps.into(),
            distance_axes: self.axes(inputs),
            categorical_axes,
        })
    }
}

/// By the rule for column names.
pub fn find_name(names: &[String], wanted: &str) -> Option<usize> {
    let folded = Table::folded(wanted);
    names.iter().position(|name| name == wanted).or_else(|| names.iter().position(|name| Table::folded(name) == folded))
}

fn one_per_input<'a>(list: &'a [Parameter], inputs: &[usize], pointer: &str) -> Result<&'a [Parameter]> {
    let detail = || format!("the list has {} entries for {} inputs", list.len(), inputs.len());
    if list.len() == inputs.len() { Ok(list) } else { Err(Failure::invalid(pointer, detail())) }
}
