//! PySpark's parameters, with their getters, setters, keyword arguments and documentation.

use emberwood_train::params::{Kind, Spec, TextFormat};

use crate::capitalised;

pub fn source(table: &[Spec]) -> String {
    let each = |part: fn(&Spec) -> String| table.iter().map(part).collect::<String>();
    format!(
        r#"# Generated from the table of parameters by native/codegen.

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict, TypeVar, Union

from pyspark.ml.param import Param, Params, TypeConverters

from ._converters import to_commas, to_json, to_size, to_switch

P = TypeVar("P", bound=Params)

DEFAULTS: dict[str, Any] = {{
{defaults}}}

ALIASES = {{
{aliases}}}

DOCUMENTATION = """
{documentation}"""

BoosterArguments = TypedDict("BoosterArguments", {{
{arguments}}}, total=False)


class BoosterParams(Params):
    """The parameters that the native library defines."""
{members}

class BoosterSetters(BoosterParams):
    """Setters for the parameters that the native library defines."""
{setters}"#,
        defaults = each(default),
        aliases = each(aliases),
        documentation = each(documentation),
        arguments = each(arguments),
        members = each(member),
        setters = each(setter),
    )
}

fn default(spec: &Spec) -> String {
    format!("    {:?}: {}({:?}),\n", spec.name, Types::of(spec.kind).stored, spec.default)
}

fn aliases(Spec { name, aliases, .. }: &Spec) -> String {
    aliases.iter().map(|alias| format!("    {alias:?}: {name:?},\n")).collect()
}

/// An entry of a NumPy docstring.
fn documentation(Spec { name, aliases, kind, default, description }: &Spec) -> String {
    let default = if default.is_empty() { "optional".to_owned() } else { format!("default {default}") };
    let also = if aliases.is_empty() { String::new() } else { format!(" Also: {}.", aliases.join(", ")) };
    format!("{name} : {kind}, {default}\n    {description}{also}\n")
}

fn arguments(spec: &Spec) -> String {
    let given = Types::of(spec.kind).given;
    [&spec.name].into_iter().chain(spec.aliases).map(|name| format!("    {name:?}: {given},\n")).collect()
}

fn member(Spec { name, kind, description, .. }: &Spec) -> String {
    let Types { stored, converter, .. } = Types::of(*kind);
    let help = format!("{description} Takes {kind}.");
    format!(
        "
    {name}: Param[{stored}] = Param(Params._dummy(), {name:?}, {help:?}, {converter})

    def get{}(self) -> {stored}:
        {description:?}
        return self.getOrDefault(self.{name})
",
        capitalised(name)
    )
}

fn setter(Spec { name, kind, description, .. }: &Spec) -> String {
    let help = format!("{description} Takes {kind}.");
    format!(
        "
    def set{}(self: P, value: {}) -> P:
        {help:?}
        return self._set({name}=value)
",
        capitalised(name),
        Types::of(*kind).given
    )
}

/// What a caller may give, what the parameter then holds, and the function that goes from one to the other.
struct Types {
    given: &'static str,
    stored: &'static str,
    converter: &'static str,
}

impl Types {
    fn of(kind: Kind) -> Types {
        let (given, stored, converter) = match kind {
            Kind::Integer { .. } => ("int", "int", "TypeConverters.toInt"),
            Kind::Real { .. } | Kind::AnyReal => ("float", "float", "TypeConverters.toFloat"),
            Kind::Choice(["true", "false"]) => ("Union[str, bool]", "str", "to_switch"),
            Kind::Choice(_) => ("str", "str", "TypeConverters.toString"),
            Kind::Bytes => ("Union[str, int]", "str", "to_size"),
            Kind::Text(TextFormat::Json) => {
                ("Union[str, Sequence[Any], Mapping[str, int]]", "str", "to_json")
            }
            Kind::Text(TextFormat::Metrics) => ("Union[str, Sequence[str]]", "str", "to_commas"),
            Kind::Text(TextFormat::Quantiles | TextFormat::ClassWeights) => {
                ("Union[str, float, Sequence[float]]", "str", "to_commas")
            }
        };
        Types { given, stored, converter }
    }
}
