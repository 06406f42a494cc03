//! The expressions of `resourcesPolicy`, such as `max(cpu*50%, 50m)`, in exact rational arithmetic.

use crate::podspec::{Format, Quantity};

const LONGEST: usize = 1024;
const DEEPEST: usize = 32;
const NANOS: i128 = 1_000_000_000;
const UNITS: [(&str, i128); 10] = [
    ("k", 1000),
    ("M", 1000_i128.pow(2)),
    ("G", 1000_i128.pow(3)),
    ("T", 1000_i128.pow(4)),
    ("P", 1000_i128.pow(5)),
    ("Ki", 1 << 10),
    ("Mi", 1 << 20),
    ("Gi", 1 << 30),
    ("Ti", 1 << 40),
    ("Pi", 1 << 50),
];

/// The rest of a sentence that starts with the expression's field.
type Problem = String;

/// A checked expression over one resource: only its size and its sign can still be wrong.
#[derive(Clone, Debug)]
pub struct Expression {
    root: Node,
    is_memory: bool,
}

#[derive(Clone, Debug)]
enum Node {
    Constant(Ratio),
    Variable,
    Apply(Operator, Box<[Node; 2]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Max,
    Min,
}

/// In lowest terms, with a positive denominator.
#[derive(Clone, Copy, Debug)]
struct Ratio(i128, i128);

/// A part of an expression, which is an amount of the resource or else a plain number.
struct Term {
    node: Node,
    is_quantity: bool,
}

impl Expression {
    /// `variable` is `cpu` or `memory`.
    pub fn parse(text: &str, variable: &str) -> Result<Self, Problem> {
        if text.len() > LONGEST {
            return Err(format!("must be at most {LONGEST} bytes long"));
        }
        let mut parser = Parser { rest: text, variable, depth: 0 };
        let root = parser.sum()?.node;
        if !parser.rest.trim().is_empty() {
            return Err(parser.expected("one of + - * /"));
        }
        Ok(Self { root, is_memory: variable == "memory" })
    }

    /// The result for this value of the variable, rounded down to whole bytes or thousandths of a CPU.
    pub fn evaluate(&self, variable: Quantity) -> Result<Quantity, Problem> {
        let Ratio(above, below) = self.root.value(Ratio::new(variable.nanos(), NANOS).ok_or_else(too_large)?)?;
        if above < 0 {
            return Err("gives a negative amount".to_owned());
        }
        let steps_per_unit = if self.is_memory { 1 } else { 1000 };
        let steps = above.checked_mul(steps_per_unit).map(|scaled| scaled / below);
        let steps = steps.filter(|steps| *steps <= i128::from(i64::MAX)).ok_or_else(too_large)?;
        let format = if self.is_memory && steps % 1_000_000 != 0 { Format::Binary } else { Format::Decimal };
        Ok(Quantity::from_nanos(steps * (NANOS / steps_per_unit), format))
    }
}

fn too_large() -> Problem {
    "has numbers too large or too fine to compute with".to_owned()
}

impl Node {
    fn value(&self, variable: Ratio) -> Result<Ratio, Problem> {
        match self {
            Self::Constant(value) => Ok(*value),
            Self::Variable => Ok(variable),
            Self::Apply(operator, operands) => {
                operator.apply(operands[0].value(variable)?, operands[1].value(variable)?).ok_or_else(too_large)
            }
        }
    }
}

impl Ratio {
    fn new(above: i128, below: i128) -> Option<Self> {
        let (mut divisor, mut rest) = (above.checked_abs()?, below.checked_abs().filter(|below| *below > 0)?);
        while rest > 0 {
            (divisor, rest) = (rest, divisor % rest);
        }
        Some(Self(above / divisor * below.signum(), below.abs() / divisor))
    }
}

impl Operator {
    fn apply(self, a: Ratio, b: Ratio) -> Option<Ratio> {
        let (left, right, below) = (a.0.checked_mul(b.1)?, b.0.checked_mul(a.1)?, a.1.checked_mul(b.1)?);
        match self {
            Self::Add => Ratio::new(left.checked_add(right)?, below),
            Self::Subtract => Ratio::new(left.checked_sub(right)?, below),
            Self::Multiply => Ratio::new(a.0.checked_mul(b.0)?, below),
            Self::Divide => Ratio::new(left, right),
            Self::Max => Ratio::new(left.max(right), below),
            Self::Min => Ratio::new(left.min(right), below),
        }
    }

    /// Constants are folded, so that every division by zero shows while parsing.
    fn join(self, left: Term, right: Term) -> Result<Term, Problem> {
        let is_quantity = left.is_quantity || right.is_quantity;
        let node = match (self, left.node, right.node) {
            (Self::Multiply, ..) if left.is_quantity && right.is_quantity => {
                return Err("multiplies two quantities; one side must be a number or a percentage".to_owned());
            }
            (Self::Divide, ..) if right.is_quantity => {
                return Err("divides by a quantity; the divisor must be a number or a percentage".to_owned());
            }
            (Self::Divide, _, Node::Constant(Ratio(0, _))) => return Err("divides by zero".to_owned()),
            (_, Node::Constant(a), Node::Constant(b)) => Node::Constant(self.apply(a, b).ok_or_else(too_large)?),
            (_, a, b) => Node::Apply(self, Box::new([a, b])),
        };
        Ok(Term { node, is_quantity })
    }
}

struct Parser<'t> {
    rest: &'t str,
    variable: &'t str,
    depth: usize,
}

