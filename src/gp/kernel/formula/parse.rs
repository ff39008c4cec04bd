//! From the text of a formula to its steps.

use pest::Parser;
use pest::iterators::Pair;
use pest::pratt_parser::{Assoc, Op, PrattParser};

use super::{Binary, Step, Unary};

const MAX_LENGTH: usize = 1000;
const MAX_DEPTH: usize = 32;

#[derive(pest_derive::Parser)]
#[grammar = "gp/kernel/formula/grammar.pest"]
struct Grammar;

type Steps = Result<Vec<Step>, String>;

/// The steps in postfix order. `variable` gives the step that a name stands for.
pub fn parse(text: &str, variable: &dyn Fn(&str) -> Result<Step, String>) -> Steps {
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
    Compiler { precedence, variable }.expression(parsed.next().expect("a formula is one expression"))
}

struct Compiler<'a> {
    precedence: PrattParser<Rule>,
    variable: &'a dyn Fn(&str) -> Result<Step, String>,
}

impl Compiler<'_> {
    fn expression(&self, expression: Pair<Rule>) -> Steps {
        (self.precedence)
            .map_primary(|operand| self.operand(operand))
            .map_prefix(|_, operand| Ok([operand?, vec![Step::Unary(Unary::Negate)]].concat()))
            .map_infix(|left, operator, right| {
                let (left, right) = (left?, right?);
                let operation = match operator.as_rule() {
                    Rule::add => Binary::Add,
                    Rule::subtract => Binary::Subtract,
                    Rule::multiply => Binary::Multiply,
                    Rule::divide => Binary::Divide,
                    _ if matches!(right[..], [Step::Number(2.0)]) => {
                        return Ok([left, vec![Step::Unary(Unary::Square)]].concat());
                    }
                    _ => Binary::Power,
                };
                Ok([left, right, vec![Step::Binary(operation)]].concat())
            })
            .parse(expression.into_inner())
    }

    fn operand(&self, operand: Pair<Rule>) -> Steps {
        let text = operand.as_str();
        match operand.as_rule() {
            Rule::number => Ok(vec![Step::Number(text.parse().map_err(|_| format!("`{text}` is not a number"))?)]),
            Rule::name if text == "pi" => Ok(vec![Step::Number(std::f64::consts::PI)]),
            Rule::name => Ok(vec![(self.variable)(text)?]),
            Rule::call => self.call(operand),
            _ => self.expression(operand),
        }
    }

    fn call(&self, call: Pair<Rule>) -> Steps {
        const FUNCTIONS: [(&str, Step); 13] = [
            ("exp", Step::Unary(Unary::Exp)),
            ("log", Step::Unary(Unary::Log)),
            ("ln", Step::Unary(Unary::Log)),
            ("sqrt", Step::Unary(Unary::Sqrt)),
            ("abs", Step::Unary(Unary::Abs)),
            ("sin", Step::Unary(Unary::Sin)),
            ("cos", Step::Unary(Unary::Cos)),
            ("tanh", Step::Unary(Unary::Tanh)),
            ("asin", Step::Unary(Unary::Asin)),
            ("atan", Step::Unary(Unary::Atan)),
            ("pow", Step::Binary(Binary::Power)),
            ("min", Step::Binary(Binary::Min)),
            ("max", Step::Binary(Binary::Max)),
        ];
        let mut parts = call.into_inner();
        let name = parts.next().expect("a call starts with a name").as_str();
        let Some(&(_, step)) = FUNCTIONS.iter().find(|(known, _)| *known == name) else {
            let known = FUNCTIONS.map(|(known, _)| known).join(", ");
            return Err(format!("`{name}` is not a function; the functions are {known}"));
        };
        let arguments = parts.map(|argument| self.expression(argument)).collect::<Result<Vec<_>, _>>()?;
        let expected = if matches!(step, Step::Unary(_)) { 1 } else { 2 };
        if arguments.len() != expected {
            return Err(format!("`{name}` takes {expected} argument(s), not {}", arguments.len()));
        }
        Ok([arguments.concat(), vec![step]].concat())
    }
}
