//! From the text of a formula to its steps.

use std::cell::RefCell;

use pest::Parser;
use pest::iterators::Pair;
use pest::pratt_parser::{Assoc, Op, PrattParser};

use super::{Binary, Step, Unary};

const MAX_LENGTH: usize = 1000;
const MAX_DEPTH: usize = 32;

#[derive(pest_derive::Parser)]
#[grammar = "gp/kernel/formula/grammar.pest"]
struct Grammar;

/// The index of a step.
type Placed = Result<usize, String>;

/// `variable` gives the step that a name stands for.
pub fn parse(text: &str, variable: &dyn Fn(&str) -> Result<Step, String>) -> Result<Vec<Step>, String> {
    if text.chars().count() > MAX_LENGTH {
        return Err(format!("a formula has at most {MAX_LENGTH} characters"));
    }
    let mut depths = text.chars().scan(0usize, |depth, letter| {
        *depth = (*depth + usize::from(letter == '(')).saturating_sub(usize::from(letter == ')'));
        Some(*depth)
    });
    if depths.any(|depth| depth > MAX_DEPTH) {
        return Err(format!("a formula nests at most {MAX_DEPTH} parentheses"));
    }
    let mut parsed = Grammar::parse(Rule::formula, text).map_err(|error| {
        let (pest::error::LineColLocation::Pos((_, column)) | pest::error::LineColLocation::Span((_, column), _)) =
            error.line_col;
        format!("the formula cannot be read at character {column}: {}", error.variant.message())
    })?;
    let precedence = PrattParser::new()
        .op(Op::infix(Rule::add, Assoc::Left) | Op::infix(Rule::subtract, Assoc::Left))
        .op(Op::infix(Rule::multiply, Assoc::Left) | Op::infix(Rule::divide, Assoc::Left))
        .op(Op::prefix(Rule::minus))
        .op(Op::infix(Rule::power, Assoc::Right));
    let compiler = Compiler { precedence, variable, steps: RefCell::default() };
    compiler.expression(parsed.next().expect("a formula is one expression"))?;
    Ok(compiler.steps.into_inner())
}

struct Compiler<'a> {
    precedence: PrattParser<Rule>,
    variable: &'a dyn Fn(&str) -> Result<Step, String>,
    steps: RefCell<Vec<Step>>,
}

/// With their operands still open.
const FUNCTIONS: [(&str, Step); 13] = [
    ("exp", Step::Unary(Unary::Exp, 0)),
    ("log", Step::Unary(Unary::Log, 0)),
    ("ln", Step::Unary(Unary::Log, 0)),
    ("sqrt", Step::Unary(Unary::Sqrt, 0)),
    ("abs", Step::Unary(Unary::Abs, 0)),
    ("sin", Step::Unary(Unary::Sin, 0)),
    ("cos", Step::Unary(Unary::Cos, 0)),
    ("tanh", Step::Unary(Unary::Tanh, 0)),
    ("asin", Step::Unary(Unary::Asin, 0)),
    ("atan", Step::Unary(Unary::Atan, 0)),
    ("pow", Step::Binary(Binary::Power, 0, 0)),
    ("min", Step::Binary(Binary::Min, 0, 0)),
    ("max", Step::Binary(Binary::Max, 0, 0)),
];

impl Compiler<'_> {
    /// What a formula says twice is computed once.
    fn place(&self, step: Step) -> usize {
        let mut steps = self.steps.borrow_mut();
        steps.iter().position(|known| *known == step).unwrap_or_else(|| {
            steps.push(step);
            steps.len() - 1
        })
    }

    fn expression(&self, expression: Pair<Rule>) -> Placed {
        (self.precedence)
            .map_primary(|operand| self.operand(operand))
            .map_prefix(|_, operand| Ok(self.place(Step::Unary(Unary::Negate, operand?))))
            .map_infix(|left, operator, right| {
                let (left, right) = (left?, right?);
                let is_two = self.steps.borrow()[right] == Step::Number(2.0);
                let (operation, right) = match operator.as_rule() {
                    Rule::add => (Binary::Add, right),
                    Rule::subtract => (Binary::Subtract, right),
                    Rule::multiply => (Binary::Multiply, right),
                    Rule::divide => (Binary::Divide, right),
                    _ if is_two => (Binary::Multiply, left),
                    _ => (Binary::Power, right),
                };
                Ok(self.place(Step::Binary(operation, left, right)))
            })
            .parse(expression.into_inner())
    }

    fn operand(&self, operand: Pair<Rule>) -> Placed {
        let text = operand.as_str();
        Ok(self.place(match operand.as_rule() {
            Rule::number => Step::Number(text.parse().map_err(|_| format!("`{text}` is not a number"))?),
            Rule::name if text == "pi" => Step::Number(std::f64::consts::PI),
            Rule::name => (self.variable)(text)?,
            Rule::call => self.call(operand)?,
            _ => return self.expression(operand),
        }))
    }

    fn call(&self, call: Pair<Rule>) -> Result<Step, String> {
        let mut parts = call.into_inner();
        let name = parts.next().expect("a call starts with a name").as_str();
        let Some(&(_, step)) = FUNCTIONS.iter().find(|(known, _)| *known == name) else {
            let known = FUNCTIONS.map(|(known, _)| known).join(", ");
            return Err(format!("`{name}` is not a function; the functions are {known}"));
        };
        let arguments = parts.map(|argument| self.expression(argument)).collect::<Result<Vec<_>, _>>()?;
        match (step, &arguments[..]) {
            (Step::Unary(operation, _), &[a]) => Ok(Step::Unary(operation, a)),
            (Step::Binary(operation, ..), &[a, b]) => Ok(Step::Binary(operation, a, b)),
            _ => {
                let expected = if matches!(step, Step::Unary(..)) { 1 } else { 2 };
                Err(format!("`{name}` takes {expected} argument(s), not {}", arguments.len()))
            }
        }
    }
}