impl<'t> Parser<'t> {
    fn expected(&self, what: &str) -> Problem {
        match self.rest.trim().chars().take(12).collect::<String>() {
            found if found.is_empty() => format!("needs {what} at its end"),
            found => format!("needs {what} at {found:?}"),
        }
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn demand(&mut self, token: &str) -> Result<(), Problem> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("{token:?}"))) }
    }

    fn take_while(&mut self, belongs: fn(char) -> bool) -> &'t str {
        let (taken, rest) = self.rest.split_at(self.rest.find(|c| !belongs(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn chain(
        &mut self,
        operators: [(&str, Operator); 2],
        operand: fn(&mut Self) -> Result<Term, Problem>,
    ) -> Result<Term, Problem> {
        let mut term = operand(self)?;
        while let Some((_, operator)) = operators.into_iter().find(|(token, _)| self.eat(token)) {
            term = operator.join(term, operand(self)?)?;
        }
        Ok(term)
    }

    fn sum(&mut self) -> Result<Term, Problem> {
        self.chain([("+", Operator::Add), ("-", Operator::Subtract)], Self::product)
    }

    fn product(&mut self) -> Result<Term, Problem> {
        self.chain([("*", Operator::Multiply), ("/", Operator::Divide)], Self::nested)
    }

    fn nested(&mut self) -> Result<Term, Problem> {
        if self.depth == DEEPEST {
            return Err(format!("must be nested at most {DEEPEST} deep"));
        }
        self.depth += 1;
        let term = self.operand();
        self.depth -= 1;
        term
    }

    fn operand(&mut self) -> Result<Term, Problem> {
        if self.eat("-") {
            let zero = Term { node: Node::Constant(Ratio(0, 1)), is_quantity: false };
            return Operator::Subtract.join(zero, self.nested()?);
        }
        if self.eat("(") {
            let inner = self.sum()?;
            return self.demand(")").map(|()| inner);
        }
        if let Some((_, operator)) =
            [("max", Operator::Max), ("min", Operator::Min)].into_iter().find(|(name, _)| self.eat(name))
        {
            self.demand("(")?;
            let first = self.sum()?;
            self.demand(",")?;
            let second = self.sum()?;
            self.demand(")")?;
            return operator.join(first, second);
        }
        if self.eat(self.variable) { Ok(Term { node: Node::Variable, is_quantity: true }) } else { self.literal() }
    }

    fn literal(&mut self) -> Result<Term, Problem> {
        self.rest = self.rest.trim_start();
        let missing = self.expected(&format!("a number, a quantity or {}", self.variable));
        let digits = self.take_while(|c| c.is_ascii_digit() || c == '.');
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        if (whole.is_empty() && fraction.is_empty()) || fraction.contains('.') {
            return Err(missing);
        }
        let unit = self.take_while(|c| c.is_ascii_alphabetic() || c == '%');
        let scale = match (unit, UNITS.iter().find(|(name, _)| *name == unit)) {
            ("", _) => Ratio(1, 1),
            ("%", _) => Ratio(1, 100),
            ("m", _) => Ratio(1, 1000),
            (_, Some((_, size))) => Ratio(*size, 1),
            _ => return Err(format!("has the unknown unit {unit:?}; known are % m k M G T P Ki Mi Gi Ti Pi")),
        };
        let value = || {
            let below = 10_i128.checked_pow(fraction.len().try_into().ok()?)?;
            Operator::Multiply.apply(Ratio::new(format!("{whole}{fraction}").parse().ok()?, below)?, scale)
        };
        Ok(Term { node: Node::Constant(value().ok_or_else(too_large)?), is_quantity: !matches!(unit, "" | "%") })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn result(text: &str, variable: &str, value: &str) -> Result<String, Problem> {
        Ok(Expression::parse(text, variable)?.evaluate(value.parse().unwrap())?.to_string())
    }

    #[test]
    fn results_are_exact() {
        for (text, variable, value, wanted) in [
            ("max(cpu*50%, 50m)", "cpu", "600m", "300m"),
            ("min(cpu, 2) + 0.5", "cpu", "8", "2500m"),
            ("cpu/3*3", "cpu", "1", "1"),
            ("cpu*0.29", "cpu", "100m", "29m"),
            ("1 + 2*3 - -(4 - 2)/2", "cpu", "0", "8"),
            ("memory - 64Mi", "memory", "1Gi", "960Mi"),
            ("memory*30%", "memory", "1Gi", "322122547"),
            ("memory*2", "memory", "1G", "2G"),
        ] {
            assert_eq!(result(text, variable, value).as_deref(), Ok(wanted), "{text}");
        }
    }

    #[test]
    fn faults_are_named() {
        for (text, problem) in [
            ("cpu*cpu", "two quantities"),
            ("1/cpu", "by a quantity"),
            ("cpu/(2-2)", "by zero"),
            ("100MB", "unknown unit"),
            ("memory", "a quantity or cpu"),
            ("max(1,2,3)", "needs \")\""),
            ("1.2.3", "needs a number"),
            ("cpu é", "one of + - * /"),
            ("cpu - 2", "negative"),
            ("99999999999Pi*99999999999999999", "too large"),
            (&"(".repeat(500), "nested"),
            (&"-".repeat(500), "nested"),
            (&"1+".repeat(600), "bytes long"),
        ] {
            let found = result(text, "cpu", "1").unwrap_err();
            assert!(found.contains(problem), "{text}: {found}");
        }
    }
}
